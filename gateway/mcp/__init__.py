"""MCP: what plugins offer, its schemas, and the two eras of the protocol."""
