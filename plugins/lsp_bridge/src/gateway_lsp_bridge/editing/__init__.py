"""What the tools that write have in common."""
