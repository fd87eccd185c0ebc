"""What an evaluation says of its own data is true of that data."""

import numpy as np
import pytest
from scipy import ndimage

from tests.corpora import save, texture, write_photos
from texpipe import DatasetOptions
from texpipe.pipeline.maintain.compact import compact
from texpipe.pipeline.monitor import Monitor
from texpipe.report.summary import caveats


def at_depth(folder, bits, *, hot=False):
    for kind, label in enumerate("ab"):
        for number in range(4):
            pixels = ndimage.gaussian_filter(texture(2 * kind, number), 0.7).astype(np.uint16) << bits - 8
            pixels >>= 3 * (number == 0)  # dark, and so no guide to the depth
            if hot:
                pixels[5, 7] = pixels[30, 9] = pixels[:, 20] = 65535
            save(folder / label / f"{number}.png", pixels)
    return folder


def noisy_distances(results):
    return np.median(results.predictions.filter(np.asarray(results.predictions["outcome"]) == 1)["distance"])


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_levels_of_noise_follow_the_depth_that_a_dataset_uses(evaluate, tmp_path, bits):
    noise = {"noise": ("gaussian:2",), "protocols": ("same-images",)}
    full, folder = evaluate(at_depth(tmp_path / "full", 16), **noise), at_depth(tmp_path / "part", bits)
    part = evaluate(folder, **noise)
    assert noisy_distances(part) == pytest.approx(noisy_distances(full), rel=0.4)
    assert any(f"a depth of {bits} bits" in caveat for caveat in caveats(part))
    assert noisy_distances(evaluate(folder, noise_depth=16, **noise)) > 2 * noisy_distances(part)
    hot = evaluate(at_depth(tmp_path / "hot", bits, hot=True), **noise)
    assert hot.provenance["noise_depth"] == {"hot": bits}


def test_each_of_two_datasets_has_its_own_depth(evaluate, tmp_path):
    other = DatasetOptions(location=str(at_depth(tmp_path / "b", 12)))
    results = evaluate(at_depth(tmp_path / "a", 16), test_dataset=other, noise=("gaussian:2",))
    assert results.provenance["noise_depth"] == {"a": 16, "b": 12}


def test_the_time_for_an_image_counts_only_the_datasets_own_rows(
    evaluate, extract, photos, disk, tmp_path, cluster
):
    before = evaluate(photos).summary["seconds_per_image"]
    extract(write_photos(tmp_path / "large", 12, size=256), disk)
    assert evaluate(photos).summary["seconds_per_image"] == before
    compact(disk, cluster, Monitor(), grace_hours=0)
    assert evaluate(photos).summary["seconds_per_image"] == before


def test_only_generated_images_are_called_synthetic(evaluate, tmp_path):
    leather = write_photos(tmp_path / "synthetic-leather")
    assert not any("synthetic" in caveat for caveat in caveats(evaluate(leather)))
    assert any("synthetic" in caveat for caveat in caveats(evaluate(leather, synthetic=True)))
