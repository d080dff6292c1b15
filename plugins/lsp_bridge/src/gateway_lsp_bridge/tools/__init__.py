"""One file for each tool, under the tool's name."""
