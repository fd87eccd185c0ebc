"""Immutable segments and a create-only log, on disk or in object storage."""
