"""The options that say how to read a dataset."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

from texpipe.cli.options import Group


@dataclass(frozen=True)
class ReadingOptions(Group):
    name: Annotated[str | None, Option(help="The dataset's name in the store.")] = None
    pattern: Annotated[
        str | None, Option(metavar="REGEX", help="Named groups take label, group and more from each path.")
    ] = None
    masks: Annotated[str | None, Option(metavar="DIR", help="Masks, laid out like the images.")] = None
    mask_values: Annotated[
        str | None, Option(metavar="VALUES", help="The values of a mask that mark the pixels to describe.")
    ] = None
    page: Annotated[int | None, Option(help="The page of multi-page files, from 0.")] = None
    band: Annotated[int | None, Option(help="The band of multi-band files, from 0.")] = None
    nodata: Annotated[float | None, Option(help="The value of pixels that do not count.")] = None
    patch: Annotated[int | None, Option(help="Describe square patches of this size.")] = None
    stride: Annotated[int | None, Option(help="The step between patches. Default: their size.")] = None
    max_pixels: Annotated[int | None, Option(help="Refuse images that claim more pixels.")] = None
