"""Rows of features with known structure."""

import numpy as np

from texpipe.evaluation.samples import Samples
from texpipe.models.examples import Examples
from texpipe.models.interface import InMemory


def histograms(labels, seed=0, spread=0.6, bins=20):
    """Each class scatters about a histogram of its own."""
    centres = np.random.default_rng(99).normal(size=(max(labels) + 1, bins))
    rows = np.exp(centres[labels] + spread * np.random.default_rng(seed).normal(size=(len(labels), bins)))
    return (rows / rows.sum(axis=1, keepdims=True)).astype(np.float32)


def examples(labels, groups=None, twins=None, values=None):
    labels, own = np.asarray(labels), np.arange(len(labels))
    classes = tuple(map(str, range(labels.max() + 1)))
    return Examples.of(Samples(labels, classes, groups, (), own, own if twins is None else twins, (), values))


def table(*features, are_histograms=True):
    return InMemory(features, [are_histograms] * len(features))
