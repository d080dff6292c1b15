"""The plugin's tools, each made by `tool` in the file of its name."""
