"""What a change can break, and which problems it has brought."""
