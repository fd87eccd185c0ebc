"""The accuracy of `robust` beside its rivals, and with each of its parts taken away.

Run `python -m benchmarks.robust` with TEXPIPE_CORPORA naming a folder that holds Outex_TC_00012, the
complete KTH-TIPS2-b and UIUC. It prints the tables of docs/robust.md. Name groups of tests, as in
`python -m benchmarks.robust kth generated`, to run only those.
"""

import hashlib
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from numpy.typing import DTypeLike
from scipy import ndimage
from sklearn.metrics.pairwise import euclidean_distances

from benchmarks.timing import corpus
from texpipe import ImageError, descriptor, nearest, read_image
from texpipe.descriptors.filters.repair import Repair
from texpipe.noise import parse
from texpipe.pixels import Pixels, to_grey

RIVALS = ("letrist", "bif", "jslqp")
NOISES = ("salt-pepper:0.5,0.7", "random-impulse:0.2", "gaussian:5", "blur:1")
FAULTS = {"0.02% at 65,535": (0.0002, 65535, np.uint16), "1% NaN": (0.01, np.nan, np.float32)}
Split = tuple[Pixels, Pixels]  # the rows of the training and of the test images


class Trial(NamedTuple):
    name: str
    images: Sequence[Pixels]
    labels: Pixels
    splits: list[Split]
    trained: bool = False  # also scored by kernel ridge regression

    def accuracy(self, features: Pixels) -> float:
        scores = [
            np.mean(
                self.labels[train][nearest(features[test], features[train])[0][:, 0]] == self.labels[test]
            )
            for train, test in self.splits
        ]
        return 100 * float(np.mean(scores))

    def kernel_accuracy(self, features: Pixels) -> float:
        """With a fixed ridge, so that the figure is the descriptor's alone."""
        distances, classes = (
            euclidean_distances(np.sqrt(features, dtype=float), squared=True),
            np.unique(self.labels),
        )
        scores = []
        for train, test in self.splits:
            kernel = np.exp(-distances[:, train] / distances[np.ix_(train, train)].mean())
            weights = np.linalg.solve(
                kernel[train] + 0.001 * np.eye(len(train)), self.labels[train, None] == classes
            )
            scores.append(np.mean(classes[(kernel[test] @ weights).argmax(axis=1)] == self.labels[test]))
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
    for name, fault in FAULTS.items():
        faulty = [spoilt(images[i], *fault, rng) for i in splits[0][1]]
        yield Trial(f"TC12 000, {name}", images[: len(train)] + faulty, labels, splits)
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
    yield Trial("KTH-TIPS2-b, 3 training samples", colour, materials, left_out, trained=True)
    apart = [(np.flatnonzero(abs(scales - s) >= 3), np.flatnonzero(scales == s)) for s in np.unique(scales)]
    yield Trial("KTH pieces, scales 3 or more steps apart", grey, pieces, apart)
    yield Trial("KTH pieces, 5 training images", grey, pieces, drawn(pieces, 5))
    yield Trial("KTH pieces, 48x48 crops", [image[20:68, 20:68] for image in grey], pieces, drawn(pieces, 20))
    rng = np.random.default_rng(0)
    yield Trial("KTH pieces, random tone curves", [toned(i, rng) for i in grey], pieces, drawn(pieces, 20))


def uiuc_trials(root: Path) -> Iterator[Trial]:
    paths = sorted(root.glob("*/*.jpg"))
    labels = np.array([path.parent.name for path in paths])
    images = [read_image(path) for path in paths]
    yield Trial("UIUC, 20 training images", images, labels, drawn(labels, 20), trained=True)


def generated_trials() -> Iterator[Trial]:
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    plates = [defect(*DEFECTS[-1], rng) for _ in labels]
    specked = [
        spoilt(p, 0.007 * (i > 0), 255 * (i == 2), p.dtype, rng) for p, i in zip(plates, labels, strict=True)
    ]
    yield Trial("Plates: plain, dark or bright specks on 0.7%", specked, labels, drawn(labels, 20))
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


def spoilt(image: Pixels, share: float, value: float, dtype: DTypeLike, rng: np.random.Generator) -> Pixels:
    return np.where(rng.random(image.shape) < share, float(value), image).astype(dtype)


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


def described(spec: str, images: Sequence[Pixels]) -> Pixels | None:
    try:
        return np.asarray(descriptor(spec).describe_many(images))
    except ImageError:  # scattered NaN leave most descriptors no pixel with a whole support
        return None


def ablations(images: Sequence[Pixels], features: Pixels) -> dict[str, Pixels | None]:
    labels = descriptor("robust").bin_labels()
    with patch.object(Repair, "restored", property(lambda repair: repair._tile)):
        unrepaired = described("robust", images)
    shape = np.char.startswith(labels, "shape")
    merged = features[:, shape].reshape(-1, 2, 12, 2, 12, 2).sum(axis=(3, 5)).reshape(len(features), -1)
    blocks = ("shape", "column", "contrast", "specks")
    return {
        "no repair": unrepaired,
        "no k": np.hstack([merged, features[:, ~shape]]),
        **{f"no {block}": features[:, ~np.char.startswith(labels, block)] for block in blocks},
    }


def print_row(name: str, score: Callable[[Pixels], float], columns: Iterable[Pixels | None]) -> None:
    scores = ["fails" if features is None else f"{score(features):.2f}" for features in columns]
    print("|", " | ".join([name, *scores]), "|", flush=True)


def folder(name: str) -> Path:
    return corpus(name) or sys.exit(f"Set TEXPIPE_CORPORA to a folder that holds {name}.")


def main() -> None:
    groups: dict[str, Callable[[], Iterator[Trial]]] = {
        "outex": lambda: outex_trials(folder("Outex_TC_00012")),
        "kth": lambda: kth_trials(folder("KTH-TIPS2-b")),
        "uiuc": lambda: uiuc_trials(folder("UIUC")),
        "generated": generated_trials,
    }
    chosen = sys.argv[1:] or list(groups)
    if not set(chosen) <= set(groups):
        sys.exit(f"Expected some of {', '.join(groups)}, not {' '.join(chosen)}.")
    for number, trial in enumerate(trial for name in chosen for trial in groups[name]()):
        own = np.asarray(descriptor("robust").describe_many(trial.images))
        columns = {"robust": own, **{spec: described(spec, trial.images) for spec in RIVALS}}
        columns |= ablations(trial.images, own)
        if not number:
            print("|", " | ".join(["Test", *columns]), "|\n" + "|---" * (len(columns) + 1) + "|")
        print_row(trial.name, trial.accuracy, columns.values())
        if trial.trained:
            print_row("the same with kernel ridge", trial.kernel_accuracy, columns.values())
        if trial.images[0].ndim == 3:
            colour = [described("robust:colour=true", trial.images)]
            print_row("the same with colour=true", trial.accuracy, colour)
            print_row("the same with both", trial.kernel_accuracy, colour)


if __name__ == "__main__":
    main()
