"""reloader: edit a tool or a server, and the next call runs the new code."""
