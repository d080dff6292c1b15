"""One tool for each of Nudo's commands, in the file of its name. Arguments are ours; results are Nudo's, unchanged."""
