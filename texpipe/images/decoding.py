"""The choices that decide which pixels a file gives."""

from dataclasses import dataclass
from typing import Any

from texpipe.errors import InputError
from texpipe.images import mask_values

REVISION = 2  # raised whenever the same file would give other pixels
DEFAULT_MAX_PIXELS = 100_000_000_000


@dataclass(frozen=True, kw_only=True)
class Decoding:
    page: int | None = None
    band: int | None = None
    nodata: float | None = None
    mask_values: str | None = None  # the values of a mask that mark valid pixels, as in 1,5..9
    max_pixels: int = DEFAULT_MAX_PIXELS

    def __post_init__(self) -> None:
        for key, least in (("page", 0), ("band", 0), ("max_pixels", 1)):
            check_at_least(key, getattr(self, key), least)
        if self.mask_values is not None:
            object.__setattr__(self, "mask_values", mask_values.parse(self.mask_values).text)

    def terms(self) -> dict[str, Any]:
        """The choices that can change a row, as JSON."""
        nodata = None if self.nodata is None else repr(float(self.nodata))
        terms = {"page": self.page, "band": self.band, "nodata": nodata}
        return terms if self.mask_values is None else terms | {"mask_values": self.mask_values}

    @classmethod
    def from_terms(cls, terms: dict[str, Any]) -> Decoding:
        nodata = None if terms["nodata"] is None else float(terms["nodata"])
        return cls(
            page=terms["page"], band=terms["band"], nodata=nodata, mask_values=terms.get("mask_values")
        )


def check_at_least(key: str, value: int | None, least: int) -> None:
    if value is not None and value < least:
        raise InputError(f"{key}={value}: expected a whole number, {least} or more")
