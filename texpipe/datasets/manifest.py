"""A dataset as a table of images. Only files that could be masks are opened, and few of those."""

import os
from dataclasses import dataclass, replace

import pyarrow as pa

from texpipe.datasets import locators, names
from texpipe.datasets.annotations import Annotations, without_masks
from texpipe.datasets.columns import STANDARD, PublishedSplit, in_standard_order, published_splits
from texpipe.datasets.globs import selected
from texpipe.datasets.layouts import label_by_folders
from texpipe.datasets.listed import read_listed
from texpipe.datasets.listing import Listing, list_location
from texpipe.datasets.masks import apart, list_masks, with_masks
from texpipe.datasets.options import NONE, DatasetOptions
from texpipe.datasets.outex import LISTS, outex_problems, read_outex
from texpipe.datasets.overrides import with_overrides
from texpipe.datasets.reading import Reading
from texpipe.datasets.remarks import PARTS, Remarks
from texpipe.datasets.slips import label_slips
from texpipe.errors import InputError, NoImages
from texpipe.locations import absolute, is_remote
from texpipe.stalls import waiting

__all__ = ["Manifest", "PublishedSplit", "find_manifest"]

_EXAMPLES = 3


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
    annotations: pa.Array | None = None  # for each image, the locators of masks that were found with it


def find_manifest(options: DatasetOptions) -> Manifest:
    options = replace(
        options, location=absolute(options.location), masks=options.masks and absolute(options.masks)
    )
    location, remarks = options.location, Remarks()
    for path in filter(None, (location, options.masks)):
        with waiting(path):
            if not (is_remote(path) or os.path.exists(path)):
                raise InputError(f"{path}: no such folder or file")
    try:
        table, lists, annotations = _find(options, remarks)
    except FileNotFoundError:
        raise InputError(f"{location}: no such folder or file") from None
    except OSError as error:
        raise InputError(f"{error.filename or location} cannot be read: {error.strerror}") from None
    table = in_standard_order(with_overrides(table, options, remarks))
    if not (lists and remarks.sources.get("split") == LISTS and options.problem_from is None):
        lists = _splits(table, options, remarks)
    name = os.path.basename(location)
    name = options.name or names.printable(names.stem(name) if locators.is_file(location) else name)
    masks = [annotations.get(path, []) for path in table["id"].to_pylist()] if annotations else None
    return Manifest(
        name, table, lists, _reading(table, remarks), masks and pa.array(masks, pa.list_(pa.string()))
    )


def _find(
    options: DatasetOptions, remarks: Remarks
) -> tuple[pa.Table, tuple[PublishedSplit, ...], Annotations]:
    location, masks = options.location, options.masks
    base = locators.base_of(location)
    regions = None if masks is None else list_masks(masks, base)
    lists: tuple[PublishedSplit, ...] = ()
    annotations: Annotations = {}
    is_sheet = locators.is_file(location) and location.lower().endswith(names.SHEETS)
    _check_kind(options, is_sheet=is_sheet)
    if is_sheet:
        table, annotations = read_listed(options, remarks)
        if masks and table["mask"].null_count < len(table):
            raise InputError(f"{location} has a mask column; leave out either that or --masks")
    elif problems := outex_problems(location, listing := list_location(location, remarks)):
        table, lists = read_outex(base, listing, problems, options, remarks)
    else:
        table, annotations = _from_folders(listing, regions, options, remarks)
    return table if masks is None else with_masks(table, regions, masks, remarks), lists, annotations


def _check_kind(options: DatasetOptions, *, is_sheet: bool) -> None:
    if options.sheet is not None and not options.location.lower().endswith(names.WORKBOOKS):
        raise InputError(f"--sheet chooses a sheet of a workbook, and {options.location} is none")
    if not is_sheet and (options.path_from or options.mask_from):
        raise InputError(f"--path-from and --mask-from name columns, and {options.location} is no manifest")


def _from_folders(
    listing: Listing, regions: pa.Table | None, options: DatasetOptions, remarks: Remarks
) -> tuple[pa.Table, Annotations]:
    for path in listing.lists:
        remarks.skip(path)
    if not len(table := listing.images):
        found = ", ".join(f"{count:,} {kind}" for kind, count in remarks.skipped.most_common(5))
        raise NoImages(
            f"{options.location} holds no images{f' (but {found})' if found else ''}; expected PNG, JPEG, "
            "TIFF, BMP, WebP, GIF, PNM, Sun raster, .npy or Zarr files in a folder, a .zip or .tar archive, "
            "or a CSV, TSV, Parquet or workbook manifest"
        )
    # Where the masks' folder is the whole dataset, the masks must still be told from the images.
    mixed = regions is not None and not len(others := apart(table, regions))
    if regions is not None and not mixed:
        remarks.masks += apart(table, others)["id"].to_pylist()
        table = others
    table, annotations = without_masks(table, options, remarks, trusted=mixed)
    if not len(table):
        raise InputError(f"--annotations takes every file of {options.location} for a mask; narrow it")
    if options.include or options.exclude:
        table = table.filter(selected(table["id"], options, remarks))
    levels = {part: int(choice) for part, choice in options.choices.items() if choice.isdecimal()}
    return label_by_folders(table, levels, remarks, shards=listing.shards), annotations


def _splits(table: pa.Table, options: DatasetOptions, remarks: Remarks) -> tuple[PublishedSplit, ...]:
    sources = remarks.sources
    if sources.get("split") == LISTS:
        raise InputError("--problem-from does not apply to an Outex suite; use --protocol fixed:problem=000")
    lists = (
        published_splits(table, remarks.warnings, problems="problem" in sources) if "split" in sources else ()
    )
    for part in ("split", "problem") if not lists else ():
        if options.choices.get(part, NONE) != NONE:
            raise InputError(
                f"--{part}-from {options.choices[part]} gives no split; expected labelled images "
                "under train, and under test or val"
            )
        sources.pop(part, None)
    return lists


def _reading(table: pa.Table, remarks: Remarks) -> Reading:
    values = {
        part: table[part].unique().drop_null()
        for part in PARTS
        if part in remarks.sources and part in table.column_names
    }
    sources = {
        part: source for part, source in remarks.sources.items() if part not in values or len(values[part])
    }
    examples = {
        part: (*found[:_EXAMPLES].to_pylist(), *["…"] * (len(found) > _EXAMPLES))
        for part, found in values.items()
    }
    hints = []
    if "label" not in sources and remarks.sheet:
        hints.append(f"If {names.printable(remarks.sheet)} holds the labels, give that file as the dataset.")
    elif "label" not in sources and (
        others := [n for n in table.column_names if n not in (*STANDARD, *PARTS)]
    ):
        hints.append(
            f"No column was taken for the label; --label-from names one of {', '.join(others[:10])}."
        )
    return Reading(
        images=len(table),
        classes=len(values.get("label", ())),
        unlabelled=table["label"].null_count,
        label=sources.get("label"),
        group=sources.get("group"),
        split=sources.get("split"),
        problem=sources.get("problem"),
        examples=tuple((part, found) for part, found in examples.items() if found),
        masks=len(remarks.masks),
        mask_example=min(remarks.masks, default=None),
        skipped=tuple(sorted((+remarks.skipped).items(), key=lambda kind: (-kind[1], kind[0]))),
        warnings=(*remarks.warnings, *label_slips(table["label"]), *hints),
        doubts=tuple(doubt for found in remarks.doubts.values() for doubt in found),
    )
