"""The page of a prediction: the least sure and the strangest images, beside their nearest training ones."""

from pathlib import Path

from texpipe.datasets.files import Files
from texpipe.pipeline.predict.tally import Tally
from texpipe.pipeline.regions import regions_of
from texpipe.pipeline.thumbnails import thumbnails
from texpipe.report.html import write_single_page
from texpipe.report.pictures import jpeg_uri
from texpipe.store.state import Json


def write_page(tally: Tally, folder: Path, command: str) -> Path:
    model, snapshot = tally.model, tally.scan.parted
    trained = {key: model.provenance[key] for key in ("dataset", "command", "created")} | {
        "descriptors": [recipe.descriptor.spec for recipe in model.recipes],
        "classifier": model.classifier.spec,
        "estimate": model.estimate,
    }
    return write_single_page(
        folder,
        "predictions.html",
        {"name": snapshot.name, "command": command, "model": trained},
        tally.failures,
        summary=tally.as_json(),
        lines=list(tally.lines()),
        reading=tally.scan.reading.lines(),
        kind=snapshot.options.unit,
        threshold=model.calibration.threshold,
        galleries={name: _gallery(tally, name) for name in tally.extremes},
        caveats=list(tally.caveats()),
    )


def _gallery(tally: Tally, name: str) -> list[Json]:
    table, training = tally.extremes[name], tally.model.training
    rows: list[Json] = table.to_pylist()
    for row, jpeg in zip(rows, thumbnails(Files(tally.scan.parted.options), regions_of(table)), strict=True):
        row["nearest_label"] = training.labels[row["image"]]
        row["pictures"] = jpeg_uri(jpeg), jpeg_uri(training.picture(row["image"]))
    return rows
