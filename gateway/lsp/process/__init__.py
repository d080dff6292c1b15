"""Running language servers: from a command to a connection, and the pool that shares them."""
