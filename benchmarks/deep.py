"""The figures of docs/deep.md: `python -m benchmarks.deep accuracy speed core agreement`, or any of those.

TEXPIPE_CORPORA names a folder that holds the complete KTH-TIPS2-b and UIUC. A GPU is used if there is one;
hide it with CUDA_VISIBLE_DEVICES= to time the processor.
"""

import argparse
import os
import time
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

import texpipe
from benchmarks.generated import crops
from benchmarks.processes import PEERS, TEXPIPE, fresh
from benchmarks.timing import corpus
from texpipe.descriptors.deep.pooled import Deep

PROTOCOLS = {"KTH-TIPS2-b": "groups:train=3", "UIUC": "random:train=20"}


def accuracy(model: str, _images: int, cores: int) -> None:
    for name, protocol in PROTOCOLS.items():
        if folder := corpus(name):
            chosen = "-d", f"deep:model={model}", "-d", "robust", "--fuse", "--classifier", "kernel"
            run = fresh(
                *TEXPIPE, "evaluate", folder, *chosen, "--protocol", protocol, "--workers", cores, "--json"
            )
            for row in run.json["results"]:
                print(f"{name}, {protocol}, {row['descriptor']}: {row['accuracy']:.2f}")


def speed(model: str, images: int, cores: int) -> None:
    """Whole processes, in turns, from an empty store."""
    folder, ours, bare = crops(images, 200), [], []
    for _ in range(2):
        ours.append(
            fresh(*TEXPIPE, "extract", folder, "-d", f"deep:model={model}", "--workers", cores).seconds
        )
        bare.append(fresh(PEERS / "bare_timm.py", folder, for_timm(model), cores).seconds)
    print(
        f"{model}, {images:,} PNG files of 200x200, {cores} cores: {min(ours):.1f} s, "
        f"bare loop {min(bare):.1f} s, {min(bare) / min(ours):.0%} of its rate"
    )


def core(model: str, images: int, _cores: int) -> None:
    """CPU time from files to rows on one thread, in turns of 16 images. A busy machine changes it little."""
    import torch

    from benchmarks.peers import bare_timm

    torch.set_num_threads(1)
    method, network = texpipe.descriptor(f"deep:model={model}"), bare_timm.load(for_timm(model))
    sides = (
        lambda paths: method.describe_many(texpipe.read_image(path, colour=True) for path in paths),
        lambda paths: bare_timm.run(network, paths),
    )
    seconds, paths = [], sorted(crops(images, 200).rglob("*.png"))
    for batch in (paths[:16], *batched(paths, 16, strict=False)):  # the first warms up
        for side in sides:
            start = time.process_time()
            side(batch)
            seconds.append(time.process_time() - start)
    ours, bare = (1e3 * sum(seconds[first::2]) / images for first in (2, 3))
    print(f"{model}: {ours:.0f} ms an image, bare loop {bare:.0f} ms, {bare / ours:.0%} of its rate")


def agreement(model: str, images: int, cores: int) -> None:
    """Rows as they are computed here, beside rows computed with no GPU."""
    found = []
    for hidden in ({}, {"CUDA_VISIBLE_DEVICES": ""}):
        with TemporaryDirectory() as store, patch.dict(os.environ, hidden):
            texpipe.extract(crops(images, 200), f"deep:model={model}", store=store, workers=cores)
            found.append(texpipe.open_store(store).features(f"deep:model={model}").to_numpy())
    errors = np.linalg.norm(found[0] - found[1], axis=1) / np.linalg.norm(found[1], axis=1)
    print(f"{model}: rows differ by at most {errors.max():.1e} of their length")


def for_timm(model: str) -> str:
    return f"local-dir:{model}" if Path(model).is_dir() else model


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, speed, core, agreement)}
    parser = argparse.ArgumentParser("python -m benchmarks.deep", description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--model", default=Deep.model)
    parser.add_argument("--images", type=int, default=1000, help="for all but accuracy")
    parser.add_argument("--cores", type=int, default=2)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.model, arguments.images, arguments.cores)


if __name__ == "__main__":
    main()
