"""What lsp-mcp's users need: its command line, result formats, resources and open documents."""
