"""What must hold for each registered descriptor."""

import json
import pickle
from collections import defaultdict
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from tests.descriptors.drawn import texture
from texpipe import ImageError, descriptor
from texpipe.descriptors.fitted import Fitted
from texpipe.descriptors.registry import names
from texpipe.descriptors.tile import TotalNeeded
from texpipe.pixels import Box

GOLDEN = Path(__file__).with_name("golden.json")
NAMES = [name for name in names() if name != "deep"]  # which needs its extra, and has tests/deep
VARIANTS = [
    "lbp:levels=2,prefilter=median3",
    "ambp:max_window=9,centre=true,channels=3",
    "robust:colour=true",
]
every = pytest.mark.parametrize("spec", [*NAMES, *VARIANTS])


def picture(described, height, width, seed=9):
    if described.keeps_channels:
        return np.dstack([texture(height, width, seed + channel) for channel in range(3)])
    return texture(height, width, seed)


@cache
def ready(spec):
    described = descriptor(spec)
    if isinstance(described, Fitted):
        return described.fit([picture(described, 60, 60, seed) for seed in range(4)], [0, 0, 1, 1])
    return described


def is_exact(described):
    return described.exact_ties and described.name not in ("dlbp-ngf", "dns-lbp")


def holed(height, width):
    valid = np.ones((height, width), bool)
    valid[:7, :30] = valid[height // 3, width // 2] = valid[-40:, -50:] = False
    return valid


def tiled_counts(described, image, mask, side):
    """Cut as the pipeline does, with one more pass for each whole-image total."""
    halo, totals = described.tile_halo, {}
    while True:
        counts, parts = [], defaultdict(list)
        for top, left in product(range(0, image.shape[0], side), range(0, image.shape[1], side)):
            outer = Box(max(top - halo, 0), max(left - halo, 0), top + side + halo, left + side + halo)
            bottom, right = min(top + side, image.shape[0]), min(left + side, image.shape[1])
            core = Box(top - outer.top, left - outer.left, bottom - outer.top, right - outer.left)
            valid = None if mask is None else mask[outer.slices]
            try:
                counts.append(described.tile_counts(image[outer.slices], valid, core, totals))
            except TotalNeeded as needed:
                parts[needed.name, needed.combine].append(needed.part)
        if not parts:
            return described.merged(counts)
        assert len(parts) == 1
        assert not counts
        totals |= {name: combine.reduce(shares) for (name, combine), shares in parts.items()}


@every
@pytest.mark.parametrize("case", ["plain", "masked 16-bit", "signed"])
def test_tiles_add_up_to_the_whole_image(spec, case):
    described = ready(spec)
    image, mask = picture(described, 129, 150), None  # the last row of tiles is one pixel high
    if case == "masked 16-bit":
        image, mask = image.astype(np.uint16) * 251, holed(129, 150)
    elif case == "signed":
        image = image.astype(np.int16)
        image[:20, :20] -= 300
    counts = tiled_counts(described, image, mask, 64)
    if is_exact(described):
        np.testing.assert_array_equal(counts, described.counts(image, mask))
    else:
        np.testing.assert_allclose(described.features(counts), described.describe(image, mask), atol=2e-4)


def uneven(described, case):
    """An image whose tiles have other levels, noise and gaps than the whole, and its mask."""
    rng, image, mask = np.random.default_rng(0), picture(described, 129, 150), None
    chance = rng.random((129, 150))
    if case == "half nearly black":
        image[:, :70] //= 64
    elif case == "salted in part":
        image[:, 100:][chance[:, 100:] < 0.1], image[:, 100:][chance[:, 100:] > 0.9] = 0, 255
        image[:64, :64] //= 2
    elif case == "hot pixels in one tile":
        image = image.astype(np.uint16)
        image[3, 5], image[63, 63], image[30, 60] = 65535, 65535, 3000
    else:
        image = image.astype(np.float32)
        image[64:] = image[64:] / 50 + 1000
        image[:70, :70][chance[:70, :70] < 0.001] = np.nan
        mask = np.ones((129, 150), bool)
        mask[60:, 60:] = False
    return image, mask


@every
@pytest.mark.parametrize(
    "case", ["half nearly black", "salted in part", "hot pixels in one tile", "gaps and empty tiles"]
)
def test_the_tiles_of_an_uneven_image_add_up_to_the_whole(spec, case):
    described = ready(spec)
    image, mask = uneven(described, case)
    tiled = described.features(tiled_counts(described, image, mask, 64))
    np.testing.assert_allclose(
        tiled, described.describe(image, mask), atol=1e-7 if is_exact(described) else 2e-4
    )


@every
def test_an_all_true_mask_changes_nothing(spec):
    described = ready(spec)
    image = picture(described, 70, 75)
    features = described.describe(image)
    assert (features.dtype, features.shape) == (np.float32, (described.n_bins,))
    np.testing.assert_array_equal(described.describe(image, np.ones((70, 75), bool)), features)


@every
def test_the_values_of_invalid_pixels_never_matter(spec):
    described, valid = ready(spec), holed(129, 150)
    image = picture(described, 129, 150).astype(np.float32)
    expected = described.describe(image, valid)
    assert (expected != described.describe(image)).any()
    for junk, mask in [(1e30, valid), (np.nan, None), (-np.inf, None)]:
        image[~valid] = junk
        np.testing.assert_array_equal(described.describe(image, mask), expected)


@every
@pytest.mark.parametrize("step", [None, 2], ids=["no pixel", "no whole support"])
def test_nothing_valid_is_an_error(spec, step):
    described, mask = ready(spec), np.zeros((70, 75), bool)
    mask[::step, ::step] = step is not None and described.halo > 0  # a lone pixel can be a whole support
    with pytest.raises(ImageError, match="no valid pixel"):
        described.describe(picture(described, 70, 75), mask)


@every
def test_the_smallest_image_works_and_a_smaller_one_is_explained(spec):
    described = ready(spec)
    side = described.min_size
    for image in (picture(described, side, side), 0 * picture(described, side, side + 1)):
        assert np.isfinite(described.describe(image)).all()
    with pytest.raises(ImageError, match=f"smaller than the {side}x{side} support|has shape"):
        described.describe(picture(described, side + 5, side - 1))


@every
def test_the_spec_names_the_same_descriptor_and_each_bin_has_its_own_label(spec):
    described = ready(spec)
    assert descriptor(described.spec) == descriptor(spec)
    assert described == pickle.loads(pickle.dumps(described))
    assert len(set(described.bin_labels())) == described.n_bins


def fingerprint(name):
    """The features of a fixed image, folded into eight sums with irregular signs."""
    features = ready(name).describe(texture(96, 100, seed=5)).astype(float)
    weights = texture(8, features.size).astype(int) % 7 - 3
    return {
        "revision": ready(name).revision,
        "bins": features.size,
        "sums": (weights @ features).round(6).tolist(),
    }


@pytest.mark.parametrize("name", NAMES)
def test_features_change_only_with_the_revision(name):
    """Stores reuse features of the same revision. After raising it, run this module with `python -m`."""
    found, golden = fingerprint(name), json.loads(GOLDEN.read_text())[name]
    assert (found["revision"], found["bins"]) == (golden["revision"], golden["bins"])
    # Filters round differently on other processors, which moves a few of the pixels to another bin.
    tolerance = 1e-5 if is_exact(ready(name)) else 5e-3
    np.testing.assert_allclose(found["sums"], golden["sums"], rtol=0, atol=tolerance)


if __name__ == "__main__":
    lines = [f'  "{name}": {json.dumps(fingerprint(name))}' for name in NAMES]
    GOLDEN.write_text("{\n" + ",\n".join(lines) + "\n}\n")
