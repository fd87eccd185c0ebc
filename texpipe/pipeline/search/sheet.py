"""A contact sheet: each of the first queries beside its nearest neighbours."""

from pathlib import Path

import pyarrow as pa

from texpipe.datasets.files import Files
from texpipe.pipeline.regions import Region, regions_of
from texpipe.pipeline.search.queries import Found
from texpipe.pipeline.search.run import Searcher
from texpipe.pipeline.thumbnails import thumbnails
from texpipe.report.html import write_single_page
from texpipe.report.pictures import jpeg_uri

_NEIGHBOURS = 8


def write_sheet(found: Found, searcher: Searcher, folder: Path, command: str) -> Path:
    features, rows = searcher.features, []
    stored = Files(features.located.snapshot.options)
    for image, neighbours, regions in found.shown:
        [own] = thumbnails(found.files, [Region(image["path"], image["mask"], None, None, 0, 0, 0)])
        pictures = map(jpeg_uri, thumbnails(stored, regions_of(regions[:_NEIGHBOURS])))
        rows.append(
            (image, jpeg_uri(own), list(zip(neighbours[:_NEIGHBOURS].to_pylist(), pictures, strict=True)))
        )
    about = {
        "name": features.dataset,
        "command": command,
        "spec": features.recipe["spec"],
        "metric": searcher.metric,
    }
    failures = pa.Table.from_pylist(found.failures, pa.schema({"id": pa.string(), "reason": pa.string()}))
    return write_single_page(
        folder, "neighbours.html", about, failures, caveats=[], rows=rows, queries=found.queries
    )
