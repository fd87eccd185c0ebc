"""N-dimensional arrays as images: NumPy's .npy, Zarr and OME-Zarr."""

import io
import math
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np

from texpipe.errors import ImageError
from texpipe.images.formats.raster import (
    LARGE,
    Raster,
    check_band,
    check_decodable,
    chosen_page,
    decoded_whole,
    page_among,
    read_plain,
    too_short,
)
from texpipe.locations import explained, is_remote, object_store
from texpipe.pixels import Box, Pixels

Index = tuple[slice, ...]

_LETTERS = {"y": "Y", "x": "X", "c": "C", "band": "C", "channel": "C"}


def guess_axes(shape: tuple[int, ...], page: int | None) -> str:
    """Letters for unnamed axes: Y and X, S for bands stored last, C for bands stored first, Q for pages."""
    if len(shape) < 2 or 0 in shape:
        raise ImageError(f"an array of shape {shape} is not an image")
    if len(shape) == 2:
        return "YX"
    if shape[-1] <= shape[-3] or shape[-1] <= 4:
        return "YXS".rjust(len(shape), "Q")
    return ("QYX" if page is not None and len(shape) == 3 else "CYX").rjust(len(shape), "Q")


def page_count(shape: tuple[int, ...], axes: str) -> int:
    return math.prod(size for size, axis in zip(shape, axes, strict=True) if axis not in "YXCS")


def plane_index(shape: tuple[int, ...], axes: str, page: int | None, band: int | None) -> list[slice]:
    """The part of an array that is one page, with all its bands or the chosen one."""
    pages = [size if axis not in "YXCS" else 1 for size, axis in zip(shape, axes, strict=True)]
    place = np.unravel_index(chosen_page(page, math.prod(pages)), pages)
    index = [
        slice(0, n) if a in "YXCS" else slice(i, i + 1) for n, a, i in zip(shape, axes, place, strict=True)
    ]
    if band is not None and "C" in axes and "S" not in axes:
        check_band(band, shape[axes.index("C")])
        index[axes.index("C")] = slice(band, band + 1)
    return index


def array_raster(
    take: Callable[[Index], Pixels], shape: tuple[int, ...], axes: str, page: int | None, band: int | None
) -> Raster:
    y, x = axes.index("Y"), axes.index("X")
    index = plane_index(shape, axes, page, band)

    def read(box: Box) -> Pixels:
        part = list(index)
        part[y], part[x] = box.slices
        return np.moveaxis(take(tuple(part)), (y, x), (0, 1)).reshape(*box.shape, -1)

    photo = "C" not in axes and "S" in axes and shape[axes.index("S")] == 3
    chosen = band is not None and "C" in axes and "S" not in axes
    return Raster((shape[y], shape[x]), read, seekable=True, photo=photo, band_chosen=chosen)


def open_npy(stream: BinaryIO, page: int | None, band: int | None) -> Raster:
    from numpy.lib import format as npy

    header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, fortran, dtype = header(stream)
    _check_numbers(dtype)
    axes, offset = guess_axes(shape, page), stream.tell()
    if offset + math.prod(shape) * dtype.itemsize > stream.seek(0, io.SEEK_END):
        raise too_short(shape[axes.index("Y")], shape[axes.index("X")])
    if fortran:
        shape, axes = shape[::-1], axes[::-1]
    first = min(axes.index("Y"), axes.index("X"))
    plane = shape[first:]

    def take(index: Index) -> Pixels:
        rows, columns = index[first : first + 2]
        box = Box(rows.start, columns.start, rows.stop, columns.stop)
        numbers = np.arange(math.prod(shape[:first])).reshape(shape[:first])[index[:first]]
        starts = offset + numbers.ravel() * math.prod(plane) * dtype.itemsize
        planes = [read_plain(stream, int(start), plane, dtype, box) for start in starts]
        stacked = np.stack(planes).reshape(*numbers.shape, *planes[0].shape)
        return stacked[(slice(None),) * (first + 2) + index[first + 2 :]]

    return array_raster(take, shape, axes, page, band)


def open_zarr(location: str, page: int | None, band: int | None) -> Raster:
    import zarr

    with explained(location):
        store = (
            zarr.storage.ObjectStore(object_store(location), read_only=True)
            if is_remote(location)
            else location
        )
        found = _finest_arrays(zarr.open(store, mode="r"))
    if not found:
        raise ImageError("the Zarr group holds no image; expected an array, or an OME-Zarr pyramid")
    series = [(array, _axes(array.shape, names, page)) for array, names in found]
    which, page = page_among(page, [page_count(array.shape, axes) for array, axes in series])
    array, axes = series[which]
    _check_numbers(array.dtype)
    piece = array.chunks[axes.index("Y")], array.chunks[axes.index("X")]
    check_decodable(*piece)

    def take(index: Index) -> Pixels:
        with explained(location):
            return np.asarray(array[index])

    raster = array_raster(take, array.shape, axes, page, band)
    if math.prod(piece) <= LARGE:
        return raster
    read = decoded_whole(raster.shape, lambda: raster.read(Box(0, 0, *raster.shape)))
    return raster._replace(read=read, seekable=False)


def _axes(shape: tuple[int, ...], names: list[str], page: int | None) -> str:
    letters = [_LETTERS.get(name, "Q") for name in names]
    return "".join(letters) if {"Y", "X"} <= set(letters) else guess_axes(shape, page)


def _finest_arrays(node: Any) -> list[tuple[Any, list[str]]]:
    """The full-resolution array of each image in a Zarr hierarchy, with the names of its axes if any."""
    import zarr

    if isinstance(node, zarr.Array):
        names: Any = getattr(node.metadata, "dimension_names", None) or node.attrs.get("_ARRAY_DIMENSIONS")
        return [(node, [str(name).lower() for name in names or ()])]
    if pyramids := node.attrs.get("ome", node.attrs).get("multiscales"):
        array = node[pyramids[0]["datasets"][0]["path"]]
        axes = pyramids[0].get("axes", "tczyx"[-array.ndim :])
        return [(array, [(axis if isinstance(axis, str) else axis["name"]).lower() for axis in axes])]
    members = dict(node.members())
    described = members.pop("OME").attrs if "OME" in members else {}
    # Shorter names first, so that series 10 follows series 9.
    names = described.get("ome", described).get("series") or sorted(members, key=lambda n: (len(n), n))
    children = (members[name] if name in members else node[name] for name in names)
    return [each for child in children if getattr(child, "ndim", 2) > 1 for each in _finest_arrays(child)]


def _check_numbers(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "buif":
        raise ImageError(f"the array holds {dtype}; expected integers, floats or booleans")
