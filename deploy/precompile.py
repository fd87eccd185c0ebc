"""Compile the kernels of every descriptor's default settings, and of every metric, into numba's cache."""

import numpy as np

import texpipe
from texpipe.descriptors.fitted import Fitted
from texpipe.descriptors.registry import names
from texpipe.evaluation.neighbours import METRICS

rng = np.random.default_rng(0)
for name in names():
    if name == "deep":  # an extra, whose first use downloads its weights
        continue
    for dtype in (np.uint8, np.uint16, np.float32):
        image = rng.uniform(0, 256, (128, 128)).astype(dtype)
        method = texpipe.descriptor(name)
        if isinstance(method, Fitted):
            method = method.fit([image, image.T], ["a", "b"])
        method.describe(image)
    print(name, flush=True)

features = rng.random((600, 64), np.float32)
for metric in METRICS:
    texpipe.nearest(features, features, metric=metric)
