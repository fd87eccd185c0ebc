"""Small pictures of regions, for models and pages."""

from collections.abc import Sequence

from texpipe.datasets.files import Files
from texpipe.pipeline.failures import Failure
from texpipe.pipeline.regions import Region, glimpses
from texpipe.report.pictures import small_jpeg


def thumbnails(files: Files, regions: Sequence[Region]) -> list[bytes]:
    """Empty for a region that cannot be read."""
    return [
        b"" if isinstance(image, Failure) else small_jpeg(image.pixels, image.valid)
        for image in glimpses(files, regions, colour=True)
    ]
