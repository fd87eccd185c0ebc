"""The page of a prediction: the least sure and the strangest images, beside their nearest training ones."""

from datetime import UTC, datetime
from pathlib import Path

from texpipe.datasets.files import Files
from texpipe.pipeline.predict.tally import Tally
from texpipe.pipeline.predict.training_images import thumbnails
from texpipe.report.folder import fill_folder
from texpipe.report.html import listed_failures, render
from texpipe.report.pictures import data_uri
from texpipe.report.tables import write_csv
from texpipe.report.write import PAGE
from texpipe.store.state import Json


def write_page(tally: Tally, folder: Path, command: str) -> Path:
    model, snapshot = tally.model, tally.scan.parted
    about = {
        "name": snapshot.name,
        "command": command,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "model": {"descriptors": [recipe.descriptor.spec for recipe in model.recipes]}
        | {
            "classifier": model.classifier.spec,
            "estimate": model.estimate,
            "trained by": model.provenance["command"],
        }
        | {"trained on": model.provenance["dataset"], "created": model.provenance["created"]},
    }
    text = render(
        "predictions.html",
        provenance=about,
        summary=tally.as_json(),
        lines=list(tally.lines()),
        reading=tally.scan.reading.lines(),
        kind=snapshot.options.unit,
        threshold=model.calibration.threshold,
        galleries={name: _gallery(tally, name) for name in tally.extremes},
        caveats=list(tally.caveats()),
        **listed_failures(tally.failures),
    )

    def write(draft: Path) -> None:
        (draft / PAGE).write_text(text, encoding="utf-8")
        write_csv(tally.failures, draft / "failures.csv")

    return fill_folder(folder, write) / PAGE


def _gallery(tally: Tally, name: str) -> list[Json]:
    table, training = tally.extremes[name], tally.model.training
    jpegs = thumbnails(Files(tally.scan.parted.options), table)
    return [
        row
        | {
            "nearest_label": training.labels[row["image"]],
            "pictures": [
                each and data_uri(each, "image/jpeg") for each in (jpeg, training.picture(row["image"]))
            ],
        }
        for row, jpeg in zip(table.to_pylist(), jpegs, strict=True)
    ]
