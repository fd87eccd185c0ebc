"""Seeded image degradations."""
