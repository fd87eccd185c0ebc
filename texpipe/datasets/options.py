"""How a user points at a dataset and says how to read it."""

from dataclasses import dataclass, fields

from texpipe.errors import InputError
from texpipe.images.decoding import DEFAULT_MAX_PIXELS, Decoding, check_at_least

MAX_PATCH = 1_000_000


@dataclass(frozen=True, kw_only=True)
class DatasetOptions:
    location: str  # a folder, URI, archive, image or manifest file
    name: str | None = None  # its name in a store; by default the last part of the location
    pattern: str | None = None  # named groups give label, group and attributes from the relative path
    masks: str | None = None  # a folder of masks that mirrors the images' relative paths
    mask_values: str | None = None
    page: int | None = None
    band: int | None = None
    nodata: float | None = None
    patch: int | None = None
    stride: int | None = None
    max_pixels: int = DEFAULT_MAX_PIXELS

    def __post_init__(self) -> None:
        self.decoding  # noqa: B018  (checks its own fields)
        for key in "patch", "stride":
            check_at_least(key, getattr(self, key), 1)
        if max(self.patch or 0, self.stride or 0) > MAX_PATCH:
            raise InputError(f"a patch or stride can be at most {MAX_PATCH:,} pixels")
        if self.stride is not None and self.patch is None:
            raise InputError(f"stride={self.stride} needs a patch size, as in --patch 128 --stride 64")

    @property
    def decoding(self) -> Decoding:
        return Decoding(**{field.name: getattr(self, field.name) for field in fields(Decoding)})
