"""Linters and formatters that are plain commands, and not language servers."""
