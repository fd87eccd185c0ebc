"""Between an image as it is stored and as its EXIF orientation shows it."""

from texpipe.images.formats.raster import Raster
from texpipe.pixels import Box, Pixels

# For each EXIF orientation: transpose, then reverse the rows, then reverse the columns.
_TURNS = {2: (0, 0, 1), 3: (0, 1, 1), 4: (0, 1, 0), 5: (1, 0, 0), 6: (1, 0, 1), 7: (1, 1, 1), 8: (1, 1, 0)}
_UPRIGHT = (0, 0, 0)


def upright_shape(raster: Raster) -> tuple[int, int]:
    height, width = raster.shape
    return (width, height) if _TURNS.get(raster.orientation, _UPRIGHT)[0] else (height, width)


def stored_box(raster: Raster, box: Box) -> Box:
    """Where the file keeps a box of the upright image."""
    if raster.orientation not in _TURNS:
        return box
    transposed, upside_down, mirrored = _TURNS[raster.orientation]
    height, width = upright_shape(raster)
    top, bottom = (height - box.bottom, height - box.top) if upside_down else (box.top, box.bottom)
    left, right = (width - box.right, width - box.left) if mirrored else (box.left, box.right)
    return Box(left, top, right, bottom) if transposed else Box(top, left, bottom, right)


def turned(raster: Raster, stored: Pixels) -> Pixels:
    """An upright view of an array that lies as the file does."""
    if raster.orientation not in _TURNS:
        return stored
    transposed, upside_down, mirrored = _TURNS[raster.orientation]
    stored = stored.swapaxes(0, 1) if transposed else stored
    return stored[:: -1 if upside_down else 1, :: -1 if mirrored else 1]


def aligned(mask: Raster, image: Raster) -> Raster:
    """A mask is drawn on the upright image, unless its shape shows that it was made from the stored one."""
    if mask.orientation not in _TURNS and mask.shape == image.shape != upright_shape(image):
        return mask._replace(orientation=image.orientation)
    return mask
