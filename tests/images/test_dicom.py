import io
import sys

import imagecodecs
import numpy as np
import pytest
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

from tests.images.samples import assert_same, noise, valid_of
from texpipe import ImageError

FRAMES = noise(3, 20, 30, dtype=np.uint16) >> 4
STORED = FRAMES[0]
SIGNED = STORED.astype(np.int16) - 2048
RGB = noise(20, 30, 3)


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def dataset_of(pixels, space="MONOCHROME2", **tags):
    dataset = item(SOPClassUID=uid.SecondaryCaptureImageStorage)
    dataset.file_meta = FileMetaDataset()
    dataset.set_pixel_data(pixels, space, 8 if pixels.itemsize == 1 else 12)
    dataset.update(tags)
    return dataset


def saved(dataset):
    buffer = io.BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def dicom(*arguments, **tags):
    return saved(dataset_of(*arguments, **tags))


def test_values_are_rescaled_and_the_window_is_left_out(read):
    assert_same(read(dicom(STORED, WindowCenter=40, WindowWidth=80)), STORED)
    assert_same(read(dicom(STORED, RescaleSlope=1, RescaleIntercept=-1024)), STORED.astype("i2") - 1024)
    assert_same(read(dicom(STORED, RescaleSlope=100, RescaleIntercept=0)), STORED.astype("i4") * 100)
    assert_same(read(dicom(SIGNED, RescaleSlope=0.25, RescaleIntercept=3)), SIGNED * 0.25 + 3)


def test_a_modality_table_is_applied(read):
    table = np.arange(4096, dtype="<u2") * 3
    lut = item(LUTDescriptor=[4096, 0, 16])
    lut.add_new("LUTData", "OW", table.tobytes())
    assert_same(read(dicom(STORED, ModalityLUTSequence=[lut])), table[STORED])


def test_monochrome1_gives_the_picture_that_monochrome2_does(read):
    assert_same(read(dicom(4095 - STORED, "MONOCHROME1")), STORED)
    assert_same(read(dicom(-1 - SIGNED, "MONOCHROME1")), SIGNED)


def test_frames_are_pages_each_with_its_own_rescale(read):
    groups = [
        item(PixelValueTransformationSequence=[item(RescaleSlope=1, RescaleIntercept=frame)])
        for frame in range(3)
    ]
    assert_same(read(dicom(FRAMES), page=1), FRAMES[1])
    assert_same(read(dicom(FRAMES, PerFrameFunctionalGroupsSequence=groups), page=2), FRAMES[2] + 2)
    assert_same(read(dicom(FRAMES, SharedFunctionalGroupsSequence=groups[1:2]), page=2), FRAMES[2] + 1)
    with pytest.raises(ImageError, match="3 pages; choose one"):
        read(dicom(FRAMES))


def test_colour_comes_out_as_rgb(read):
    assert_same(read(dicom(RGB, "RGB"), colour=True), RGB)
    ybr = np.full_like(RGB, (97, 113, 210))
    np.testing.assert_allclose(read(dicom(ybr, "YBR_FULL"), colour=True)[0, 0], (212, 44, 70), atol=1)
    dataset, table = dataset_of(RGB[..., 0], "PALETTE COLOR"), noise(3, 256, dtype=np.uint16)
    for name, levels in zip(("Red", "Green", "Blue"), table, strict=True):
        dataset.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        dataset.add_new(f"{name}PaletteColorLookupTableData", "OW", levels.tobytes())
    assert_same(read(saved(dataset), colour=True), table.T[RGB[..., 0]])


@pytest.mark.parametrize(("kind", "first", "last"), [("SS", -2000, -1000), ("US", 63536, 64536)])
def test_padding_is_invalid_by_its_stored_value(read, kind, first, last):
    stored = np.where(RGB[..., 0] > 99, SIGNED, -2000).astype("i2")
    dataset = dataset_of(stored, RescaleSlope=1, RescaleIntercept=-1024)
    dataset.add_new("PixelPaddingValue", kind, first)
    assert_same(valid_of(read(saved(dataset))), stored != -2000)
    dataset.add_new("PixelPaddingRangeLimit", kind, last)
    assert_same(valid_of(read(saved(dataset))), (stored < -2000) | (stored > -1000))


@pytest.mark.parametrize("pixels", [STORED, SIGNED], ids=["unsigned", "signed"])
@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGLosslessSV1, lambda bits: imagecodecs.jpeg8_encode(bits, lossless=True, bitspersample=12)),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.JPEG2000Lossless, lambda bits: imagecodecs.jpeg2k_encode(bits, codecformat="j2k")),
    ],
    ids=["jpeg", "jpeg-ls", "jpeg 2000"],
)
def test_compressed_frames_need_no_further_package(read, pixels, syntax, encode):
    frame = encode(pixels.view("u2") & 4095)
    dataset = dataset_of(pixels, PixelData=encapsulate([frame]))
    dataset.file_meta.TransferSyntaxUID = syntax
    assert_same(read(saved(dataset)), pixels)
    dataset.PixelData = encapsulate([frame[:-200]])
    with pytest.raises(ImageError, match="truncated"):
        read(saved(dataset))


def test_the_preamble_may_be_missing_or_look_like_tiff(read):
    content = dicom(STORED)
    assert_same(read(b"II*\0" + content[4:]), STORED)
    assert_same(read(content[132:]), STORED)
    assert_same(read(content[content.index(b"\x08\0\x16\0UI") :]), STORED)


def test_a_file_without_all_its_pixels_says_why(read):
    with pytest.raises(ImageError, match="truncated"):
        read(dicom(STORED)[:-100])
    dataset = dataset_of(STORED, PixelData=encapsulate([b"film"]))
    dataset.file_meta.TransferSyntaxUID = uid.MPEG2MPML
    with pytest.raises(ImageError, match=r"unsupported.*MPEG2"):
        read(saved(dataset))
    del dataset.PixelData
    with pytest.raises(ImageError, match="holds no image"):
        read(saved(dataset))


def test_without_the_extra_the_message_is_its_install_command(read, monkeypatch):
    content = dicom(STORED)
    monkeypatch.setitem(sys.modules, "pydicom", None)
    with pytest.raises(ImageError, match=r'pip install "\.\[dicom\]"'):
        read(content)
