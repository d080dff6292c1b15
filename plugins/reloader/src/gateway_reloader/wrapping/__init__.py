"""Wrapping an MCP or LSP server, so that a client's connection outlives the server's processes."""
