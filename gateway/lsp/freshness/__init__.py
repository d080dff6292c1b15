"""Keeping a running server's view equal to the disk and the editors', and tying diagnostics to a text."""
