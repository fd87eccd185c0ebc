"""Following a recipe. Batches, searches, models and scikit-learn all get their rows here."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texpipe.descriptors.fitted import Fitted, Model
from texpipe.descriptors.inputs import as_mask
from texpipe.descriptors.passes import LARGE_PIXELS, LargeImage, haloed
from texpipe.descriptors.tiled import Piece, Tiled
from texpipe.errors import ImageError
from texpipe.images.in_memory import from_array
from texpipe.images.objects import Marked, find_pieces
from texpipe.images.opening import Source, open_file
from texpipe.images.picture import MASK, Decoded, Picture, image_faults
from texpipe.pixels import Box, Mask, Pixels, both
from texpipe.recipes.patches import CELL
from texpipe.recipes.recipe import Recipe

Row = NDArray[np.float32]

_SURROUNDINGS = 64  # pixels, which is more than most descriptors look around an object
_SMALL_BOX = 256**2  # pixels. Such an object is quicker to describe than to cut up
_PIECE_COST = 4000  # pixels that take as long as a call
_PASSES = 3  # over the pieces, of a typical descriptor


class Timed(NamedTuple):
    row: Row
    seconds: float  # of describing alone


def is_read_in_parts(picture: Picture) -> bool:
    return picture.seekable and picture.shape[0] * picture.shape[1] > LARGE_PIXELS


def whole(picture: Picture, *, colour: bool) -> Decoded | Picture:
    """The pixels, or the picture itself if it is too large to hold."""
    return picture if is_read_in_parts(picture) else picture.read(colour=colour)


def patches(
    picture: Picture | Decoded, corners: Iterable[Sequence[int]], size: int, *, colour: bool
) -> Iterator[Decoded]:
    """The patch at each top and left. Those in one cell share a read."""
    height, width = picture.shape
    if min(height, width) < size:
        raise ImageError(f"the image is {width}x{height}, smaller than a {size}x{size} patch")
    in_parts = isinstance(picture, Picture) and is_read_in_parts(picture)
    for _, cell in groupby(corners, key=lambda corner: in_parts and (corner[0] // CELL, corner[1] // CELL)):
        own = np.array(list(cell))
        box = Box(*own.min(0).tolist(), *(own.max(0) + size).tolist())
        part = picture.read(box, colour=colour) if isinstance(picture, Picture) else picture.crop(box)
        for top, left in (own - box[:2]).tolist():
            yield part.crop(Box(top, left, top + size, left + size))


def objects(
    shape: tuple[int, int], read: Callable[[Box], tuple[Decoded, Pixels]], wanted: Iterable[tuple[int, Box]]
) -> Iterator[Marked]:
    """The object of each value and box. Those that start in one cell share a read."""
    for _, cell in groupby(wanted, key=lambda each: (each[1].top // CELL, each[1].left // CELL)):
        own = list(cell)
        tops, lefts, bottoms, rights = zip(*(box for _, box in own), strict=True)
        top, left = min(tops), min(lefts)
        near = Box(top, left, min(max(bottoms), top + 2 * CELL), min(max(rights), left + 2 * CELL))
        window = near.grown(_SURROUNDINGS, shape)
        shared = partial(_cut_from, window, *read(window), read)
        large = {value: box for value, box in own if math.prod(box.shape) > _SMALL_BOX}
        pieces = cache(partial(find_pieces, partial(_labels, shared), large))
        yield from (
            Marked(value, box, shape, shared, pieces if value in large else None) for value, box in own
        )


def _labels(read: Callable[[Box], tuple[Decoded, Pixels]], box: Box) -> Pixels:
    return read(box)[1]


def _cut_from(
    window: Box, image: Decoded, labels: Pixels, read: Callable[[Box], tuple[Decoded, Pixels]], box: Box
) -> tuple[Decoded, Pixels]:
    """A box of the pixels and labels of `window`, or else what `read` gives."""
    own = Box(box.top - window.top, box.left - window.left, box.bottom - window.top, box.right - window.left)
    if min(own) < 0 or box.bottom > window.bottom or box.right > window.right:
        return read(box)
    return image.crop(own), labels[own.slices]


def shown(recipe: Recipe, image: Decoded, key: bytes = b"") -> Decoded:
    """What the descriptor sees. Grey comes before noise, so other descriptors in a run change nothing."""
    image = image if recipe.descriptor.keeps_channels else image.grey()
    if recipe.noise is None:
        return image
    noisy = recipe.noise.apply(
        image.pixels, content=key, seed=recipe.seed, valid=image.valid, depth=recipe.depth
    )
    return image._replace(pixels=noisy)


def in_order(recipes: Iterable[Recipe]) -> list[Recipe]:
    """So that those which see the same pixels are adjacent."""
    return sorted(recipes, key=_sight)


def rows(recipes: Iterable[Recipe], image: Decoded | Marked, key: bytes) -> Iterator[Timed | Exception]:
    """Each recipe's row, or what it raised. `key` identifies the image, and seeds its noise."""
    seen, sight = None, None
    for recipe in recipes:
        method = recipe.descriptor
        try:
            if isinstance(image, Marked):
                start = time.perf_counter()
                row = _object_row(recipe, image, key)
            else:
                if seen is None or sight != _sight(recipe):
                    seen, sight = shown(recipe, image, key), _sight(recipe)
                start = time.perf_counter()
                row = method.describe(seen.pixels, seen.valid)
            yield Timed(row, time.perf_counter() - start)
        except Exception as error:
            yield error


def row_of(recipe: Recipe, image: Decoded | Picture, key: bytes = b"") -> Row:
    """The row of what `whole` or `opened` gave, in this process."""
    if isinstance(image, Decoded):
        return recipe.descriptor.describe(*shown(recipe, image, key)[:2])
    method = in_tiles(recipe)
    return method.features(method.large_counts(_large(image, method.keeps_channels)))


def row_of_masked_object(recipe: Recipe, picture: Picture) -> Row:
    """The row that what a picture's mask lets through would have as an object of a label image."""
    mask, bare = picture.mask, replace(picture, mask=None)
    assert mask is not None

    def labels(box: Box) -> Pixels:
        with image_faults(MASK):
            return mask.inside(box).astype(np.uint8)

    def read(box: Box) -> tuple[Decoded, Pixels]:
        return bare.read(box, colour=recipe.descriptor.keeps_channels), labels(box)

    if not (pieces := find_pieces(labels, {1: Box(0, 0, *picture.shape)})[1]):
        raise ImageError(f"{MASK}it marks no pixel")
    edges = np.array(pieces)
    box = Box(*edges[:, :2].min(0).tolist(), *edges[:, 2:].max(0).tolist())
    return _object_row(recipe, Marked(1, box, picture.shape, read), b"")


def samples_of(method: Fitted, image: Decoded | Picture | Marked, index: int, class_size: int) -> list[Model]:
    """What an image contributes to fitting."""
    if isinstance(image, Marked):
        pixels, valid, inside = _framed(Recipe(method), image, b"")
        return method.fit_image(pixels, valid, index, class_size, inside)
    if isinstance(image, Decoded):
        return method.fit_image(*shown(Recipe(method), image)[:2], index, class_size)
    return method.fit_large(_large(image, method.keeps_channels), index, class_size)


def in_tiles(recipe: Recipe) -> Tiled:
    """The descriptor, if the recipe can be followed a tile at a time."""
    if recipe.noise is not None:
        raise ImageError("the image is too large to add noise to as a whole; use --patch")
    if not isinstance(recipe.descriptor, Tiled):
        raise ImageError(f"the image is too large for {recipe.descriptor.name} as a whole; use --patch")
    return recipe.descriptor


@contextmanager
def opened(
    image: Source | ArrayLike, mask: Source | ArrayLike | None, recipes: Sequence[Recipe]
) -> Iterator[Decoded | Picture]:
    """A user's file or array, ready for recipes that decode alike. Its mask is of the same kind."""
    if isinstance(image, str | os.PathLike) and isinstance(mask, str | os.PathLike | None):
        with open_file(image, mask, recipes[0].decoding) as picture:
            yield whole(picture, colour=any(recipe.descriptor.keeps_channels for recipe in recipes))
    elif isinstance(image, str | os.PathLike) or isinstance(mask, str | os.PathLike):
        raise ImageError("an image and its mask must be two files or two arrays; read_image reads either")
    else:
        decoded = from_array(image, recipes[0].decoding)
        valid = None if mask is None else as_mask(mask, decoded.shape)
        yield decoded._replace(valid=both(decoded.valid, valid))


def _object_row(recipe: Recipe, marked: Marked, key: bytes) -> Row:
    """An object that fills little of its box, as a fibre does, is described in pieces, as tiles are."""
    method = recipe.descriptor
    if marked.pieces and isinstance(method, Tiled) and recipe.noise is None:
        frame = method.frame(marked.box, marked.shape)
        boxes = [_around(core, frame, method) for core in marked.pieces()[marked.value]]
        if _PASSES * sum(math.prod(outer.shape) + _PIECE_COST for outer, _ in boxes) < math.prod(frame.shape):
            framed = ((*marked.framed(outer), core) for outer, core in boxes)
            return method.describe_pieces(
                Piece(*shown(recipe, image)[:2], inside, core) for image, inside, core in framed
            )
    return method.describe_object(*_framed(recipe, marked, key))


def _around(core: Box, frame: Box, method: Tiled) -> tuple[Box, Box]:
    """`haloed`, where the frame stands for the image. At its edge a piece must still hold a support."""
    corner = np.array(frame[:2] * 2)
    own = Box(*(np.array(core) - corner).tolist())
    outer, inner = haloed(own, frame.shape, method.tile_halo, method.alignment)
    if min(outer.shape) < method.min_size:
        outer, inner = haloed(own, frame.shape, method.tile_halo + method.min_size, method.alignment)
    return Box(*(np.array(outer) + corner).tolist()), inner


def _framed(recipe: Recipe, marked: Marked, key: bytes) -> tuple[Pixels, Mask | None, Mask]:
    image, inside = marked.framed(recipe.descriptor.frame(marked.box, marked.shape))
    seen = shown(recipe, image, key)
    return seen.pixels, seen.valid, inside


def _large(picture: Picture, colour: bool) -> LargeImage:
    return LargeImage(picture.shape, lambda box: picture.read(box, colour=colour)[:2])


def _sight(recipe: Recipe) -> tuple[str, int, bool]:
    return recipe.noise.spec if recipe.noise else "", recipe.seed, recipe.descriptor.keeps_channels
