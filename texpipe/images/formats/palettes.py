"""Telling a picture's own colours from a table that only says how to display measured values."""

import numpy as np

from texpipe.images.formats.raster import Raster, Reader
from texpipe.pixels import Pixels

_MOST_SWINGS = 12  # across its range; colour maps make a few, and the palettes of photographs dozens


def with_palette(raster: Raster, table: Pixels, indices: Reader) -> Raster:
    """`raster` gives the colours of `table`, which has a row of red, green and blue for each index."""
    return raster._replace(read=indices) if is_tint(table) else raster._replace(stored=indices)


def is_tint(table: Pixels) -> bool:
    """Whether the table rises evenly from black to one colour, as for the channel of a microscope."""
    if len(table) < 256 or (table[-1] == table[-1, 0]).all():
        return False
    even = np.linspace(0, 1, len(table))[:, None] * table[-1]
    return bool(np.abs(table - even).max() <= table.max() / 128)


def is_ramp(table: Pixels) -> bool:
    """Whether the colour changes smoothly with the value, through the whole table."""
    swings = np.abs(np.diff(table.astype(np.int64), axis=0)).sum()
    return bool(table[len(table) // 2 :].any() and swings <= _MOST_SWINGS * np.ptp(table, axis=0).sum())
