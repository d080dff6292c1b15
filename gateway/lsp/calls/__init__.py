"""What one call of a tool has: its workspace, the servers that it leases, and its edits."""
