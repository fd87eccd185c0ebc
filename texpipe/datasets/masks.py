"""Masks that the user asks to have applied."""

import os

import pyarrow as pa
import pyarrow.compute as pc

from texpipe.datasets import locators, names
from texpipe.datasets.columns import with_column
from texpipe.datasets.listing import list_location
from texpipe.datasets.pairing import Owners
from texpipe.datasets.remarks import Remarks
from texpipe.errors import InputError
from texpipe.locations import is_remote

_CELLPOSE_SESSION = "_seg.npy"  # a pickle, which lies beside the label image


def list_masks(location: str, base: str) -> pa.Table:
    """The images at `location`, with paths that start from the dataset's `base` as the images' own do."""
    masks, home = list_location(location, Remarks()).images, locators.base_of(location)
    if not (is_remote(home) or is_remote(base) or f"{home}/".startswith(f"{base}/")):
        home, base = os.path.realpath(home), os.path.realpath(base)
    located = map(locators.unpack, masks["path"].to_pylist())
    paths = [locators.locator(f"{home}/{path}".removeprefix(f"{base}/"), member) for path, member in located]
    return with_column(masks, "path", paths)


def apart(table: pa.Table, others: pa.Table) -> pa.Table:
    """The rows whose file is not among `others`."""
    return table.filter(pc.invert(pc.is_in(table["path"], others["path"])))


def with_masks(images: pa.Table, masks: pa.Table, location: str, remarks: Remarks) -> pa.Table:
    """Give each image the mask that has its relative path, whatever the extension."""
    masks = apart(masks, images)  # no image is its own mask
    ids = masks["id"].to_pylist()
    if len(images) == len(masks) == 1 and locators.is_file(location):
        ids = images["id"].to_pylist()
    # The same path is the best match, then the same but for its extension, then a looser likeness.
    ways = [(way, {way(path): row for row, path in enumerate(ids)}) for way in (str, names.stem)]
    wanted = images["id"].to_pylist()
    matches = [next((rows[way(path)] for way, rows in ways if way(path) in rows), None) for path in wanted]
    if None in matches:
        _match_by_likeness(wanted, ids, matches, remarks)
    paths, stamps = masks["path"].to_pylist(), masks["stamp"].to_pylist()
    found, both = [], []
    for row, stamp in zip(matches, images["stamp"].to_pylist(), strict=True):
        # An image without a mask fails, naming the cause, since describing all of it would be wrong.
        found.append(locators.ABSENT if row is None else paths[row])
        both.append(None if row is None else joint_stamp(stamp, stamps[row]))
    if set(found) == {locators.ABSENT}:
        raise InputError(
            f"{location} holds no mask for any image; expected, for one, {images['id'][0]} in it"
        )
    return with_column(with_column(images, "mask", found), "stamp", both)


def joint_stamp(image: str | None, mask: str | None) -> str | None:
    return image and mask and f"{image}+{mask}"


def _match_by_likeness(
    images: list[str], masks: list[str], matches: list[int | None], remarks: Remarks
) -> None:
    owners, spare = Owners(images), []

    def rank(row: int) -> tuple[bool, int, int]:
        return masks[row].endswith(_CELLPOSE_SESSION), len(masks[row]), row

    for row in sorted(set(range(len(masks))).difference(matches), key=rank):
        for image in owners.of(masks[row], loosely=False):
            if matches[image] is None:
                matches[image] = row
            elif not masks[row].endswith(_CELLPOSE_SESSION):
                spare.append(masks[row])
    if spare:
        remarks.warnings.append(
            f"Only one mask of an image is applied, which leaves {len(spare):,}, such as {spare[0]}."
        )
