"""Whether files hold what masks hold: a few values, or flat regions."""

from collections.abc import Sequence

import numpy as np

from texpipe.datasets.columns import Texts
from texpipe.datasets.files import Files
from texpipe.datasets.options import DatasetOptions
from texpipe.errors import ImageError
from texpipe.pixels import Box, Pixels

_SAMPLES = 7  # files that speak for all those that are named alike
_SIDE = 2048  # of the part of an image that is looked at
_MAX_PIXELS = 40_000_000  # that are decoded for one answer


def are_flat(location: str, paths: Texts, rows: Sequence[int] | None = None) -> bool | None:
    """What most of a few evenly spread files, or `rows` of them, say; None if none is cheap to read."""
    files, votes, budget = Files(DatasetOptions(location=location, page=0)), list[bool](), _MAX_PIXELS
    rows = range(len(paths)) if rows is None else rows
    count = min(_SAMPLES, len(rows))
    # Taken out of order, so that an early majority still comes from all over the dataset.
    for turn in sorted(range(count), key=lambda turn: turn % 2):
        try:
            with files.open(paths[rows[(2 * turn + 1) * len(rows) // (2 * count)]].as_py(), None) as picture:
                height, width = picture.shape
                top, left = max(0, height - _SIDE) // 2, max(0, width - _SIDE) // 2
                box = Box(top, left, min(height, top + _SIDE), min(width, left + _SIDE))
                cost = min(height, _SIDE) * min(width, _SIDE) if picture.seekable else height * width
                if cost > budget:
                    continue
                budget -= cost
                votes.append(is_flat(picture.read(box, colour=True).pixels))
        except ImageError:
            continue  # if it is taken for an image, its failure row will say why
        if 2 * votes.count(votes[-1]) > count:
            break
    return 2 * sum(votes) >= len(votes) if votes else None


def is_flat(pixels: Pixels) -> bool:
    bands = np.nan_to_num(np.atleast_3d(pixels)[:: max(1, len(pixels) // 256)].astype(np.float32))
    level = float((bands[:, 1:] == bands[:, :-1]).all(axis=2).mean()) if bands.shape[1] > 1 else 0.0
    sums = bands.sum(axis=2, dtype=np.float64)
    values = np.unique(sums)
    numbered = len(values) <= 16 and pixels.dtype.kind != "f" and bands.max() < 32
    if len(values) <= 3 or numbered or level >= (0.6 if len(values) <= 32 else 0.9):
        return True
    # JPEG and soft brushes leave two tones, with ripples and a thin edge between them.
    tone = (sums - values[0]) / (values[-1] - values[0])
    dark, light = float((tone < 0.15).mean()), float((tone > 0.85).mean())
    speck = min(dark, light) < 0.02 and level < 0.3  # a hot pixel in a dark photograph
    return 1 - dark - light <= min(0.05, dark, light) and not speck
