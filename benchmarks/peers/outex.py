"""Outex with three-ring LBP, as one would script it: python outex.py SUITE"""

import sys
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from PIL import Image
from skimage.feature import local_binary_pattern
from sklearn.metrics.pairwise import additive_chi2_kernel


def describe(path):
    image = np.asarray(Image.open(path))
    parts = []
    for points, radius in (8, 1), (16, 2), (24, 3):
        codes = local_binary_pattern(image, points, radius, "uniform")[radius:-radius, radius:-radius]
        parts.append(np.bincount(codes.astype(np.uint8).ravel(), minlength=points + 2) / codes.size)
    return np.concatenate(parts)


def listed(path):
    words = path.read_text().split()[1:]
    return np.array([features[name] for name in words[::2]]), np.array(words[1::2])


suite = Path(sys.argv[1])
paths = sorted((suite / "images").iterdir())
features = dict(zip((p.name for p in paths), Parallel(2)(map(delayed(describe), paths)), strict=True))
for problem in "000", "001":
    (train, known), (test, labels) = (listed(suite / problem / f"{side}.txt") for side in ("train", "test"))
    print(problem, 100 * np.mean(known[additive_chi2_kernel(test, train).argmax(axis=1)] == labels))
