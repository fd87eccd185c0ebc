"""The objects of a label image. Each value but zero is one object, whether or not its pixels touch."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from texpipe.errors import ImageError
from texpipe.images.masks import MaskFile
from texpipe.images.picture import LABELS, Decoded, image_faults
from texpipe.images.upright import upright_shape
from texpipe.pixels import Box, Mask, Pixels, both, squares

MAX_OBJECTS = 5_000_000  # in one image
OBJECT = np.dtype(
    [
        ("value", "u4"),
        ("area", "i8"),
        ("centre_x", "f8"),
        ("centre_y", "f8"),
        *((side, "i4") for side in Box._fields),
    ]
)
_MAX_BOX = 1 << 26  # pixels in the box around an object
_SIDE = 4096  # of the squares in which a label image is searched
_PIECE = 128  # the side of the squares that cut an object into pieces
_JOINS = dict.fromkeys(["area", "centre_x", "centre_y"], np.add) | {
    "top": np.minimum,
    "left": np.minimum,
    "bottom": np.maximum,
    "right": np.maximum,
}


class Marked(NamedTuple):
    """One object in its image. `read` gives the pixels and the labels of any box."""

    value: int
    box: Box
    shape: tuple[int, int]  # of the image
    read: Callable[[Box], tuple[Decoded, Pixels]]
    pieces: Callable[[], Mapping[int, list[Box]]] | None = None  # `find_pieces`, if its box is large

    def framed(self, frame: Box) -> tuple[Decoded, Mask]:
        """A box around the object, and which of its pixels are the object's."""
        if frame.shape[0] * frame.shape[1] > _MAX_BOX:
            raise ImageError(f"the object spans {frame.shape[1]}x{frame.shape[0]} pixels; use --masks for it")
        image, labels = self.read(frame)
        return image, np.ascontiguousarray(labels == self.value)

    def alone(self) -> Decoded:
        """Its box, with all other pixels invalid."""
        image, inside = self.framed(self.box)
        return image._replace(valid=both(image.valid, inside))


def labels_in(file: MaskFile, box: Box) -> Pixels:
    with image_faults(LABELS):
        return file.labels(box)


def find_objects(file: MaskFile) -> NDArray[np.void]:
    """Of type `OBJECT`, by value. The work follows the pixels, however many objects there are."""
    shape, found = upright_shape(file.raster), np.empty(0, OBJECT)
    for box in squares(*shape, _SIDE) if file.raster.seekable else [Box(0, 0, *shape)]:
        found = np.concatenate([found, _runs(labels_in(file, box), box)])
        found = _joined(found, found["value"])
        if len(found) > MAX_OBJECTS:
            raise ImageError(f"{LABELS}it has more than {MAX_OBJECTS:,} different values")
    for centre in "centre_x", "centre_y":
        found[centre] /= found["area"]
    return found


def find_pieces(labels: Callable[[Box], Pixels], boxes: Mapping[int, Box]) -> dict[int, list[Box]]:
    """For the object of each value and box, the boxes around its pixels in each square of a fixed grid."""
    tops, lefts, bottoms, rights = zip(*boxes.values(), strict=True)
    rows, columns = (
        range(min(starts) // _PIECE * _PIECE, max(ends), 16 * _PIECE)
        for starts, ends in ((tops, bottoms), (lefts, rights))
    )
    found: dict[int, list[Box]] = {value: [] for value in boxes}
    for top, left in product(rows, columns):
        box = Box(top, left, min(top + rows.step, rows.stop), min(left + columns.step, columns.stop))
        runs = _runs(labels(box), box, _PIECE)
        runs = runs[np.isin(runs["value"], list(boxes))]
        square = (runs["top"] - top) // _PIECE * 16 + (runs["left"] - left) // _PIECE
        pieces = _joined(runs, runs["value"].astype(np.int64) * 16**2 + square)
        for value, *edges in pieces[["value", *Box._fields]].tolist():
            found[value].append(Box(*edges))
    # In the order of the grid, whichever other objects were asked for, so that sums come out the same.
    return {value: sorted(own) for value, own in found.items()}


def _runs(labels: Pixels, box: Box, longest: int | None = None) -> NDArray[np.void]:
    """Each run of one value along a row, as an object whose centres are still sums."""
    starts = np.ones(labels.shape, bool)
    np.not_equal(labels[:, 1:], labels[:, :-1], out=starts[:, 1:])
    if longest:
        starts[:, ::longest] = True
    places = np.flatnonzero(starts)
    rows, columns = np.divmod(places, labels.shape[1])
    marked = labels[rows, columns] != 0
    runs = np.empty(np.count_nonzero(marked), OBJECT)
    runs["value"], runs["area"] = (
        labels[rows[marked], columns[marked]],
        np.diff(places, append=labels.size)[marked],
    )
    runs["top"], runs["left"] = box.top + rows[marked], box.left + columns[marked]
    runs["bottom"], runs["right"] = runs["top"] + 1, runs["left"] + runs["area"]
    runs["centre_y"] = runs["area"] * runs["top"]
    runs["centre_x"] = runs["area"] * (runs["left"] + (runs["area"] - 1) / 2)
    return runs


def _joined(pieces: NDArray[np.void], keys: NDArray[np.integer]) -> NDArray[np.void]:
    order = np.argsort(keys)
    firsts = np.flatnonzero(np.diff(keys[order], prepend=0))
    objects = pieces[order[firsts]]
    for name, join in _JOINS.items():
        objects[name] = join.reduceat(pieces[name][order], firsts)
    return objects
