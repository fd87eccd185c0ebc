"""Where an evaluation's tables and page go."""

import re
import time
from itertools import count
from pathlib import Path

import pyarrow as pa

from texpipe.catalog.experiment import DEFAULT_REPORTS
from texpipe.drafts import sweep
from texpipe.pipeline.evaluate.run import Evaluation
from texpipe.pipeline.monitor import Monitor
from texpipe.report.folder import DRAFT, fill_folder


def save(
    evaluation: Evaluation,
    folder: Path | None,
    monitor: Monitor,
    *,
    report: bool,
    published: pa.Table | None = None,
) -> Path:
    """Write the tables, and with `report` the page too. Returns the page, or else the folder."""
    results = evaluation.results
    target = folder or new_folder(Path(DEFAULT_REPORTS), results.provenance["name"])
    if not report:
        return fill_folder(target, results.save)
    from texpipe.report.write import write_report

    return monitor.stage(
        "write the report",
        lambda: write_report(results, target, picture=evaluation.picture, published=published),
    )


def new_folder(parent: Path, name: str) -> Path:
    """A folder for one run's results that no other run has."""
    sweep(f"*/{DRAFT}", parent)
    stem = re.sub(r"[^\w.-]+", "-", name)[:80] + time.strftime("-%Y%m%d-%H%M%S")
    for number in count(1):
        folder = parent / (stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder
