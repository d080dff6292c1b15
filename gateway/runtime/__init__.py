"""What both protocols run on: the JSON-RPC peer, transports, child processes, files and their changes."""
