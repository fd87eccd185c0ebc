"""Masks that the user asks to have applied."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.datasets import locators, names
from texpipe.datasets.columns import check_text, with_column
from texpipe.datasets.listing import list_location
from texpipe.datasets.pairing import Owners, family_of
from texpipe.datasets.remarks import Remarks
from texpipe.errors import InputError
from texpipe.locations import is_remote
from texpipe.spool import RUN, Spool, regrouped, sorted_by

_CELLPOSE_SESSION = "_seg.npy"  # a pickle, which lies beside the label image
_DIGITS = 12  # of a row's number, as text that sorts


def list_masks(location: str, base: str) -> Spool:
    """The images at `location`, with paths that start from the dataset's `base` as the images' own do."""
    masks, home = list_location(location, Remarks()).rows, locators.base_of(location)
    if not (is_remote(home) or is_remote(base) or f"{home}/".startswith(f"{base}/")):
        home, base = os.path.realpath(home), os.path.realpath(base)

    def rebased(rows: pa.Table) -> pa.Table:
        located = map(locators.unpack, rows["path"].to_pylist())
        paths = [locators.locator(f"{home}/{path}".removeprefix(f"{base}/"), part) for path, part in located]
        return with_column(rows, "path", paths)

    return Spool(map(rebased, masks))


def overlap(images: Spool, masks: Spool) -> bool:
    """Whether any file is listed twice."""
    paths = (rows.select(["path"]) for rows in chain(images, masks))
    return bool(len(masks)) and len(sorted_by("path", paths)) < len(images) + len(masks)


def apart(table: pa.Table, others: pa.Table) -> pa.Table:
    """The rows whose file is not among `others`."""
    return table.filter(pc.invert(pc.is_in(table["path"], others["path"])))


def with_masks(images: Spool, masks: Spool, location: str, remarks: Remarks) -> Spool:
    """Give each image the mask that has its relative path, whatever the extension."""
    pairing = _Pairing(lone=len(images) == 1 and locators.is_file(location))
    paired = sorted_by("row", (pairing.pair(*both) for both in _families(images, masks)))
    if not pairing.found:
        raise InputError(
            f"{location} holds no mask for any image; expected, for one, {images['id'][0]} in it"
        )
    if pairing.loose and (spare := pairing.spare):
        remarks.warnings.append(
            f"Only one mask of an image is applied, which leaves {len(spare):,}, such as {min(spare)}."
        )
    return Spool(
        with_column(with_column(rows, "mask", own["mask"]), "stamp", own["stamp"])
        for rows, own in zip(regrouped(images, RUN), regrouped(paired, RUN), strict=True)
    )


def joint_stamp(image: str | None, mask: str | None) -> str | None:
    return image and mask and f"{image}+{mask}"


def _families(images: Spool, masks: Spool) -> Iterator[tuple[pa.Table, pa.Table]]:
    """The images and masks in lots, such that no mask could belong to an image of another lot."""
    files = Spool(chain(_numbered(images, mask=False), _numbered(masks, mask=True)))
    lots: Iterable[pa.Table] | None = None
    if len(files) > RUN and len(images) > 1:
        keyed = Spool(map(_keyed, files))
        if not any(rows["family"].null_count for rows in keyed):
            lots = _unparted(regrouped(sorted_by("key", keyed), RUN))
    for lot in lots or [files.whole()]:
        check_text(lot)
        lot = lot.sort_by("row")
        yield lot.filter(pc.invert(lot["is_mask"])), lot.filter(lot["is_mask"])


def _numbered(files: Spool, *, mask: bool) -> Iterator[pa.Table]:
    start = 0
    for rows in files:
        numbers = pc.ascii_lpad(pa.array(np.arange(start, start + len(rows))).cast(pa.string()), _DIGITS, "0")
        own = {name: rows[name] for name in ("id", "path", "stamp")}
        yield pa.table(own | {"row": numbers, "is_mask": np.full(len(rows), mask)})
        start += len(rows)


def _keyed(rows: pa.Table) -> pa.Table:
    named = zip(rows["id"].to_pylist(), rows["is_mask"].to_pylist(), strict=True)
    rows = with_column(rows, "family", [family_of(path, mask=mask) for path, mask in named])
    kind = rows["is_mask"].cast(pa.string())
    return rows.append_column("key", pc.binary_join_element_wise(rows["family"], kind, rows["row"], "\0"))


def _unparted(blocks: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Rows that are sorted by family, cut only between families."""
    waiting: list[pa.Table] = []
    for block in blocks:
        if cut := pc.index(block["family"], block["family"][-1]).as_py():
            yield pa.concat_tables([*waiting, block[:cut]])
            waiting = []
        waiting.append(block[cut:])
    yield pa.concat_tables(waiting)


@dataclass
class _Pairing:
    lone: bool  # whether one file was given for one image, which then has it whatever its name
    found: bool = False  # whether any image has a mask
    loose: bool = False  # whether any image lacks one of its own name
    spare: list[str] = field(default_factory=list)

    def pair(self, images: pa.Table, masks: pa.Table) -> pa.Table:
        """The `row`, `mask` and joint `stamp` of each image."""
        masks = apart(masks, images)  # no image is its own mask
        wanted = images["id"].to_pylist()
        ids = wanted if self.lone and len(masks) == 1 else masks["id"].to_pylist()
        # The same path is the best match, then the same but for its extension, then a looser likeness.
        ways = [(way, {way(path): row for row, path in enumerate(ids)}) for way in (str, names.stem)]
        matches = [next((rows[way(p)] for way, rows in ways if way(p) in rows), None) for p in wanted]
        self.loose |= None in matches
        self._match_by_likeness(wanted, ids, matches)
        self.found |= any(row is not None for row in matches)
        paths, stamps = masks["path"].to_pylist(), masks["stamp"].to_pylist()
        found, both = [], []
        for row, stamp in zip(matches, images["stamp"].to_pylist(), strict=True):
            # An image without a mask fails, naming the cause, since describing all of it would be wrong.
            found.append(locators.ABSENT if row is None else paths[row])
            both.append(None if row is None else joint_stamp(stamp, stamps[row]))
        return with_column(with_column(images.select(["row"]), "mask", found), "stamp", both)

    def _match_by_likeness(self, images: list[str], masks: list[str], matches: list[int | None]) -> None:
        def rank(row: int) -> tuple[bool, int, int]:
            return masks[row].endswith(_CELLPOSE_SESSION), len(masks[row]), row

        if not (free := sorted(set(range(len(masks))).difference(matches), key=rank)):
            return
        owners = Owners(images)
        for row in free:
            for image in owners.of(masks[row], loosely=False):
                if matches[image] is None:
                    matches[image] = row
                elif not masks[row].endswith(_CELLPOSE_SESSION):
                    self.spare.append(masks[row])
