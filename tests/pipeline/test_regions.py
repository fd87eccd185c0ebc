"""Patches, masks, and images that are cut into tiles."""

import numpy as np
import pytest
import tifffile

import texpipe
from tests.corpora import save, texture
from texpipe import DatasetOptions
from texpipe.datasets.files import Files
from texpipe.descriptors.passes import LARGE_PIXELS
from texpipe.images.picture import Picture
from texpipe.pipeline import regions
from texpipe.pipeline.extract import tiles
from texpipe.store.snapshots import load_snapshot
from texpipe.store.store import Store


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    """Just large enough to be tiled, with a brightness that differs from tile to tile."""
    folder = tmp_path_factory.mktemp("slides")
    shape = 4099, 4201
    assert shape[0] * shape[1] > LARGE_PIXELS
    pixels = np.random.default_rng(0).integers(1, 3000, shape, np.uint16) + np.arange(
        shape[1], dtype=np.uint16
    )
    pixels[2000:2100, 1900:2300] = 0
    tifffile.imwrite(folder / "slide.tif", pixels, tile=(512, 512))
    return folder, pixels


@pytest.mark.parametrize("nodata", [None, 0])
def test_tiled_equals_whole_image(extract, disk, slide, nodata, monkeypatch):
    folder, pixels = slide
    passes, cores = [], tiles.cores
    monkeypatch.setattr(tiles, "cores", lambda shape: passes.append(len(cores(shape))) or cores(shape))
    assert extract(folder, disk, "ambp", "jslqp", nodata=nodata) == (1, 0, 0)
    assert set(passes) == {4}
    for spec, tolerance in ("ambp", 0), ("jslqp", 1e-5):
        method = texpipe.descriptor(spec)
        whole = method.features(method.tile_counts(pixels, None if nodata is None else pixels != 0))
        np.testing.assert_allclose(texpipe.open_store(disk).features(spec).to_numpy()[0], whole, 0, tolerance)


def test_a_slide_that_is_half_nearly_black_equals_the_whole_image(extract, disk, tmp_path):
    rng = np.random.default_rng(0)
    pixels = rng.integers(60, 200, (4300, 4300), np.uint8)
    pixels[:, :2300] = rng.choice(np.uint8([0, 1, 2]), (4300, 2300))
    pixels[rng.integers(0, 4300, 400_000), rng.integers(2300, 4300, 400_000)] = 255
    (tmp_path / "slides").mkdir()
    tifffile.imwrite(tmp_path / "slides" / "half.tif", pixels, tile=(512, 512))
    assert extract(tmp_path / "slides", disk, "robust") == (1, 0, 0)
    robust = texpipe.descriptor("robust")
    whole = robust.features(robust.tile_counts(pixels, None))
    np.testing.assert_allclose(texpipe.open_store(disk).features("robust").to_numpy()[0], whole, 0, 1e-6)


def test_patches_of_a_large_image_equal_its_crops(extract, disk, slide):
    folder, pixels = slide
    extract(folder, disk, patch=300, stride=700)
    features = texpipe.open_store(disk).features("lbp")
    corners = list(zip(features.index["top"].to_pylist(), features.index["left"].to_pylist(), strict=True))
    assert sorted(corners) == [(top, left) for top in range(0, 3800, 700) for left in range(0, 3902, 700)]
    crops = [texpipe.descriptor("lbp").describe(pixels[y : y + 300, x : x + 300]) for y, x in corners]
    np.testing.assert_array_equal(features.to_numpy(), crops)


def test_a_finer_stride_reuses_the_patches_that_it_shares(extract, photos, disk):
    extract(photos, disk, patch=16)
    assert extract.last.regions == 24 * 9
    assert extract(photos, disk, patch=16, stride=32) == (0, 24, 0)
    assert extract(photos, disk, patch=32, stride=32) == (24, 0, 0)


def test_a_masked_out_patch_is_skipped_and_an_image_smaller_than_a_patch_fails(extract, disk, tmp_path):
    mask = np.full((32, 32), 255, np.uint8)
    mask[:16, 16:] = 0
    for name, size in ("a.png", 32), ("b.png", 12):
        save(tmp_path / "images" / name, texture(0, 0, size))
        save(tmp_path / "masks" / name, mask[:size, :size])
    assert extract(tmp_path / "images", disk, patch=16, masks=str(tmp_path / "masks")) == (1, 0, 1)
    [small] = extract.last.failures.to_pylist()
    assert (extract.last.empty, small["id"]) == (1, "b.png@0,0")
    assert "smaller than a 16x16 patch" in small["reason"]
    assert len(texpipe.open_store(disk).features("lbp")) == 3


def test_a_changed_mask_is_computed_again(extract, disk, tmp_path):
    image, mask = texture(1, 0), np.full((48, 48), 255, np.uint8)
    save(tmp_path / "images" / "a.png", image)
    for hidden in 10, 20:
        mask[:hidden] = 0
        save(tmp_path / "masks" / "a.png", mask)
        assert extract(tmp_path / "images", disk, masks=str(tmp_path / "masks")) == (1, 0, 0)
        stored = texpipe.open_store(disk).features("lbp").to_numpy()[0]
        np.testing.assert_array_equal(stored, texpipe.descriptor("lbp").describe(image[hidden:]))


@pytest.mark.parametrize("protocol", ["random:repeats=3", "kfold:k=3"])
def test_patches_of_one_image_never_sit_on_both_sides(evaluate, photos, protocol):
    results = evaluate(DatasetOptions(location=str(photos), patch=24), protocols=(protocol,))
    roles = {}
    for row in results.splits.to_pylist():
        roles.setdefault((row["split"], row["id"].partition("@")[0]), set()).add(row["role"])
    assert len(roles) == 3 * 24
    assert all(len(sides) == 1 for sides in roles.values())


def test_batches_of_patches_share_one_decoding_of_a_large_png(extract, disk, tmp_path, monkeypatch):
    save(tmp_path / "scans" / "a.png", texture(1, 0, 128))
    extract(tmp_path / "scans", disk, patch=32)
    store = Store.open(disk)
    snapshot = load_snapshot(store, store.state.named("manifests", "scans"))
    reads, read = [], Picture.read
    monkeypatch.setattr(Picture, "read", lambda *a, **k: reads.append(1) or read(*a, **k))
    monkeypatch.setattr(regions, "LARGE_PIXELS", 100)
    wanted = regions.regions_of(snapshot.regions)
    loaded = [
        each
        for i in (0, 8)
        for each in regions.load(Files(snapshot.options), wanted[i : i + 8], colour=False)
    ]
    assert len(reads) == 1
    np.testing.assert_array_equal(loaded[-1].pixels, texture(1, 0, 128)[96:, 96:])
