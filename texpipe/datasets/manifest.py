"""A dataset as a table of images, found without opening any of them."""

import os
from dataclasses import dataclass

import pyarrow as pa

from texpipe.datasets import locators, names
from texpipe.datasets.columns import PublishedSplit, in_standard_order, split_from_column
from texpipe.datasets.layouts import label_by_folders, label_by_pattern
from texpipe.datasets.listed import read_listed
from texpipe.datasets.listing import list_location
from texpipe.datasets.masks import apart, list_masks, with_masks, without_masks
from texpipe.datasets.options import DatasetOptions
from texpipe.datasets.outex import outex_problems, read_outex
from texpipe.datasets.reading import Reading
from texpipe.datasets.walk import Note
from texpipe.errors import InputError
from texpipe.locations import absolute, is_remote

__all__ = ["Manifest", "PublishedSplit", "find_manifest"]


@dataclass(frozen=True)
class Manifest:
    """`table` has a row for each image, sorted by id, or in the order of a manifest file.

    Its first columns are text, and all but `id` and `path` can be null: `id` (the relative path), `label`,
    `group`, `path` and `mask` (for `Files`), and `stamp`, which changes whenever the image or mask could
    have. Any further columns are attributes.
    """

    name: str
    table: pa.Table
    lists: tuple[PublishedSplit, ...]
    reading: Reading
    notes: tuple[str, ...] = ()  # what the user should know, such as what was left out


def find_manifest(options: DatasetOptions) -> Manifest:
    location, notes = absolute(options.location), list[str]()
    masks = None if options.masks is None else absolute(options.masks)
    for path in filter(None, (location, masks)):
        if not (is_remote(path) or os.path.exists(path)):
            raise InputError(f"{path}: no such folder or file")
    try:
        table, lists = _find(location, masks, notes.append)
    except FileNotFoundError:
        raise InputError(f"{location}: no such folder or file") from None
    except OSError as error:
        raise InputError(f"{error.filename or location} cannot be read: {error.strerror}") from None
    if options.pattern is not None:
        table = label_by_pattern(table, options.pattern)
    table = in_standard_order(table)
    _note_lookalike_labels(table, notes.append)
    name = os.path.basename(location)
    name = options.name or names.printable(names.stem(name) if locators.is_file(location) else name)
    classes = len(table["label"].unique().drop_null())
    reading = Reading(images=len(table), classes=classes, unlabelled=table["label"].null_count)
    return Manifest(name, table, lists or split_from_column(table), reading, tuple(notes))


def _note_lookalike_labels(table: pa.Table, note: Note) -> None:
    first: dict[str, str] = {}
    for label in table["label"].unique().drop_null().to_pylist():
        if (other := first.setdefault(label.casefold(), label)) != label:
            return note(f"the labels {other!r} and {label!r} differ only in case, and count as two classes")
    return None


def _find(location: str, masks: str | None, note: Note) -> tuple[pa.Table, tuple[PublishedSplit, ...]]:
    base = locators.base_of(location)
    regions = None if masks is None else list_masks(masks, base, note)
    lists: tuple[PublishedSplit, ...] = ()
    if locators.is_file(location) and location.lower().endswith(names.SHEETS):
        table = read_listed(location)
        if masks and table["mask"].null_count < len(table):
            raise InputError(f"{location} has a mask column; leave out either that or --masks")
    elif problems := outex_problems(location, listing := list_location(location, note)):
        table, lists = read_outex(base, listing, problems, note)
    elif not len(table := listing.images):
        raise InputError(
            f"{location} holds no images; expected PNG, JPEG, TIFF, BMP, WebP, GIF, PNM, Sun raster, .npy or "
            "Zarr files in a folder, a .zip or .tar archive, or a CSV, TSV or Parquet manifest"
        )
    else:
        # Where the masks' folder is the whole dataset, only their names can tell them from the images.
        if regions is not None and len(others := apart(table, regions)):
            table = others
        table = label_by_folders(without_masks(table, None if masks else note), listing.shards)
    return table if masks is None else with_masks(table, regions, masks), lists
