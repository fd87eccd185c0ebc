"""Every way from a file to a row gives the same row."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import texpipe
from tests.corpora import texture
from texpipe.descriptors import passes
from texpipe.descriptors.fitted import Fitted
from texpipe.descriptors.interface import Describer
from texpipe.descriptors.registry import names
from texpipe.descriptors.tiled import Block, Tiled
from texpipe.images.decoding import Decoding
from texpipe.noise import Noise
from texpipe.pipeline.search.run import describe_query
from texpipe.recipes import road
from texpipe.recipes.recipe import Outdated, Recipe
from texpipe.sklearn import TextureFeatures

FITTED = [name for name in names() if isinstance(texpipe.descriptor(name), Fitted)]


@pytest.fixture
def small_tiles(monkeypatch):
    """Images above 128² count as large."""
    for module in passes, road:
        monkeypatch.setattr(module, "LARGE_PIXELS", 128**2)
    monkeypatch.setattr(passes, "TILE", 96)
    monkeypatch.setattr(passes, "SHIFT", 8)


@pytest.mark.parametrize(("dtype", "bands"), [("f4", 1), ("i2", 1), ("i2", 3)])
@pytest.mark.parametrize("spec", ["lbp", "robust:colour=true", "lbp-var"])
def test_a_files_nodata_value_is_left_out_by_every_route(tmp_path, cluster, dtype, bands, spec):
    pixels = np.dstack([texture(1, band, 96) for band in range(bands)]).squeeze().astype(dtype)
    pixels[:, 60:] = -9999
    path, store = tmp_path / "tiles" / "land" / "a.tif", tmp_path / "store"
    path.parent.mkdir(parents=True)
    tifffile.imwrite(
        path, pixels, photometric="rgb" if bands == 3 else None, extratags=[(42113, "s", 0, "-9999")]
    )
    valid = np.indices((96, 96))[1] < 60
    texpipe.extract(tmp_path / "tiles", spec, store=store, client=cluster.client)
    stored = texpipe.open_store(store).features(spec)
    transformer = TextureFeatures(spec).fit([path])
    method, image = transformer.descriptor_, texpipe.read_image(path, colour=True)
    np.testing.assert_array_equal(np.ma.getmaskarray(texpipe.read_image(path)), ~valid)
    for row in (
        stored.to_numpy()[0],
        describe_query(str(path), stored),
        method.describe(image),
        *transformer.transform([path, image]),
    ):
        np.testing.assert_array_equal(row, method.describe(pixels, valid))


def test_an_array_gets_the_band_and_nodata_value_that_its_file_would(tmp_path):
    pixels = np.dstack([texture(1, band) for band in range(5)])
    pixels[:9, :, 3] = 0
    np.save(tmp_path / "a.npy", pixels)
    recipe = Recipe(texpipe.descriptor("lbp"), decoding=Decoding(band=3, nodata=0))
    for source in tmp_path / "a.npy", pixels, pixels[..., 3]:
        with road.opened(source, None, [recipe]) as image:
            row = road.row_of(recipe, image)
        np.testing.assert_array_equal(row, recipe.descriptor.describe(pixels[..., 3], pixels[..., 3] > 0))


@given(
    st.builds(
        Decoding,
        page=st.none() | st.integers(0, 9),
        band=st.none() | st.integers(0, 9),
        nodata=st.none() | st.floats(allow_nan=False),
        max_pixels=st.integers(1, 10**12),
    ),
    st.none() | st.builds(Noise, st.just("gaussian"), st.floats(0, 255)),
    st.none() | st.integers(1, 99),
)
def test_a_recipe_is_read_back_whole(decoding, noise, patch):
    method = texpipe.descriptor("lbp-var:bins=4").fit([texture(0, 0), texture(1, 0)])
    recipe = Recipe(method, "key", decoding, patch, patch and 3, noise)
    recipe = replace(recipe, seed=7, depth=12) if noise else recipe
    assert Recipe.from_json(json.loads(json.dumps(recipe.as_json())), method.model) == recipe


@pytest.mark.parametrize("term", ["revision", "decoding"])
def test_a_recipe_of_other_code_is_not_followed(term):
    with pytest.raises(Outdated, match="another revision of lbp"):
        Recipe.from_json(Recipe(texpipe.descriptor("lbp")).as_json() | {term: 0})


@pytest.mark.parametrize("name", FITTED)
def test_the_model_is_part_of_a_descriptors_identity(name):
    first, again, other = (
        texpipe.descriptor(name).fit([texture(kind, seed, 64) for seed in range(2)]) for kind in (0, 0, 2)
    )
    assert first == again != other
    assert len({first, again, other, texpipe.descriptor(name)}) == 3


@pytest.mark.parametrize("spec", [*FITTED, "vz-joint:prefilter=median3"])
def test_a_large_image_gives_one_model_in_any_format(tmp_path, small_tiles, spec):
    pixels = texture(2, 0, 300)
    pixels[80:220, 80:220] = texture(0, 0, 140)
    tifffile.imwrite(tmp_path / "a.tif", pixels, tile=(64, 64))
    Image.fromarray(pixels).save(tmp_path / "a.png")
    fitted = [TextureFeatures(spec).fit([tmp_path / name]).descriptor_ for name in ("a.tif", "a.png")]
    assert fitted == [texpipe.descriptor(spec).fit([pixels])] * 2


def test_a_large_image_is_sampled_evenly_wherever_it_is_valid(small_tiles):
    pixels = texture(2, 0, 300).astype(float)
    pixels[:, 200:] = (pixels[:, 200:] - 128) / 4 + 128
    pixels[:150, :150] = np.nan
    method = texpipe.descriptor("lbp-var:rings=8x1,bins=4").fit([pixels])
    assert method.describe(pixels).reshape(10, 4).sum(axis=0) == pytest.approx([0.25] * 4, abs=0.02)


@dataclass(frozen=True, kw_only=True)
class Extremes(Tiled):
    """The least value, and the share of pixels above half of the greatest."""

    name, revision = "extremes", 1
    blocks, halo, min_size = (Block("extremes", {"statistic": 2}),), 0, 1

    def tally(self, tile):
        values = tile.area(0, 0).of(tile.pixels)
        greatest = tile.total("greatest", values.max(), np.maximum)
        return np.array([values.min(), (values > greatest / 2).sum(), values.size], float)

    def merge(self, tallies):
        return np.array([np.min(tallies, axis=0)[0], *np.sum(tallies, axis=0)[1:]])

    def finish(self, sums):
        return np.array([sums[0], sums[1] / sums[2]])


def test_whole_image_totals_can_be_minima_and_maxima(small_tiles):
    ramp = np.arange(300.0 * 300).reshape(300, 300) + 5
    image = np.dstack([ramp, 2 * ramp[::-1]])
    share = np.mean(ramp > ramp.max() / 2)
    assert Extremes(channels=2).describe(image) == pytest.approx([5, share, 10, share])


def test_a_descriptor_needs_no_tiles_to_follow_a_recipe(tmp_path, small_tiles):
    @dataclass(frozen=True, kw_only=True)
    class Mean(Describer):
        name, revision = "mean", 1

        def describe(self, image, mask=None):
            return np.float32([np.mean(image)])

        def bin_labels(self):
            return ["mean"]

    for side in 20, 200:
        np.save(tmp_path / f"{side}.npy", np.full((side, side), 7))
    with road.opened(tmp_path / "20.npy", None, [recipe := Recipe(Mean())]) as image:
        assert road.row_of(recipe, image) == [7]
    with (
        pytest.raises(texpipe.ImageError, match="too large for mean as a whole; use --patch"),
        road.opened(tmp_path / "200.npy", None, [recipe]) as image,
    ):
        road.row_of(recipe, image)
