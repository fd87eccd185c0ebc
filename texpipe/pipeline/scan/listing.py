"""Listing a dataset. It comes before the store is opened, so that a wrong path creates none."""

from dataclasses import dataclass, replace

from texpipe.datasets.manifest import Manifest, find_manifest
from texpipe.datasets.options import DatasetOptions
from texpipe.locations import absolute


@dataclass(frozen=True)
class ListedDataset:
    options: DatasetOptions  # with absolute locations
    manifest: Manifest


def list_dataset(options: DatasetOptions) -> ListedDataset:
    options = replace(
        options, location=absolute(options.location), masks=options.masks and absolute(options.masks)
    )
    return ListedDataset(options, find_manifest(options))
