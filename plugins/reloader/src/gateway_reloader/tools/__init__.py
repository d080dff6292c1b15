"""The plugin's own tools, each made by `tool` in the file of its name. Users' tools come through `dispatch`."""
