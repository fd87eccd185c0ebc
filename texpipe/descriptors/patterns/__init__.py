"""Local binary patterns and their relatives: codes from a ring of neighbours."""
