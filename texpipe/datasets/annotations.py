"""Telling masks from images. A mask is named or placed like one, and holds what masks hold.

Files that are named alike form a family, and a few of each are decoded. A plain dataset has no family.
"""

import posixpath
import re
from array import array
from collections import Counter, defaultdict
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.datasets import words
from texpipe.datasets.columns import Texts, held
from texpipe.datasets.flatness import are_flat
from texpipe.datasets.globs import matching
from texpipe.datasets.options import NONE, DatasetOptions
from texpipe.datasets.pairing import Owners
from texpipe.datasets.remarks import Remarks
from texpipe.spool import Spool

Annotations = dict[str, list[str]]  # the locators of each image's masks, by its id
Marks = tuple[tuple[int, str], ...]  # the words for masks in a path, each with its depth; -1 in the file name
Family = tuple[Marks, str]  # with the suffix, or with the tail if there is no word

_ANY = "|".join(sorted(words.MASK))
_CAPITALS = "|".join(sorted(form for word in words.MASK for form in (word.title(), word.upper())))
_MARKED = rf"(?:(?:^|[^A-Za-z])(?i:(?:{words.GLUED})?(?:{_ANY}))|[a-z](?:{_CAPITALS}))[^a-z]"
_TAIL = r"[-_. ][A-Za-z]+\.[A-Za-z]+$"  # as in `7_outline.png`
_SLICE = 16_384
_TAIL_SLICES, _MOST_TAILS = 4, 8


def without_masks(
    listed: Spool, options: DatasetOptions, remarks: Remarks, *, trusted: bool = False
) -> tuple[Spool, Annotations]:
    """The images that are no masks, and their masks. If masks are `trusted` to be there, names suffice."""
    if options.annotations == (NONE,):
        return listed, {}
    if options.annotations:
        rows = np.flatnonzero(matching(listed["id"], "annotations", options.annotations, remarks)).tolist()
    else:
        rows = _recognised(listed, options.location, remarks, trusted=trusted)
    if not rows:
        return listed, {}
    images = held(listed)
    masks, others = images.take(rows), images.take(np.delete(np.arange(len(images)), rows))
    ids, annotations = others["id"].to_pylist(), defaultdict(list)
    owners = Owners(ids)
    for mask, path in zip(masks["id"].to_pylist(), masks["path"].to_pylist(), strict=True):
        remarks.masks.append(mask)
        for row in owners.of(mask, loosely=True):
            annotations[ids[row]].append(path)
    return Spool([others]), annotations


def _families(ids: Texts) -> dict[Family, array[int]]:
    """The rows that have a word for masks in their path, a namesake in another format, or a common tail."""
    # Ids are sorted, so these are the folders that hold everything, whose names tell nothing apart.
    shared = posixpath.commonpath([posixpath.dirname(ids[end].as_py()) for end in (0, -1)])
    start = len(shared) + 1 if shared else 0
    in_folder = cache(lambda folder: tuple(m for d, n in enumerate(folder.split("/")) for m in _marks(d, n)))
    families: dict[Family, array[int]] = defaultdict(lambda: array("q"))
    tails = _tails(ids)
    marked = "|".join([_MARKED, *(f"{re.escape(tail)}$" for tail in tails)])
    for at in range(0, len(ids), _SLICE):
        before = min(at, 1)
        batch = ids.slice(at - before, before + _SLICE + 1).combine_chunks()
        inner = pc.utf8_slice_codeunits(batch, start) if start else batch
        suspect = pc.match_substring_regex(inner, marked).to_numpy(zero_copy_only=False)
        if not pc.all(pc.ends_with(batch, posixpath.splitext(batch[0].as_py())[1])).as_py():
            stems = pc.replace_substring_regex(batch, r"(?:\.[A-Za-z]\w{1,5}){1,2}$", "")
            twins = pc.equal(stems[1:], stems[:-1]).to_numpy(zero_copy_only=False)
            suspect = suspect | np.append(twins, False) | np.append(False, twins)
        rows = np.flatnonzero(suspect[before : before + _SLICE]) + before
        for row, path in zip(rows.tolist(), inner.take(rows).to_pylist(), strict=True):
            folder, _, name = path.rpartition("/")
            stem, suffix = posixpath.splitext(name)
            marks = in_folder(folder) + _marks(-1, stem)
            tail = None if marks else next(filter(name.endswith, tails), None)
            families[marks, tail or suffix.lower()].append(at - before + row)
    return families


def _tails(ids: Texts) -> list[str]:
    """What several files add to the name of another, in a few evenly spread slices of the ids."""
    found = Counter[str]()
    starts = range(0, len(ids), _SLICE)
    for at in starts[:: -(-len(starts) // _TAIL_SLICES)]:
        batch = ids.slice(at, _SLICE).combine_chunks()
        if tailed := batch.filter(pc.match_substring_regex(batch, _TAIL)):
            stems = pc.replace_substring_regex(batch, r"\.\w+$", "")
            added = tailed.filter(pc.is_in(pc.replace_substring_regex(tailed, _TAIL, ""), stems))
            found.update(pc.extract_regex(added, f"(?P<tail>{_TAIL})").field("tail").to_pylist())
    return [tail for tail, count in found.most_common(_MOST_TAILS) if count > 1]


def _marks(depth: int, name: str) -> Marks:
    return tuple((depth, word) for word in words.words_of(name) if word in words.MASK)


def _recognised(listed: Spool, location: str, remarks: Remarks, *, trusted: bool) -> list[int]:
    families = _families(listed["id"]) if len(listed) > 1 else {}
    flat = {
        family: None if trusted and family[0] else are_flat(location, listed["path"], rows)
        for family, rows in families.items()
    }
    # Files that cannot be decoded are judged by their names alone, which must then be clear.
    suspects = {f: np.asarray(rows) for f, rows in families.items() if flat[f] or (flat[f] is None and f[0])}
    if not 0 < sum(map(len, suspects.values())) < len(listed):
        return []
    images = held(listed)
    others = _Others(
        images.take(np.delete(np.arange(len(images)), np.concatenate([*suspects.values()]))), location
    )
    return sorted(
        row
        for family, rows in suspects.items()
        if others.are_masked_by(
            images["id"].take(rows).to_pylist(), family[0], remarks, flat=bool(flat[family])
        )
        for row in rows.tolist()
    )


class _Others:
    """The files that are surely images. They show whether suspects are their masks, or one more class."""

    def __init__(self, images: pa.Table, location: str) -> None:
        self._paths, self._location = images["path"], location
        ids = images["id"].to_pylist()
        self._owners, self._homes = Owners(ids), set(map(posixpath.dirname, ids))

    def are_masked_by(self, suspects: list[str], marks: Marks, remarks: Remarks, *, flat: bool) -> bool:
        partners = [row for path in suspects for row in self._owners.of(path, loosely=True)[:1]]
        folders = set(map(posixpath.dirname, suspects))
        like_class = self._could_be_classes(folders) and not any("truth" in word for _, word in marks)
        if 2 * len(partners) >= len(suspects):
            # Classes often number their files alike, so `label/1.png` may be no mask of `metal/1.png`.
            named = any(depth < 0 for depth, _ in marks) and not _is_named_after_folder(suspects[0])
            sure = bool(marks) and (named or not like_class)
            return sure or (flat and not are_flat(self._location, self._paths.take(partners)))
        if not (flat and marks) or are_flat(self._location, self._paths):
            return False
        if like_class:
            remarks.warnings.append(
                f"Files such as {suspects[0]} look like masks but belong to no one image, so they are "
                f"taken for images; if they are masks, give --annotations '{min(folders)}'."
            )
        return not like_class

    def _could_be_classes(self, folders: set[str]) -> bool:
        """Whether folders hold nothing else, and lie beside folders of images that are no wrappers."""
        homes = self._homes
        classes = (home for home in homes if home and not words.is_wrapper(posixpath.basename(home)))
        return not folders & homes and set(map(posixpath.dirname, folders)) <= set(
            map(posixpath.dirname, classes)
        )


def _is_named_after_folder(path: str) -> bool:
    """As in `label/label_1.png`."""
    folder, name = posixpath.split(path.lower())
    return name.startswith(posixpath.basename(folder))
