"""An audit's folder: the page with its thumbnails, and every case as a table."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from texpipe.evaluation.audit import Audit, Finding
from texpipe.report.folder import fill_folder
from texpipe.report.html import listed_failures, render
from texpipe.report.pictures import overview
from texpipe.report.tables import write_csv
from texpipe.report.write import PAGE

# The page stays small and quick to write; the files beside it hold everything.
_MAX_IMAGES = 32  # of one finding
_MAX_MEMBERS = 6  # of one case
_MAX_CLASSES = 200


def write_audit(audit: Audit, folder: Path) -> Path:
    """Returns the page."""
    thumbnail = cache(lambda row: overview(audit.picture(row)))
    page = render(
        "audit.html",
        audit=audit,
        sections=[(each, _gallery(audit, each, thumbnail)) for each in audit.findings],
        classes=sorted(audit.classes, key=lambda each: -each["images"])[:_MAX_CLASSES],
        provenance=audit.provenance,
        caveats=[],
        **listed_failures(audit.failures),
    )

    def write(draft: Path) -> None:
        (draft / PAGE).write_text(page, encoding="utf-8")
        (draft / "audit.json").write_text(json.dumps(audit.as_json()))
        write_csv(audit.cases(), draft / "findings.csv")
        write_csv(audit.failures, draft / "failures.csv")

    return fill_folder(folder, write) / PAGE


def _gallery(audit: Audit, finding: Finding, thumbnail: Callable[[int], str | None]) -> list[dict[str, Any]]:
    cases, room = [], _MAX_IMAGES
    for rows in () if finding.kind == "unreadable" else finding.cases:
        # One image of each label comes first, so that a long case still shows its conflict.
        images = [
            each | {"row": row} for each, row in zip(audit.images.take(rows).to_pylist(), rows, strict=True)
        ]
        firsts = {each["label"]: each["row"] for each in reversed(images)}
        shown = sorted(images, key=lambda each: each["row"] != firsts[each["label"]])[:_MAX_MEMBERS]
        if (room := room - len(shown)) < 0:
            break
        pictured = [each | {"picture": thumbnail(int(each["row"]))} for each in shown]
        cases.append({"images": pictured, "more": len(rows) - len(shown)})
    return cases
