"""An experiment: everything that one evaluation needs, as plain data."""

from dataclasses import dataclass
from typing import Literal

from texpipe.datasets.options import DatasetOptions

DEFAULT_STORE = "texpipe-store"
DEFAULT_REPORTS = "texpipe-reports"


@dataclass(frozen=True, kw_only=True)
class Experiment:
    dataset: DatasetOptions
    descriptors: tuple[str, ...]  # specs as typed
    protocols: tuple[str, ...] = ()  # none: the dataset's lists, else its groups, else stratified random
    test_dataset: DatasetOptions | None = None  # train on `dataset`, test on this
    noise: tuple[str, ...] = ()
    noise_on: Literal["test", "both"] = "test"
    noise_repeats: int = 1
    noise_depth: int | None = None  # the bits that its levels are relative to; none: those the data uses
    seed: int = 0  # of the noise
    classifiers: tuple[str, ...] = ()  # none: knn
    fuse: bool = False  # also test all descriptors together
    augment: tuple[str, ...] = ()  # noise for further copies of the training images
    target: str | None = None  # a column of numbers to predict, in place of the label
    k: int = 1  # this and the metric are the defaults of knn
    metric: str | None = None  # none: each descriptor's own
    store: str = DEFAULT_STORE
    name: str | None = None
    synthetic: bool = False  # whether texpipe generated the images
