"""`gateway mcp` and `gateway lsp`. Every agent and editor runs one, so they import only the standard library."""
