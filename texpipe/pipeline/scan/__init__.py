"""Which images a dataset has now, and the hash of each."""
