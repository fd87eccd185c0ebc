"""Classifying held-out rows under each protocol."""
