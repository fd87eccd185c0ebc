"""Immutable segments and a create-only log, on disk or in object storage."""

GRACE_HOURS = 24.0  # how long garbage is kept for the readers and writers that may still be using it
EMPTY = "an empty patch"  # the reason of a patch in which no pixel counts. It has no row, but did not fail
