"""Text in, facts out: the one place that finds comments, strings, imports and definitions. It names no language."""
