"""Finds a name's definitions and its uses."""
