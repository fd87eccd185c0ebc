"""What a row of `deep` is, and what it does not depend on."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.descriptors.drawn import images, texture
from texpipe import ImageError, descriptor
from texpipe.descriptors import passes


def assert_close(row, expected, share=1e-4):
    assert np.linalg.norm(row - expected) <= share * np.linalg.norm(expected)


def coloured(height, width):
    return np.dstack([texture(height, width, seed) for seed in range(3)])


def test_a_row_is_the_mean_and_deviation_of_timms_own_feature_maps(small):
    import timm
    import torch

    from texpipe.descriptors.deep.weights import weights_of

    image = coloured(64, 64)
    model = timm.create_model(f"local-dir:{weights_of(small.model).folder}", True, features_only=True).eval()
    pixels = (image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        maps = [each[0].numpy() for each in model(torch.tensor(pixels).float().permute(2, 0, 1)[None])[1:]]
    expected = np.concatenate([pool(each, axis=(1, 2)) for pool in (np.mean, np.std) for each in maps])
    row = descriptor(small.spec.replace("1%..99%", "0..255")).describe(image)
    assert row.dtype == np.float32
    assert_close(row, expected)
    labels = small.bin_labels()
    assert (labels[0], labels[-1]) == ("layer1/mean/unit=0", "layer4/deviation/unit=511")
    assert len(set(labels)) == len(row)


def test_features_change_only_with_the_revision(small):
    row = small.describe(coloured(96, 200), texture(96, 200) > 90).astype(float)
    sums = (texture(3, row.size).astype(int) % 7 - 3) @ row
    assert (small.revision, sums.tolist()) == (1, pytest.approx([-34.22, 106.694, -105.814], abs=0.01))


@settings(max_examples=10)
@given(st.lists(images(1, spread=90), min_size=2, max_size=6))
def test_a_row_does_not_depend_on_its_batch(small, batch):
    for image, row in zip(batch, small.describe_many(batch), strict=True):
        assert_close(row, small.describe(image))


def test_a_faulty_image_of_a_batch_is_named(small):
    with pytest.raises(ImageError, match=r"image 1 of the batch: .*no valid pixel"):
        small.describe_many([texture(40, 40), np.full((40, 40), np.nan)])
    assert small.describe_many([]).shape == (0, 1920)


def test_depth_gain_and_offset_change_nothing(small):
    image = texture(70, 75)
    wide, expected = image.astype(np.uint16), small.describe(image)
    for same in (wide * 257, wide * 4 + 30000, wide.astype(np.int16) - 1000, image / 255, image + 1e12):
        assert_close(small.describe(same), expected)
    assert_close(small.describe(np.dstack([image] * 3)), expected)
    wide[30, 30] = 65535
    assert_close(small.describe(wide), expected, 0.2)


def test_colour_counts_unless_it_is_turned_off_and_bands_are_described_in_turn(small):
    image, grey = coloured(64, 64), replace(small, colour=False)
    assert np.abs(small.describe(image) - grey.describe(image)).max() > 0.1
    bands = np.dstack([image, image[::-1, :, :2]])
    apart = np.concatenate([grey.describe(bands[..., band]) for band in range(5)])
    assert_close(replace(small, channels=5).describe_many([bands])[0], apart)


def test_the_values_of_invalid_pixels_never_matter(small):
    image, valid = coloured(90, 200).astype(np.float32), np.ones((90, 200), bool)
    valid[:30, :50] = valid[40, 60] = valid[:, 95:190] = False
    expected = small.describe(image, valid)
    assert np.abs(expected - small.describe(image)).max() > 0.1
    for junk, mask in [(1e30, valid), (np.nan, None)]:
        image[~valid] = junk
        np.testing.assert_array_equal(small.describe(image, mask), expected)


def test_a_masked_rectangle_is_described_as_its_crop(small):
    image, valid = texture(120, 150), np.zeros((120, 150), bool)
    valid[20:80, 30:100] = True
    assert_close(small.describe(image, valid), small.describe(image[20:80, 30:100]))


def test_scattered_holes_are_not_taken_for_texture(small):
    image = (128 + 100 * np.sin(np.add.outer(np.arange(64) / 3, np.arange(64) / 5))).astype(np.float32)
    holes, expected = np.random.default_rng(0).random((64, 64)) < 0.02, small.describe(image)
    masked, grey = small.describe(image, ~holes), small.describe(np.where(holes, 128, image))
    assert np.linalg.norm(masked - expected) < np.linalg.norm(grey - expected) / 2


@pytest.mark.parametrize("repeats", [(1, 5), (3, 2)])
def test_a_long_or_large_image_is_cut_up_and_not_shrunk(small, repeats):
    method, image = replace(small, window=64), texture(64, 64)
    assert_close(method.describe(np.tile(image, repeats)), method.describe(image))


def test_the_tiles_of_a_very_large_image_share_one_range_and_add_up(small, monkeypatch):
    method, image, valid = replace(small, window=64), coloured(128, 256), np.ones((128, 256), bool)
    image[:, 128:] //= 4
    valid[:64, :64] = valid[100:, 200:] = False
    expected = method.describe(image, valid)
    for name, value in {"LARGE_PIXELS": 1000, "TILE": 64, "SHIFT": 0}.items():
        monkeypatch.setattr(passes, name, value)
    assert_close(method.describe(image, valid), expected)
    assert_close(method.describe_many([np.ma.array(image, mask=np.dstack([~valid] * 3))])[0], expected)


@pytest.mark.parametrize("architecture", ["test_vit", "test_convnext", "test_efficientnet"])
def test_other_architectures_load_from_a_folder(saved, architecture):
    method = descriptor(f"deep:model={saved(architecture)},size=96,layers=3")
    rows = method.describe_many([texture(50, 50), texture(50, 50, 1)])
    assert rows.shape == (2, method.n_bins)
    assert len(method.blocks) == 6
    assert np.isfinite(rows).all()
    assert (rows[0] != rows[1]).any()


def test_a_gpu_that_fails_is_left_for_the_processor_with_a_warning(saved, monkeypatch, caplog):
    import torch

    if not torch.version.cuda or torch.cuda.device_count():
        pytest.skip("needs a CUDA build of torch on a machine with no GPU")
    method, image = descriptor(f"deep:model={saved()},size=32"), texture(40, 40)
    expected = replace(method, layers=1).describe(image)
    precision = torch.backends.cudnn.conv.fp32_precision
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    row = method.describe(image)
    assert "goes on without the GPU" in caplog.text
    assert_close(row.reshape(2, 4, -1)[:, -1].ravel(), expected)
    assert torch.backends.cudnn.conv.fp32_precision == precision
