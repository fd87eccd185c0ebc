"""How many altered copies are found, how many twins each corpus has, and what finding them costs.

TEXPIPE_CORPORA=corpora python -m benchmarks.twins
"""

import time
from collections.abc import Sequence
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image

from benchmarks.timing import corpus
from texpipe import DatasetOptions, descriptor, read_image
from texpipe.datasets.manifest import find_manifest
from texpipe.descriptors.signature import as_rows, from_rows
from texpipe.evaluation import twins
from texpipe.images.picture import Decoded
from texpipe.pipeline.twins.signing import signature_of
from texpipe.pixels import Pixels

CORPORA = ["UIUC", "dagm", "aitex", "magnetic-tile", "KTH-TIPS2-b", "Outex_TC_00012"]
SHAPES = [(16, 16), (24, 24), (32, 32), (48, 48), (64, 64), (256, 256), (20, 600), (4200, 4200)]


def _jpeg(pixels: Pixels, quality: int) -> Pixels:
    return imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(np.ascontiguousarray(pixels), quality))


def _exposed(pixels: Pixels, gain: float) -> Pixels:
    return np.clip(np.rint(np.float32(gain) * pixels), 0, 255).astype(np.uint8)


# Each takes a scene two pixels larger than the original, which is its top left.
ALTERED = {
    "16 bits": lambda scene: scene[:-2, :-2] * np.uint16(257),
    "JPEG 90": lambda scene: _jpeg(scene[:-2, :-2], 90),
    "JPEG 60": lambda scene: _jpeg(scene[:-2, :-2], 60),
    "x0.4": lambda scene: _exposed(scene[:-2, :-2], 0.4),
    "x1.6, clipped": lambda scene: _exposed(scene[:-2, :-2], 1.6),
    "Shifted by 2": lambda scene: scene[2:, 2:],
    "Shifted, x0.75, JPEG 75": lambda scene: _jpeg(_exposed(scene[2:, 1:-1], 0.75), 75),
}


def sets_of(images: Sequence[Pixels]) -> np.ndarray:
    rows = as_rows([signature_of(Decoded(image, None)) for image in images])
    signed = from_rows(len(rows), [(np.arange(len(rows)), rows)])
    return twins.twin_sets([twins.links(*signed, twins.KEYS)], len(rows))


def altered_copies(folder: Path) -> None:
    images = [read_image(path) for path in sorted(folder.glob("*/*.jpg"))[::10]]
    print("| Size |", " | ".join(ALTERED), "|")
    for height, width in SHAPES:
        scenes = [image[: height + 2, : width + 2] for image in images]
        if height > len(images[0]):
            scenes = [
                np.array(Image.fromarray(each).resize((width + 2, height + 2))) for each in images[::20]
            ]
        originals = [scene[:-2, :-2] for scene in scenes]
        found = (sets_of([*originals, *map(alter, scenes)]).reshape(2, -1) for alter in ALTERED.values())
        print(f"| {height}x{width} |", " | ".join(f"{100 * np.mean(a == b):.0f}" for a, b in found), "|")


def in_corpus(folder: Path) -> None:
    """The cost is a share of decoding and describing, which is less than any evaluation does."""
    paths = find_manifest(DatasetOptions(location=str(folder))).table["path"].to_pylist()
    sample, robust = paths[:: len(paths) // 100], descriptor("robust")
    images = [read_image(folder / path) for path in paths]
    robust.describe(images[0])  # compiles
    sets_of(images[:2])
    start = time.process_time()
    sets = sets_of(images)
    middle = time.process_time()
    for path in sample:
        robust.describe(read_image(folder / path))
    share = (middle - start) / len(paths) / ((time.process_time() - middle) / len(sample))
    with_twin, scenes = (np.bincount(sets)[sets] > 1).sum(), len(np.unique(sets))
    print(f"| {folder.name} | {len(sets):,} | {with_twin:,} | {scenes:,} | {share:.1%} |", flush=True)


if __name__ == "__main__":
    if uiuc := corpus("UIUC"):
        altered_copies(uiuc)
    print("\n| Corpus | Images | With a twin | Scenes | Cost |")
    for folder in filter(None, map(corpus, CORPORA)):
        in_corpus(folder)
