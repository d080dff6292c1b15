"""The one TCP port: MCP over HTTP and WebSocket, LSP over WebSocket, and plugins' routes. Imported only to open one."""
