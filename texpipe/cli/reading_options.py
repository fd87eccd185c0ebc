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
    label_from: Annotated[
        str | None, Option(metavar="PLACE", help="The label's level of folders (from 1) or column, or none.")
    ] = None
    group_from: Annotated[str | None, Option(metavar="PLACE", help="The same for the group.")] = None
    split_from: Annotated[str | None, Option(metavar="PLACE", help="The same for the split.")] = None
    problem_from: Annotated[
        str | None, Option(metavar="PLACE", help="The same for categories with a split each.")
    ] = None
    path_from: Annotated[str | None, Option(metavar="COLUMN", help="A manifest's column of images.")] = None
    mask_from: Annotated[
        str | None, Option(metavar="COLUMN", help="A manifest's column of masks to apply, or none.")
    ] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None
    include: Annotated[list[str] | None, Option(metavar="GLOB", help="Read only these images; repeats.")] = (
        None
    )
    exclude: Annotated[list[str] | None, Option(metavar="GLOB", help="Leave these images out; repeats.")] = (
        None
    )
    annotations: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="The files that are masks and no images, or none; repeats."),
    ] = None
    masks: Annotated[str | None, Option(metavar="DIR", help="Masks, laid out like the images.")] = None
    mask_values: Annotated[
        str | None, Option(metavar="VALUES", help="The values of a mask that mark the pixels to describe.")
    ] = None
    regions: Annotated[
        str | None, Option(metavar="LABEL_IMAGE_OR_DIR", help="Label images: a row for each labelled object.")
    ] = None
    page: Annotated[int | None, Option(help="The page of multi-page files, from 0.")] = None
    band: Annotated[int | None, Option(help="The band of multi-band files, from 0.")] = None
    nodata: Annotated[float | None, Option(help="The value of pixels that do not count.")] = None
    patch: Annotated[int | None, Option(help="Describe square patches of this size.")] = None
    stride: Annotated[int | None, Option(help="The step between patches. Default: their size.")] = None
    max_pixels: Annotated[int | None, Option(help="Refuse images that claim more pixels.")] = None
