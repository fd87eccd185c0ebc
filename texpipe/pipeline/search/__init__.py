"""Nearest rows in a store."""
