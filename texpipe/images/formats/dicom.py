"""2-D DICOM, through pydicom. Frames are pages, and values are in the modality's units."""

import warnings
from functools import cache
from typing import Any, BinaryIO

import numpy as np

from texpipe.errors import ImageError
from texpipe.images.formats.raster import Raster, chosen_page, decoded_whole, unsupported
from texpipe.pixels import Mask, Pixels

_PIXEL_DATA = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
# The transfer syntaxes that pydicom alone decodes in part or not at all, and imagecodecs' decoder for each.
_CODECS = {
    f"1.2.840.10008.1.2.4.{number}": decoder
    for decoder, numbers in {
        "jpeg_decode": (51,),
        "jpegsof3_decode": (57, 70),
        "jpegls_decode": (80, 81),
        "jpeg2k_decode": (90, 91, 201, 202, 203),
    }.items()
    for number in numbers
}


def open_dicom(stream: BinaryIO, page: int | None, band: int | None) -> Raster:
    try:
        import pydicom
    except ImportError:
        raise ImageError('DICOM needs the extra "dicom"; install it with: pip install ".[dicom]"') from None

    with warnings.catch_warnings(action="ignore"):  # scanners bend the standard in tags that do not matter
        dataset = pydicom.dcmread(stream, force=True)
        if "Rows" not in dataset or not any(name in dataset for name in _PIXEL_DATA):
            raise ImageError("the DICOM file holds no image, or is truncated before it")
        frame = chosen_page(page, int(dataset.get("NumberOfFrames") or 1))
        shape = int(dataset.Rows), int(dataset.Columns)
        padded = dataset.get("SamplesPerPixel", 1) == 1 and _padding(dataset) is not None

    @cache
    def stored() -> Pixels:
        with warnings.catch_warnings(action="ignore"):
            return _stored(dataset, frame)

    return Raster(
        shape,
        decoded_whole(shape, lambda: _shown(stored(), dataset, frame)),
        stored=decoded_whole(shape, stored) if dataset.get("SamplesPerPixel", 1) == 1 else None,
        present=decoded_whole(shape, lambda: _present(stored(), dataset)) if padded else None,
    )


def _stored(dataset: Any, frame: int) -> Pixels:
    """A frame's samples, with YCbCr as RGB."""
    from pydicom import pixels, uid

    if not dataset.file_meta.get("TransferSyntaxUID"):  # old files have no header that names it
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in _CODECS:
        return _with_imagecodecs(dataset, frame, _CODECS[syntax])
    try:
        pixels.get_decoder(syntax)
    except NotImplementedError:
        raise unsupported(f"the DICOM transfer syntax {syntax.name}") from None
    return np.asarray(pixels.pixel_array(dataset, index=frame))


def _with_imagecodecs(dataset: Any, frame: int, decoder: str) -> Pixels:
    import imagecodecs
    from pydicom import encaps, pixels

    frames = int(dataset.get("NumberOfFrames") or 1)
    data = encaps.get_frame(dataset.PixelData, frame, number_of_frames=frames)
    if b"\xff\xd9" not in data[-16:]:  # these decoders would make up the rest
        raise ImageError("truncated or damaged: the DICOM frame has no end")
    samples: Pixels = getattr(imagecodecs, decoder)(data)
    if samples.shape[:2] != (dataset.Rows, dataset.Columns):
        raise ImageError("truncated or damaged: the DICOM frame is not of the size in its header")
    if dataset.PhotometricInterpretation.startswith("YBR_FULL") and decoder != "jpeg_decode":
        return np.asarray(pixels.convert_color_space(samples, "YBR_FULL", "RGB"))
    if dataset.get("PixelRepresentation"):  # JPEG has no sign, so the highest stored bit is it
        spare = max(0, 8 * samples.itemsize - dataset.BitsStored)
        samples = (samples << spare).view(f"i{samples.itemsize}") >> spare
    return samples


def _shown(stored: Pixels, dataset: Any, frame: int) -> Pixels:
    """Rescaled, and brighter where higher. The window is a display setting, and is left out."""
    from pydicom import pixels

    space = dataset.get("PhotometricInterpretation")
    if space == "PALETTE COLOR":
        return np.asarray(pixels.apply_color_lut(stored, dataset))
    if stored.ndim == 3:
        return stored
    if dataset.get("ModalityLUTSequence"):
        values = pixels.apply_modality_lut(stored, dataset)
        white = (1 << dataset.ModalityLUTSequence[0].LUTDescriptor[2]) - 1
        return np.asarray(white - values if space == "MONOCHROME1" else values)
    slope, intercept = _rescale(dataset, frame)
    if stored.dtype.kind == "f":
        return stored if (slope, intercept) == (1, 0) else stored * np.float64(slope) + intercept
    bits = dataset.BitsStored
    low = -(1 << bits - 1) if stored.dtype.kind == "i" else 0
    high = low + (1 << bits) - 1
    if space == "MONOCHROME1":
        stored = (low + high) - stored
    if (slope, intercept) == (1, 0):
        return stored
    values = stored * np.float64(slope) + intercept
    if slope % 1 or intercept % 1:
        return values
    # The type follows from the header alone, so that the frames of a series agree on it.
    least, most = sorted(end * slope + intercept for end in (low, high))
    fitting = (
        kind for kind in ("u2", "i2", "i4") if np.iinfo(kind).min <= least and most <= np.iinfo(kind).max
    )
    return values.astype(next(fitting, "f8"))


def _rescale(dataset: Any, frame: int) -> tuple[float, float]:
    """Enhanced files keep the slope and intercept with each frame, or once for all of them."""
    own = (dataset.get("PerFrameFunctionalGroupsSequence") or [])[frame : frame + 1]
    groups = [*own, *(dataset.get("SharedFunctionalGroupsSequence") or [])]
    items = (item for group in groups for item in group.get("PixelValueTransformationSequence") or [])
    source = next(items, dataset)
    return float(source.get("RescaleSlope") or 1), float(source.get("RescaleIntercept") or 0)


def _padding(dataset: Any) -> tuple[float, float] | None:
    """The first and last stored values of pixels that only fill the frame, as around a CT's circle."""
    for prefix in ("", "Float", "DoubleFloat"):
        if (value := dataset.get(f"{prefix}PixelPaddingValue")) is not None:
            limit = dataset.get(f"{prefix}PixelPaddingRangeLimit")
            return value, value if limit is None else limit
    return None


def _present(stored: Pixels, dataset: Any) -> Mask:
    ends = np.array(_padding(dataset))
    if stored.itemsize == 2:  # writers mix up the signed and unsigned forms of this tag
        ends = ends.astype(stored.dtype)
    return np.asarray(~((stored >= ends.min()) & (stored <= ends.max())))
