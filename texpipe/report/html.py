"""Rendering a page. It holds no script, its images are inside it, and users' text is escaped."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import pyarrow as pa

from texpipe.report import summary
from texpipe.report.folder import fill_folder
from texpipe.report.tables import write_csv
from texpipe.report.write import PAGE
from texpipe.text import visible

_MAX_FAILURES = 200


def listed_failures(failures: pa.Table) -> dict[str, Any]:
    """What base.html needs, beside `provenance` and `caveats`."""
    return {"failures": failures.slice(0, _MAX_FAILURES).to_pylist(), "n_failures": len(failures)}


def write_single_page(
    folder: Path, template: str, about: dict[str, Any], failures: pa.Table, **values: Any
) -> Path:
    """A page with all the failures beside it. `about` is its provenance."""
    about = about | {"created": datetime.now(UTC).isoformat(timespec="seconds")}
    text = render(template, provenance=about, **listed_failures(failures), **values)

    def write(draft: Path) -> None:
        (draft / PAGE).write_text(text, encoding="utf-8")
        write_csv(failures, draft / "failures.csv")

    return fill_folder(folder, write) / PAGE


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("texpipe.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    environment.filters.update(milliseconds=summary.milliseconds, thousands="{:,}".format, details=_flattened)
    return environment


def _flattened(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flattened(item, f"{name} › {key}" if name else str(key))
    elif isinstance(value, list | tuple):
        if value:
            yield name, "; ".join(map(str, value))
    elif value is not None and name not in ("command", "findings"):
        yield name, str(value)
