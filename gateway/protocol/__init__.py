"""The wire formats and text arithmetic of both protocols. Nothing here does I/O."""
