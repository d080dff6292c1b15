"""The running gateway: configuration, plugins, listeners, and the root nursery."""
