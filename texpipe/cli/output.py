"""What the verbs print: results on standard output, and everything else on standard error."""

import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import typer

from texpipe.text import visible

if TYPE_CHECKING:
    import pyarrow as pa


SOME_IMAGES_FAILED = 3
SHOWN_FAILURES = 10


def tell(message: str) -> None:
    with suppress(BrokenPipeError):  # the work goes on when nobody watches it
        print("\n".join(map(visible, message.split("\n"))), file=sys.stderr, flush=True)


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value), flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, left: int = 1) -> None:
    """The first `left` columns are text. Columns that are None throughout are left out."""
    from rich.cells import cell_len

    columns = []
    for number, (title, *values) in enumerate(zip(header, *rows, strict=True)):
        if any(value is not None for value in values):
            cells = [
                str(title),
                *("-" if v is None else f"{v:,}" if isinstance(v, int) else visible(str(v)) for v in values),
            ]
            width = max(map(cell_len, cells))
            gaps = (" " * (width - cell_len(cell)) for cell in cells)
            columns.append(
                [c + gap if number < left else gap + c for c, gap in zip(cells, gaps, strict=True)]
            )
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())


def size(n_bytes: int) -> str:
    from rich.filesize import decimal

    return decimal(n_bytes)


def exit_if_failed(failures: pa.Table, listed: str = "in failures.parquet") -> None:
    if not len(failures):
        return
    sys.stdout.flush()
    tell(f"{len(failures):,} could not be read or described:")
    shown = [
        (row["id"], *row["reason"].partition("\n")) for row in failures.slice(0, SHOWN_FAILURES).to_pylist()
    ]
    for name, reason, _, _ in shown:
        tell(visible(f"  {name}: {reason}"))
    if len(failures) > SHOWN_FAILURES:
        tell(f"  … and {len(failures) - SHOWN_FAILURES:,} more, listed {listed}")
    if traceback := next((rest for *_, rest in shown if rest), None):
        tell(traceback)
    raise typer.Exit(SOME_IMAGES_FAILED)
