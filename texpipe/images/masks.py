"""Which pixels a mask file lets through. It is read by its stored values, never by how it is displayed."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from texpipe.errors import ImageError
from texpipe.images import mask_values
from texpipe.images.formats.raster import LARGE, Raster, as_bands, in_stripes
from texpipe.images.mask_values import Colour, MaskValues
from texpipe.images.upright import stored_box, turned
from texpipe.pixels import Box, Mask, Pixels, squares

_MID_GREY = 127  # JPEG leaves faint ripples around every edge, so its masks are cut here
_SIDE = 2048  # of the squares in which a mask is searched for a zero
_MOST_LISTED = 12
_MOST_RUNS = 1 << 16


class _Part(NamedTuple):
    values: Pixels  # as stored: a palette's indices
    colours: Pixels  # as shown
    opaque: Mask | bool


@dataclass(frozen=True)
class MaskFile:
    raster: Raster
    values: str | None  # those that mark valid pixels; by default all but zero

    def inside(self, box: Box) -> Mask:
        """A box of the upright mask."""
        stripes = in_stripes(self.raster, stored_box(self.raster, box))
        inside = [self._inside(self._part(*stripe)) for stripe in stripes]
        return turned(self.raster, inside[0] if len(inside) == 1 else np.concatenate(inside))

    def labels(self, box: Box) -> Pixels:
        """A box of the upright file as a label image: each pixel's object, or zero."""
        if self.raster.lossy:
            raise ImageError("JPEG alters the values of a label image; save it as PNG or TIFF")
        stripes = in_stripes(self.raster, stored_box(self.raster, box))
        labels = [self._labels(self._part(*stripe)) for stripe in stripes]
        return turned(self.raster, labels[0] if len(labels) == 1 else np.concatenate(labels))

    def _labels(self, part: _Part) -> Pixels:
        values = part.values[..., 0]
        if part.values.shape[2] > 1 and (part.values != part.values[..., :1]).any():
            raise ImageError("it is in colour, but a label image has one number for each object")
        if self.values is not None:
            values = np.where(self._inside(part), values, 0)
        elif values.dtype.kind == "f" or self.raster.nodata is not None or part.opaque is not True:
            values = np.where(self._marked(part), values, 0)
        if values.dtype.kind == "u" and values.itemsize <= 4:
            return values
        with np.errstate(invalid="ignore"):
            labels = values.astype(np.uint32)
        if (odd := values[labels != values]).size:
            raise ImageError(
                f"it has the value {odd[0]}, but a label image has whole numbers from 0 to 2³² − 1"
            )
        return labels

    def _inside(self, part: _Part) -> Mask:
        if self.values is not None:
            return _chosen(part, mask_values.parse(self.values), self.raster.lossy) & part.opaque
        inside = self._marked(part)
        # Searching a slide's mask for each of its plain tiles would take time quadratic in its area.
        small = self.raster.shape[0] * self.raster.shape[1] <= LARGE
        if inside.all() and (small or (part.values != part.values[0, 0]).any()) and self._rivals:
            raise _unclear(self._rivals)
        return inside

    def _part(self, box: Box, shown: Pixels) -> _Part:
        if self.raster.lossy:
            shown = as_bands(shown > _MID_GREY)
        has_alpha = self.raster.photo and shown.shape[2] in (2, 4)
        colours, opaque = (shown[..., :-1], shown[..., -1] != 0) if has_alpha else (shown, True)
        stored = self.raster.stored
        if stored is None or self.raster.lossy:
            return _Part(colours, colours, opaque)
        return _Part(as_bands(stored(box))[..., : colours.shape[2]], colours, opaque)

    def _marked(self, part: _Part) -> Mask:
        marked = (part.values != 0) & (part.values == part.values)
        if self.raster.nodata is not None:
            with np.errstate(over="ignore"):
                marked &= part.values != self.raster.nodata
        return np.asarray(marked.any(axis=2) & part.opaque)

    @cached_property
    def _rivals(self) -> list[Colour]:
        """The values of a mask that has several, none of which stands for the outside."""
        found: set[Colour] = set()
        for box in squares(*self.raster.shape, _SIDE):
            part = self._part(box, as_bands(self.raster.read(box)))
            if not self._marked(part).all():
                return []
            if len(found) <= _MOST_LISTED:
                found |= _distinct(part.values)
        return sorted(found) if len(found) > 1 else []


def _chosen(part: _Part, wanted: MaskValues, lossy: bool) -> Mask:
    def level(value: float) -> float:
        return 255 * (value > _MID_GREY) if lossy else value

    chosen = np.zeros(part.values.shape[:2], bool)
    first, grey = part.values[..., 0], (part.values == part.values[..., :1]).all(axis=2)
    for low, high in wanted.ranges:
        chosen |= grey & (first >= level(low)) & (first <= level(high))
    for colour in wanted.colours:
        if part.colours.shape[2] in (1, len(colour)):
            chosen |= (part.colours == np.array(list(map(level, colour)))).all(axis=2)
    return chosen


def _distinct(values: Pixels) -> set[Colour]:
    """Only the first pixel of each run is sorted, which in a mask leaves few."""
    flat = values.reshape(-1, values.shape[2])
    starts = np.flatnonzero(np.r_[True, (flat[1:] != flat[:-1]).any(axis=1)])[:_MOST_RUNS]
    distinct = np.unique(flat[starts], axis=0).tolist()
    return {tuple(bands[:1] if len(set(bands)) == 1 else bands) for bands in distinct}


def _unclear(values: list[Colour]) -> ImageError:
    listed = ", ".join(map(mask_values.spelled, values[:_MOST_LISTED]))
    return ImageError(
        f"its values are {listed}{' and more' * (len(values) > _MOST_LISTED)}, with no zero to mark the "
        f"outside; choose those to describe, as in --mask-values {mask_values.spelled(values[-1])}"
    )
