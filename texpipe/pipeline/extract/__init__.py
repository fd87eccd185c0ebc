"""Computing the rows that a store lacks."""
