"""PNG. Plain files take a path twice as fast as libpng, which reads or refuses all the others."""

import struct
import zlib
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO, NamedTuple

import numpy as np

from texpipe.errors import ImageError
from texpipe.images.formats.palettes import with_palette
from texpipe.images.formats.photos import check_plausible, exif_orientation, open_with_pillow, pillow_indices
from texpipe.images.formats.raster import LARGE, Raster, chosen_page, decoded_whole, too_short
from texpipe.pixels import Pixels

_GREY, _PALETTE = 0, 3  # colour types
_BANDS = {0: 1, 2: 3, 4: 2, 6: 4}  # by colour type
_BLOCK = 1 << 18  # bytes of a large file that are read at a time

Chunks = dict[bytes, list[tuple[int, int]]]  # by type: where the data starts, and its length


class _Layout(NamedTuple):
    height: int
    width: int
    bands: int
    itemsize: int

    @property
    def step(self) -> int:
        return self.bands * self.itemsize

    def frame(self, rows: int) -> Pixels:
        """Room for some rows, with zeros above and to the left of them as `unfilter` needs."""
        return np.zeros((rows + 1, (self.width + 1) * self.step), np.uint8)

    def pixels(self, framed: Pixels) -> Pixels:
        return framed[1:, self.step :].view(f">u{self.itemsize}").reshape(-1, self.width, self.bands)


def open_png(stream: BinaryIO, page: int | None, band: int | None) -> Raster:
    width, height, depth, colour, method = struct.unpack(">16xIIBB3s", stream.read(29))
    chunks, shape = _chunks(stream), (height, width)
    if b"IEND" not in chunks:
        raise too_short(*shape)
    check_plausible(chunks[b"IEND"][0][0], *shape)
    if b"acTL" in chunks and depth <= 8:
        return open_with_pillow("Png", _content(stream, chunks), page)
    chosen_page(page, 1)
    orientation = exif_orientation(_first(stream, chunks, b"eXIf"))
    plain = depth in (8, 16) and colour in _BANDS and not any(method) and b"tRNS" not in chunks
    layout = _Layout(height, width, _BANDS[colour], depth // 8) if plain else None
    if layout and height * width > LARGE:
        stripes = partial(_stripes, stream, chunks, layout)
        read = decoded_whole(shape, lambda: next(stripes(height)))
        return Raster(shape, read, orientation=orientation, stripes=stripes)
    data = _content(stream, chunks)
    raster = Raster(
        shape, decoded_whole(shape, partial(_decode, data, chunks, layout)), orientation=orientation
    )
    if colour == _GREY and depth in (2, 4):
        return raster._replace(stored=lambda box: raster.read(box) // (255 // ((1 << depth) - 1)))
    if colour != _PALETTE:
        return raster
    indices = pillow_indices("Png", data, shape)
    if b"tRNS" in chunks:
        return raster._replace(stored=indices)
    return with_palette(
        raster, np.frombuffer(_first(stream, chunks, b"PLTE"), np.uint8).reshape(-1, 3), indices
    )


def _chunks(stream: BinaryIO) -> Chunks:
    """As far as they go: the zeros that fill an unfinished download are no chunk."""
    chunks: Chunks = {}
    position = 8
    while b"IEND" not in chunks:
        stream.seek(position)
        head = stream.read(8)
        if len(head) < 8 or not head[4:].isalpha():
            break
        length = int.from_bytes(head[:4])
        chunks.setdefault(head[4:], []).append((position + 8, length))
        position += 12 + length
    return chunks


def _first(stream: BinaryIO, chunks: Chunks, kind: bytes) -> bytes:
    if kind not in chunks:
        return b""
    start, length = chunks[kind][0]
    stream.seek(start)
    return stream.read(length)


def _content(stream: BinaryIO, chunks: Chunks) -> bytes:
    stream.seek(0)
    return stream.read(chunks[b"IEND"][0][0] + 4)


def _decode(data: bytes, chunks: Chunks, layout: _Layout | None) -> Pixels:
    from imagecodecs import png_decode

    pixels = _decode_plain(data, chunks, layout) if layout else None
    return png_decode(data) if pixels is None else pixels


def _decode_plain(data: bytes, chunks: Chunks, layout: _Layout) -> Pixels | None:
    """None if anything is amiss, so that libpng judges the file."""
    from imagecodecs import DeflateError, deflate_crc32, deflate_decode

    from texpipe.kernels.png import unfilter

    parts, view = chunks.get(b"IDAT", []), memoryview(data)
    for start, length in (*chunks.get(b"IHDR", []), *parts):
        end = start + length
        if deflate_crc32(data[start - 4 : end]) != int.from_bytes(view[end : end + 4]):
            return None
    lines = np.empty((layout.height, 1 + layout.width * layout.step), np.uint8)
    try:
        packed = b"".join(view[start : start + length] for start, length in parts)
        inflated = deflate_decode(packed, out=lines.reshape(-1).data)
    except DeflateError:
        return None
    framed = layout.frame(layout.height)
    if len(inflated) != lines.size or not unfilter(lines, layout.step, framed):
        return None
    return layout.pixels(framed)


def _stripes(stream: BinaryIO, chunks: Chunks, layout: _Layout, rows: int) -> Iterator[Pixels]:
    """The image, so many rows at a time. Neither the file nor the rest of the image is held."""
    from texpipe.kernels.png import unfilter

    list(_checked(stream, b"IHDR", chunks))
    packed, inflater = _checked(stream, b"IDAT", chunks), zlib.decompressobj()
    size, above = 1 + layout.width * layout.step, layout.frame(0)[0]
    for top in range(0, layout.height, rows):
        framed = layout.frame(min(rows, layout.height - top))
        framed[0] = above
        for row in range(len(framed) - 1):
            line = bytearray()
            while len(line) < size:
                block = inflater.unconsumed_tail or next(packed, b"")
                line += (inflated := inflater.decompress(block, size - len(line)))
                if not inflated and (inflater.eof or not block):
                    raise too_short(layout.height, layout.width)
            if not unfilter(np.frombuffer(line, np.uint8)[None], layout.step, framed[row : row + 2]):
                raise ImageError("truncated or damaged: a row has an unknown filter")
        above = framed[-1].copy()
        if top + rows >= layout.height:
            for _ in packed:  # to reach the last checksum
                pass
        yield layout.pixels(framed)


def _checked(stream: BinaryIO, kind: bytes, chunks: Chunks) -> Iterator[bytes]:
    """The data of the chunks of one type, in blocks. Other readers may move the stream in between."""
    for start, length in chunks.get(kind, []):
        checksum, end = zlib.crc32(kind), start + length
        for position in range(start, end, _BLOCK):
            stream.seek(position)
            block = stream.read(min(_BLOCK, end - position))
            checksum = zlib.crc32(block, checksum)
            yield block
        stream.seek(end)
        if stream.read(4) != checksum.to_bytes(4):
            raise ImageError(f"truncated or damaged: a wrong checksum in {kind.decode()}")
