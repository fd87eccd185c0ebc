"""The keys of a dataset in the catalog."""

from pydantic import BaseModel, NonNegativeInt, PositiveInt

from texpipe.images.decoding import DEFAULT_MAX_PIXELS


class DatasetEntry(BaseModel):
    path: str
    pattern: str | None = None
    masks: str | None = None
    mask_values: str | None = None
    page: NonNegativeInt | None = None
    band: NonNegativeInt | None = None
    nodata: float | None = None
    patch: PositiveInt | None = None
    stride: PositiveInt | None = None
    max_pixels: PositiveInt = DEFAULT_MAX_PIXELS
