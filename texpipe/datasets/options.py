"""How a user points at a dataset and says how to read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from texpipe.datasets.remarks import PARTS
from texpipe.errors import InputError
from texpipe.images.decoding import DEFAULT_MAX_PIXELS, Decoding, check_at_least
from texpipe.locations import absolute

MAX_PATCH = 1_000_000
NONE = "none"  # in place of a level, column or glob: the dataset has no such part

# The options that decide which images a dataset has, and what is known of each.
CHOICES = ("label_from", "group_from", "split_from", "problem_from", "path_from", "mask_from", "sheet")
GLOBS = ("include", "exclude", "annotations")


@dataclass(frozen=True, kw_only=True)
class DatasetOptions:
    location: str  # a folder, URI, archive, image or manifest file
    name: str | None = None  # its name in a store; by default the last part of the location
    pattern: str | None = None  # named groups give label, group and attributes from the relative path
    label_from: str | None = None  # a level of folders from 1, a column, or "none"
    group_from: str | None = None
    split_from: str | None = None
    problem_from: str | None = None
    path_from: str | None = None  # a column
    mask_from: str | None = None  # the column of masks to apply, or "none"
    sheet: str | None = None  # of a workbook, by name or from 1
    include: Sequence[str] | None = None
    exclude: Sequence[str] | None = None
    annotations: Sequence[str] | None = None  # globs of the files that are masks, or "none"
    masks: str | None = None  # a folder of masks that mirrors the images' relative paths
    mask_values: str | None = None
    regions: str | None = None  # label images, laid out like masks. Each labelled object gets a row
    page: int | None = None
    band: int | None = None
    nodata: float | None = None
    patch: int | None = None
    stride: int | None = None
    max_pixels: int = DEFAULT_MAX_PIXELS

    def __post_init__(self) -> None:
        # One form for each value, since options are compared with those that come back from JSON.
        for key in CHOICES + GLOBS:
            if (given := getattr(self, key)) is not None:
                texts = tuple(
                    _tidy(key, each) for each in ([given] if isinstance(given, str | int) else given)
                )
                object.__setattr__(self, key, (texts or None) if key in GLOBS else texts[0])
        self.decoding  # noqa: B018  (checks its own fields)
        for key in "patch", "stride":
            check_at_least(key, getattr(self, key), 1)
        if max(self.patch or 0, self.stride or 0) > MAX_PATCH:
            raise InputError(f"a patch or stride can be at most {MAX_PATCH:,} pixels")
        if self.stride is not None and self.patch is None:
            raise InputError(f"stride={self.stride} needs a patch size, as in --patch 128 --stride 64")
        if self.regions and (self.masks or self.patch):
            raise InputError(
                "--regions already says which pixels each row describes; leave out --masks and --patch"
            )

    @property
    def unit(self) -> Literal["images", "patches", "objects"]:
        """What the rows describe."""
        return "objects" if self.regions else "images" if self.patch is None else "patches"

    @property
    def companions(self) -> str | None:
        """Where each image's mask or label image is."""
        return self.masks or self.regions

    def falling_back_on(self, values: Mapping[str, Any]) -> DatasetOptions:
        """With those of `values` that it does not set itself."""
        return replace(self, **{key: value for key, value in values.items() if getattr(self, key) is None})

    def located(self) -> DatasetOptions:
        """With locations that mean the same in every process."""
        masks, regions = (place and absolute(place) for place in (self.masks, self.regions))
        return replace(self, location=absolute(self.location), masks=masks, regions=regions)

    @property
    def decoding(self) -> Decoding:
        return Decoding(**{field.name: getattr(self, field.name) for field in fields(Decoding)})

    @property
    def choices(self) -> dict[str, str]:
        """The level or column that the user gave for the label, group, split and problem."""
        return {part: choice for part in PARTS if (choice := getattr(self, f"{part}_from")) is not None}

    def arguments(self) -> list[str]:
        """The words of a command line that give these options, starting with the location."""
        words = [self.location]
        for field in fields(self)[1:]:
            if (value := getattr(self, field.name)) != field.default:
                for each in value if field.name in GLOBS else [value]:
                    words += [f"--{field.name.replace('_', '-')}", str(each)]
        return words


def _tidy(key: str, value: object) -> str:
    if not (text := str(value)).strip():
        raise InputError(f"--{key.replace('_', '-')} is empty; give it a value, or leave it out")
    return NONE if text.lower() == NONE and key not in ("include", "exclude") else text
