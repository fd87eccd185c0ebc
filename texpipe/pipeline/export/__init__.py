"""Reading features back out of a store."""
