"""nudo: Nudo's type inference for JavaScript, for agents."""
