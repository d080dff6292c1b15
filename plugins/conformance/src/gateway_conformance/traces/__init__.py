"""Traffic as a record: cutting bytes into frames, and writing and reading traces."""
