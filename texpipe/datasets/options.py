"""How a user points at a dataset and says how to read it."""

from dataclasses import dataclass

from texpipe.errors import InputError

DEFAULT_MAX_PIXELS = 100_000_000_000
MAX_PATCH = 1_000_000


@dataclass(frozen=True, kw_only=True)
class DatasetOptions:
    location: str  # a folder, URI, archive, image or manifest file
    name: str | None = None  # its name in a store; by default the last part of the location
    pattern: str | None = None  # named groups give label, group and attributes from the relative path
    masks: str | None = None  # a folder of masks that mirrors the images' relative paths
    page: int | None = None
    band: int | None = None
    nodata: float | None = None
    patch: int | None = None
    stride: int | None = None
    max_pixels: int = DEFAULT_MAX_PIXELS

    def __post_init__(self) -> None:
        for key, least in (("page", 0), ("band", 0), ("patch", 1), ("stride", 1), ("max_pixels", 1)):
            if (value := getattr(self, key)) is not None and value < least:
                raise InputError(f"{key}={value}: expected a whole number, {least} or more")
        if max(self.patch or 0, self.stride or 0) > MAX_PATCH:
            raise InputError(f"a patch or stride can be at most {MAX_PATCH:,} pixels")
        if self.stride is not None and self.patch is None:
            raise InputError(f"stride={self.stride} needs a patch size, as in --patch 128 --stride 64")
