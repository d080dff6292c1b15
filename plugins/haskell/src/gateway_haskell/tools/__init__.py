"""The plugin's tools, each in the file of its name. One that asks GHC is made by its file's `tool`."""
