"""The accuracy of `robust` beside its rivals, and with each of its parts taken away.

Run `python -m benchmarks.robust` with TEXPIPE_CORPORA naming a folder that holds Outex_TC_00012 and the
complete KTH-TIPS2-b. It prints the tables of docs/robust.md.
"""

import hashlib
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy import ndimage

from benchmarks.timing import corpus
from texpipe import descriptor, nearest, read_image
from texpipe.noise import parse
from texpipe.pixels import Pixels, to_grey

RIVALS = ("robust", "letrist", "bif", "jslqp")
NOISES = ("salt-pepper:0.5,0.7", "random-impulse:0.2", "gaussian:5", "blur:1")
Split = tuple[Pixels, Pixels]  # the rows of the training and of the test images


class Trial(NamedTuple):
    name: str
    images: Sequence[Pixels]
    labels: Pixels
    splits: list[Split]

    def accuracy(self, features: Pixels) -> float:
        scores = [
            np.mean(
                self.labels[train][nearest(features[test], features[train])[0][:, 0]] == self.labels[test]
            )
            for train, test in self.splits
        ]
        return 100 * float(np.mean(scores))


def outex_trials(root: Path) -> Iterator[Trial]:
    for problem in ("001", "000"):
        train, test = (
            np.loadtxt(root / problem / f"{side}.txt", str, skiprows=1) for side in ("train", "test")
        )
        names, labels = np.concatenate([train, test]).T
        paths = [root / "images" / name for name in names]
        images = [read_image(path) for path in paths]
        splits = [(np.arange(len(train)), np.arange(len(train), len(paths)))]
        yield Trial(f"TC12 {problem}", images, labels, splits)
    contents = [hashlib.sha256(path.read_bytes()).digest()[:16] for path in paths]
    for noise in (noise for spec in NOISES for noise in parse(spec)):
        noisy = [noise.apply(images[i], content=contents[i], seed=0) for i in splits[0][1]]
        yield Trial(f"TC12 000, {noise.spec}", images[: len(train)] + noisy, labels, splits)
    rng = np.random.default_rng(0)
    chosen = splits[0][1][3::7]
    warped = [zoomed_and_tilted(images[i], rng) for i in chosen]
    yield Trial("TC12 000, zoomed and tilted", warped, labels[chosen], drawn(labels[chosen], 5))


def kth_trials(root: Path) -> Iterator[Trial]:
    paths = sorted(root.glob("*/*/*.png"))
    colour = [read_image(path, colour=True) for path in paths]
    grey = [to_grey(image) for image in colour]
    materials, samples = np.array([path.parts[-3:-1] for path in paths]).T
    pieces = np.char.add(materials, samples)
    scales = np.array([int(re.findall(r"scale_(\d+)", path.name)[0]) for path in paths])
    left_out = [(np.flatnonzero(samples != s), np.flatnonzero(samples == s)) for s in np.unique(samples)]
    yield Trial("KTH-TIPS2-b, 3 training samples", colour, materials, left_out)
    apart = [(np.flatnonzero(abs(scales - s) >= 3), np.flatnonzero(scales == s)) for s in np.unique(scales)]
    yield Trial("KTH pieces, scales 3 or more steps apart", grey, pieces, apart)
    yield Trial("KTH pieces, 5 training images", grey, pieces, drawn(pieces, 5))
    yield Trial("KTH pieces, 48x48 crops", [image[20:68, 20:68] for image in grey], pieces, drawn(pieces, 20))
    rng = np.random.default_rng(0)
    yield Trial("KTH pieces, random tone curves", [toned(i, rng) for i in grey], pieces, drawn(pieces, 20))


def defect_trials() -> Iterator[Trial]:
    rng, labels = np.random.default_rng(0), np.arange(1200) % len(DEFECTS)
    yield Trial("Synthetic defects", [defect(*DEFECTS[i], rng) for i in labels], labels, drawn(labels, 20))


def drawn(labels: Pixels, per_class: int) -> list[Split]:
    rng, rows = np.random.default_rng(0), np.arange(len(labels))
    trains = [
        np.concatenate([rng.choice(rows[labels == label], per_class, False) for label in np.unique(labels)])
        for _ in range(10)
    ]
    return [(train, np.setdiff1d(rows, train)) for train in trains]


def as_bytes(values: Pixels) -> Pixels:
    return np.asarray(values.clip(0, 255).round(), np.uint8)


def zoomed_and_tilted(image: Pixels, rng: np.random.Generator) -> Pixels:
    """Enlarged 1 to 3 times, and foreshortened by up to 50 degrees in any direction."""
    zoom, tilt, angle = 3 ** rng.random(), np.radians(rng.uniform(0, 50)), rng.uniform(0, np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix = turn @ np.diag([1, 1 / np.cos(tilt)]) @ turn.T / zoom
    shape = [int(side * zoom) for side in image.shape]
    offset = (np.array(image.shape) - matrix @ shape) / 2
    warped = ndimage.affine_transform(image.astype(float), matrix, offset, shape, mode="reflect")
    return as_bytes(warped + rng.normal(size=shape))


def toned(image: Pixels, rng: np.random.Generator) -> Pixels:
    """Gamma from 0.7 to 1.4, contrast from 0.6 to 1.6 and an offset of up to 30 levels, clipped."""
    values = 255 * (image / 255) ** 2 ** rng.uniform(-0.5, 0.5)
    mean = values.mean()
    return as_bytes((values - mean) * 2 ** rng.uniform(-0.7, 0.7) + mean + rng.uniform(-30, 30))


# Number of marks, their length and width in pixels, and their brightness relative to the plate.
DEFECTS = [
    (2, 40, 0.7, 1.5),
    (4, 12, 2, -0.3),
    (60, 1, 1, -0.25),
    (3, 9, 7, 1.2),
    (20, 3, 2, -0.2),
    (0, 1, 1, 0),
]


def defect(count: int, length: float, width: float, depth: float, rng: np.random.Generator) -> Pixels:
    """A 96x96 brushed plate in uneven light. Bright scratches and patches saturate."""
    y, x = np.mgrid[:96, :96]
    grain = ndimage.gaussian_filter(rng.normal(size=y.shape), (rng.uniform(0.7, 2), 0.7))
    plate = 1 + rng.uniform(0.02, 0.06) * grain / grain.std() + rng.normal(0, 0.002) * (x - 48)
    for _ in range(round(count * 2 ** rng.uniform(-1, 1))):
        offset = ((x + 1j * y) - complex(*rng.uniform(0, 96, 2))) * np.exp(1j * rng.uniform(0, np.pi))
        offset *= 2 ** rng.uniform(-0.5, 0.5)
        plate *= 1 + depth * np.exp(-((offset.real / length) ** 2 + (offset.imag / width) ** 2))
    return as_bytes(rng.uniform(70, 200) * plate + rng.normal(0, 2, y.shape))


def ablations(images: Sequence[Pixels], features: Pixels) -> dict[str, Callable[[], Pixels]]:
    robust = descriptor("robust")
    labels = np.array(robust.bin_labels())

    def without(block: str) -> Pixels:
        return features[:, ~np.char.startswith(labels, block)]

    def replaced(name: str, stand_in: object) -> Pixels:
        with patch(f"texpipe.descriptors.filters.{name}", stand_in):
            return np.asarray(robust.describe_many(images))

    return {
        "no repair": partial(replaced, "repair.repaired", lambda tile: tile),
        "no k": partial(replaced, "robust.alignment_bits", lambda jet: jet.gradient < 0),
        **{f"no {block}": partial(without, block) for block in ("shape", "column", "contrast")},
    }


def main() -> None:
    outex, kth = corpus("Outex_TC_00012"), corpus("KTH-TIPS2-b")
    if outex is None or kth is None:
        sys.exit("Set TEXPIPE_CORPORA to a folder that holds Outex_TC_00012 and KTH-TIPS2-b.")
    header: list[str] = []
    for trials in (outex_trials(outex), kth_trials(kth), defect_trials()):
        for trial in trials:
            features = {spec: descriptor(spec).describe_many(trial.images) for spec in RIVALS}
            features |= {name: made() for name, made in ablations(trial.images, features["robust"]).items()}
            if not header:
                header = ["Test", *features]
                print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
            scores = [f"{trial.accuracy(values):.2f}" for values in features.values()]
            print("|", " | ".join([trial.name, *scores]), "|", flush=True)
            if trial.images[0].ndim == 3:
                colour = trial.accuracy(descriptor("robust:colour=true").describe_many(trial.images))
                print(f"| the same with colour=true | {colour:.2f} |" + " |" * (len(scores) - 1))


if __name__ == "__main__":
    main()
