"""From a name to its definitions and its uses."""
