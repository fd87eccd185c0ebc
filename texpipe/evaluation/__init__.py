"""Protocols, nearest neighbours and scores."""
