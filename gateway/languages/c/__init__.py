"""C, C++ and their relatives."""
