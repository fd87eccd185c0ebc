"""Telling masks from images, and pairing them."""

import os
import posixpath
import re

import pyarrow as pa
import pyarrow.compute as pc

from texpipe.datasets import locators, names
from texpipe.datasets.columns import with_column
from texpipe.datasets.listing import list_location
from texpipe.datasets.walk import Note
from texpipe.errors import InputError
from texpipe.images.suffixes import IMAGES
from texpipe.locations import is_remote

_FOLDER = r"(?:^|/)(?:masks?|ground_truth)/"
_SUFFIX = r"[_. -]mask$"
_LOOKS_LIKE_MASK = rf"(?i){_FOLDER}|{_SUFFIX[:-1]}[.][^/]*$"


def without_masks(images: pa.Table, note: Note | None) -> pa.Table:
    """Leave out `x_mask.png` beside `x.png`, and a `masks` folder that mirrors images.

    A class that is merely called `masks` mirrors nothing, and stays.
    """
    suspect = pc.match_substring_regex(images["id"], _LOOKS_LIKE_MASK)
    if not pc.any(suspect).as_py():
        return images
    plain = set(map(_key, images["id"].filter(pc.invert(suspect)).to_pylist()))
    suspects = {path: _mask_folder(path) for path in images["id"].filter(suspect).to_pylist()}
    mirrors = {path for path in suspects if _key(path) in plain}
    folders = {suspects[path] for path in mirrors} | {f for f in suspects.values() if f.endswith("truth/")}
    masks = [path for path, folder in suspects.items() if (folder in folders if folder else path in mirrors)]
    if not masks or len(masks) == len(images):
        return images
    if note:
        note(f"{len(masks)} masks, such as {masks[0]}, were left out; apply them with --masks")
    return images.filter(pc.invert(pc.is_in(images["id"], pa.array(masks))))


def list_masks(location: str, base: str, note: Note) -> pa.Table:
    """The images at `location`, with paths that start from the dataset's `base` as the images' own do."""
    masks, home = list_location(location, note).images, locators.base_of(location)
    if not (is_remote(home) or is_remote(base) or f"{home}/".startswith(f"{base}/")):
        home, base = os.path.realpath(home), os.path.realpath(base)
    located = map(locators.unpack, masks["path"].to_pylist())
    paths = [locators.locator(f"{home}/{path}".removeprefix(f"{base}/"), member) for path, member in located]
    return with_column(masks, "path", paths)


def apart(table: pa.Table, others: pa.Table) -> pa.Table:
    """The rows whose file is not among `others`."""
    return table.filter(pc.invert(pc.is_in(table["path"], others["path"])))


def with_masks(images: pa.Table, masks: pa.Table, location: str) -> pa.Table:
    """Give each image the mask that has its relative path, whatever the extension."""
    masks = apart(masks, images)  # no image is its own mask
    ids = masks["id"].to_pylist()
    if len(images) == len(masks) == 1 and locators.is_file(location):
        ids = images["id"].to_pylist()
    # The same path is the best match, then the same but for its extension, then a looser likeness.
    ways = [(way, {way(path): row for row, path in enumerate(ids)}) for way in (str, names.stem, _key)]
    paths, stamps = masks["path"].to_pylist(), masks["stamp"].to_pylist()
    found, both = [], []
    for path, stamp in zip(images["id"].to_pylist(), images["stamp"].to_pylist(), strict=True):
        row = next((rows[way(path)] for way, rows in ways if way(path) in rows), None)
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


def _mask_folder(path: str) -> str:
    match = re.search(_FOLDER, path, re.IGNORECASE)
    return path[: match.end()].lower() if match else ""


def _key(path: str) -> str:
    """What an image and its mask have in common."""
    folder, name = posixpath.split(names.stem(path).lower())
    parts = [part for part in folder.split("/") if part not in ("", "image", "images", "mask", "masks")]
    return "/".join([*parts, names.stem(name) if name.endswith(IMAGES) else re.sub(_SUFFIX, "", name)])
