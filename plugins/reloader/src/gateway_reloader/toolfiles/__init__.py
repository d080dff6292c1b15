"""Tools that are files in a folder, each run by a worker process."""
