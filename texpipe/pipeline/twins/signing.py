"""An image's signature, and the recipe under which a store keeps those. It is no recipe of the user's."""

from collections.abc import Iterator

import numpy as np

from texpipe.descriptors.passes import LARGE_PIXELS, cores
from texpipe.descriptors.signature import REVISION, Signed, signature
from texpipe.images import decoding as decodings
from texpipe.images.decoding import Decoding
from texpipe.images.picture import Decoded, Picture
from texpipe.pixels import Box
from texpipe.store.state import Bundle, Json, State

SPEC = "(signature)"  # which no descriptor can be called
WINDOWS, WINDOW = 5, 256  # a large image is signed by this many windows each way, of this size


def terms(decoding: Decoding) -> Json:
    return {"spec": SPEC, "revision": REVISION, "decoding": decodings.REVISION, **decoding.terms()}


def holds_signatures(segment: Bundle) -> bool:
    return bool(segment.meta["recipe"]["spec"] == SPEC)


def feature_segments(state: State) -> list[Bundle]:
    """The segments that users are told of."""
    return [segment for segment in state.of_kind("segments") if not holds_signatures(segment)]


def signature_of(image: Decoded | Picture) -> Signed:
    """The same for the same pixels, whether they are in memory or too large for that."""
    height, width = image.shape
    if isinstance(image, Decoded) and height * width <= LARGE_PIXELS:
        return signature(*_grey(image)[:2], image.shape)
    windows = [
        [_part(image, Box(top, left, bottom, right)) for left, right in _spans(width)]
        for top, bottom in _spans(height)
    ]
    pixels = np.block([[each.pixels for each in row] for row in windows])
    valid = np.block(
        [[np.ones(w.shape, bool) if w.valid is None else w.valid for w in row] for row in windows]
    )
    signed = signature(pixels, valid, image.shape)
    return signed._replace(blank=signed.blank and _is_constant(image))


def _spans(side: int) -> Iterator[tuple[int, int]]:
    if side <= WINDOWS * WINDOW:
        yield 0, side
        return
    for index in range(WINDOWS):
        start = (2 * index + 1) * side // (2 * WINDOWS) - WINDOW // 2
        yield start, start + WINDOW


def _part(image: Decoded | Picture, box: Box) -> Decoded:
    return _grey(image.crop(box) if isinstance(image, Decoded) else image.read(box, colour=True))


def _grey(image: Decoded) -> Decoded:
    if image.pixels.ndim == 2 or image.photo:
        return image.grey()
    return Decoded(image.pixels.mean(axis=2), image.valid)


def _is_constant(image: Decoded | Picture) -> bool:
    levels = set()
    for core in cores(image.shape):
        pixels, valid, _ = _part(image, core)
        if (values := pixels if valid is None else pixels[valid]).size:
            levels |= {values.min(), values.max()}
        if len(levels) > 1:
            return False
    return True
