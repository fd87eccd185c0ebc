"""The keys of a dataset in the catalog."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, NonNegativeInt, PositiveInt

from texpipe.images.decoding import DEFAULT_MAX_PIXELS

Globs = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class DatasetEntry(BaseModel):
    path: str
    pattern: str | None = None
    label_from: str | None = None
    group_from: str | None = None
    split_from: str | None = None
    problem_from: str | None = None
    path_from: str | None = None
    mask_from: str | None = None
    sheet: str | None = None
    include: Globs | None = None
    exclude: Globs | None = None
    annotations: Globs | None = None
    masks: str | None = None
    mask_values: str | None = None
    regions: str | None = None
    page: NonNegativeInt | None = None
    band: NonNegativeInt | None = None
    nodata: float | None = None
    patch: PositiveInt | None = None
    stride: PositiveInt | None = None
    max_pixels: PositiveInt = DEFAULT_MAX_PIXELS
