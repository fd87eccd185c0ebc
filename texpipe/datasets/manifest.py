"""A dataset as a table of images. Only files that could be masks are opened, and few of those."""

import os
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import pyarrow as pa

from texpipe.datasets import locators, names
from texpipe.datasets.annotations import Annotations, without_masks
from texpipe.datasets.columns import PublishedSplit, held, in_standard_order, published_splits
from texpipe.datasets.globs import selected
from texpipe.datasets.layouts import label_by_folders
from texpipe.datasets.listed import read_listed, with_label_images
from texpipe.datasets.listing import Listing, look_at, unpacked
from texpipe.datasets.masks import apart, list_masks, overlap, with_masks
from texpipe.datasets.members import Job, Listed, here
from texpipe.datasets.options import NONE, DatasetOptions
from texpipe.datasets.outex import LISTS, outex_problems, read_outex
from texpipe.datasets.overrides import with_overrides
from texpipe.datasets.reading import Reading
from texpipe.datasets.remarks import Remarks
from texpipe.datasets.tally import Tally
from texpipe.errors import InputError, NoImages
from texpipe.locations import is_remote
from texpipe.spool import RUN, Spool, regrouped
from texpipe.stalls import waiting

__all__ = ["Manifest", "PublishedSplit", "Runner", "find_manifest"]

Blocks = Callable[[], Iterator[pa.Table]]
Lists = tuple[PublishedSplit, ...]


@dataclass(frozen=True)
class Manifest:
    """`rows` has one for each image, sorted by id, or in the order of a manifest file.

    Its first columns are text, and all but `id` and `path` can be null: `id` (the relative path), `label`,
    `group`, `path` and `mask` (for `Files`), and `stamp`, which changes whenever the image or mask could
    have. Any further columns are attributes.
    """

    name: str
    rows: Spool
    reading: Reading
    masks_of: Annotations = field(default_factory=dict)  # those that were found with an image
    published: Lists = ()  # an Outex suite's

    @cached_property
    def table(self) -> pa.Table:
        return held(self.rows)

    @cached_property
    def lists(self) -> Lists:
        if self.published or self.reading.split is None:
            return self.published
        problems = self.reading.problem is not None
        return published_splits(
            self.rows.whole(["label", "split", *["problem"] * problems]), [], problems=problems
        )

    @property
    def annotations(self) -> pa.Array | None:
        return self.annotations_of(self.table)

    def annotations_of(self, rows: pa.Table) -> pa.Array | None:
        """For each image, the locators of its masks; None if the dataset has none."""
        masks = [self.masks_of.get(path, []) for path in rows["id"].to_pylist()] if self.masks_of else None
        return masks and pa.array(masks, pa.list_(pa.string()))


class Runner:
    """Where the steps of a listing are done: by default in this thread, with no time limit."""

    def step[R](self, work: Callable[[], R]) -> R:
        """`work` is safe to repeat."""
        return work()

    def spread(self, jobs: list[Job]) -> Iterator[tuple[Job, Listed]]:
        return here(jobs)


def find_manifest(options: DatasetOptions, runner: Runner | None = None) -> Manifest:
    options = options.located()
    runner = runner or Runner()
    try:
        found, remarks = runner.step(lambda: _look(options))
        listing = None if found is None else unpacked(found, remarks, runner.spread)
        return runner.step(lambda: _read(options, listing, deepcopy(remarks)))
    except FileNotFoundError:
        raise InputError(f"{options.location}: no such folder or file") from None
    except OSError as error:
        raise InputError(f"{error.filename or options.location} cannot be read: {error.strerror}") from None


def _look(options: DatasetOptions) -> tuple[Listing | list[Job] | None, Remarks]:
    """None stands for a manifest file."""
    location, remarks = options.location, Remarks()
    for path in filter(None, (location, options.companions)):
        with waiting(path):
            if not (is_remote(path) or os.path.exists(path)):
                raise InputError(f"{path}: no such folder or file")
    is_sheet = locators.is_file(location) and location.lower().endswith(names.SHEETS)
    _check_kind(options, is_sheet=is_sheet)
    return None if is_sheet else look_at(location, remarks), remarks


def _read(options: DatasetOptions, listing: Listing | None, remarks: Remarks) -> Manifest:
    location, (blocks, lists, annotations) = options.location, _find(options, listing, remarks)
    rows, tally, remarks = _overridden(blocks, options, remarks)
    if not (lists and remarks.sources.get("split") == LISTS and options.problem_from is None):
        lists = ()
        _check_splits(tally, options, remarks)
    name = os.path.basename(location)
    name = options.name or names.printable(names.stem(name) if locators.is_file(location) else name)
    reading = tally.reading(remarks, labels_wanted=options.choices.get("label") != NONE)
    return Manifest(name, rows, reading, annotations, lists)


def _find(
    options: DatasetOptions, listing: Listing | None, remarks: Remarks
) -> tuple[Blocks, Lists, Annotations]:
    location, masks = options.location, options.companions
    if listing is None and options.regions == location:
        sheet, found = read_listed(options, remarks)
        return lambda: regrouped(with_label_images(sheet, location), RUN), (), found
    base = locators.base_of(location)
    regions = None if masks is None else list_masks(masks, base)
    lists: Lists = ()
    annotations: Annotations = {}
    blocks: Blocks
    if listing is None:
        sheet, annotations = read_listed(options, remarks)
        if masks and "mask" in sheet.filled:
            advice = "; if it holds the label images, give the manifest itself as --regions" * bool(
                options.regions
            )
            raise InputError(
                f"{location} has a mask column; leave out that, or --masks and --regions{advice}"
            )
        blocks = partial(regrouped, sheet, RUN)
    elif problems := outex_problems(location, listing):
        table, lists = read_outex(base, listing, problems, options, remarks)
        blocks = [table].__iter__
    else:
        blocks, annotations = _from_folders(listing, regions, options, remarks)
    if masks is not None and regions is not None:
        blocks = with_masks(Spool(blocks()), regions, masks, remarks).__iter__
    return blocks, lists, annotations


def _check_kind(options: DatasetOptions, *, is_sheet: bool) -> None:
    if options.sheet is not None and not options.location.lower().endswith(names.WORKBOOKS):
        raise InputError(f"--sheet chooses a sheet of a workbook, and {options.location} is none")
    if not is_sheet and (options.path_from or options.mask_from):
        raise InputError(f"--path-from and --mask-from name columns, and {options.location} is no manifest")


def _from_folders(
    listing: Listing, regions: Spool | None, options: DatasetOptions, remarks: Remarks
) -> tuple[Blocks, Annotations]:
    for path in listing.lists:
        remarks.skip(path)
    if not len(rows := listing.rows):
        found = ", ".join(f"{count:,} {kind}" for kind, count in remarks.skipped.most_common(5))
        raise NoImages(
            f"{options.location} holds no images{f' (but {found})' if found else ''}; expected PNG, JPEG, "
            "TIFF, BMP, WebP, GIF, PNM, Sun raster, .npy or Zarr files in a folder, a .zip or .tar archive, "
            "or a CSV, TSV, Parquet or workbook manifest"
        )
    # Where the masks' folder is the whole dataset, the masks must still be told from the images.
    mixed = False
    if regions is not None and overlap(rows, regions):
        mixed = not len(others := apart(table := listing.images, held(regions)))
        if not mixed:
            remarks.masks += apart(table, others)["id"].to_pylist()
            rows = Spool([others])
    rows, annotations = without_masks(rows, options, remarks, trusted=mixed)
    if not len(rows):
        raise InputError(f"--annotations takes every file of {options.location} for a mask; narrow it")
    if options.include or options.exclude:
        kept = selected(rows["id"], options, remarks)
        rows = Spool(rows.slice(at, RUN).filter(kept[at : at + RUN]) for at in range(0, len(kept), RUN))
    levels = {part: int(choice) for part, choice in options.choices.items() if choice.isdecimal()}
    labelled = label_by_folders(rows, levels, remarks, shards=listing.shards)
    return lambda: map(labelled, regrouped(rows, RUN)), annotations


def _overridden(blocks: Blocks, options: DatasetOptions, found: Remarks) -> tuple[Spool, Tally, Remarks]:
    """The rows as the user's choices leave them. Each block starts from what was `found`."""
    rows, tally, remarks = Spool(), Tally(), found
    for block in blocks():
        remarks = replace(found, sources=dict(found.sources), doubts=dict(found.doubts))
        table = in_standard_order(with_overrides(block, options, remarks))
        if (
            len(rows) and table.column_names != tally.columns
        ):  # a column that was empty in places is set aside
            return _overridden(lambda: iter([pa.concat_tables(blocks())]), options, found)
        rows.add(table)
        tally.add(table, remarks)
    for part, choice in options.choices.items():
        if remarks.sources.get(part) == f"level {choice}" and not tally.firsts.get(part):
            raise InputError(
                f"--{part}-from {int(choice)}: no image has a folder at that level; "
                f"levels count from 1 in ids such as {rows['id'][0]}"
            )
    return rows, tally, remarks


def _check_splits(tally: Tally, options: DatasetOptions, remarks: Remarks) -> None:
    """Leave the split and problem among the sources only if they give lists."""
    sources = remarks.sources
    if sources.get("split") == LISTS:
        raise InputError("--problem-from does not apply to an Outex suite; use --protocol fixed:problem=000")
    if "split" in sources and published_splits(tally.kinds, remarks.warnings, problems="problem" in sources):
        return
    for part in "split", "problem":
        if options.choices.get(part, NONE) != NONE:
            raise InputError(
                f"--{part}-from {options.choices[part]} gives no split; expected labelled images "
                "under train, and under test or val"
            )
        sources.pop(part, None)
