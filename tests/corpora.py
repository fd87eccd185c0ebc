"""Small generated datasets, and what their features should be."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

import texpipe
from texpipe.pipeline.twins.signing import holds_signatures
from texpipe.store.store import Store

CLASSES = ("bark", "cloth", "sand")


def texture(kind, seed, size=48):
    """Noise that is smoothed more for each kind."""
    values = np.random.default_rng([kind, seed]).normal(size=(size, size))
    for _ in range(2 * kind):
        values = (values + np.roll(values, 1, 0) + np.roll(values, 1, 1)) / 3
    return np.clip(128 + 40 * values / values.std(), 1, 254).astype(np.uint8)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def write_photos(folder, per_class=8, size=48, first=0):
    for kind, label in enumerate(CLASSES):
        for number in range(first, first + per_class):
            save(folder / label / f"{number}.png", texture(kind, number, size))
    return folder


def graded(folder, heading, given=29):
    """A manifest of 30 images with the size of their grain, which is `given` for the first few."""
    lines = [f"path,{heading}"]
    for number, sigma in enumerate(np.linspace(0.5, 2, 30)):
        values = gaussian_filter(np.random.default_rng(number).normal(size=(64, 64)), sigma)
        save(folder / f"{number}.png", np.clip(128 + 40 * values / values.std(), 0, 255).astype(np.uint8))
        lines.append(f"{number}.png,{f'{sigma:.3f}' * (number < given)}")
    (folder / "sizes.csv").write_text("\n".join(lines))
    return folder / "sizes.csv"


def assert_holds(store, folder, spec="lbp", *, like=None, without=(), dataset=None):
    """The store has exactly one row for each image, equal to what the descriptor gives in this process."""
    features = texpipe.open_store(store).features(spec, dataset)
    ids = sorted({path.relative_to(folder).as_posix() for path in folder.rglob("*.*")} - set(without))
    assert features.ids.tolist() == ids
    method = texpipe.descriptor(like or spec)
    expected = [method.describe(texpipe.read_image(folder / name)) for name in ids]
    np.testing.assert_array_equal(features.to_numpy(), expected)


def drop_signatures(location):
    store = Store.open(location)
    if signed := [each.folder for each in store.state.of_kind("segments") if holds_signatures(each)]:
        store.log.commit(remove=signed)
