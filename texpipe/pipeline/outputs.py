"""Files that a verb writes. Each appears only when complete, and replaces nothing of the user's unasked."""

import codecs
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from texpipe.drafts import draft_folder
from texpipe.errors import InputError
from texpipe.locations import check_writable

if TYPE_CHECKING:
    import pyarrow as pa


def check_output(target: Path, is_ours: Callable[[Path], bool], *, overwrite: bool) -> None:
    """Refuse, before any work, a file that cannot be written, or one in the way that is not ours."""
    if ":/" in str(target):
        raise InputError(f"{target}: expected a local path, not a URI")
    check_writable(target.parent)
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is a folder or a device; expected the name of a file")
    if target.exists() and not overwrite and not is_ours(target):
        raise InputError(
            f"{target} exists, and is not as texpipe wrote it; choose another name or add --overwrite"
        )


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `target` if the block ends well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with draft_folder(".texpipe-", target.parent) as scratch:
        yield (draft := scratch / target.name)
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(target)


def check_table(target: Path, is_ours: Callable[[list[str]], bool], *, overwrite: bool) -> None:
    """`is_ours` is given the headings of a table that is in the way."""
    if target.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{target}: expected a name that ends in .csv or .parquet")
    check_output(target, lambda path: is_ours(columns_in(path)), overwrite=overwrite)


@contextmanager
def table_writer(target: Path, schema: pa.Schema) -> Iterator[Callable[[pa.Table], None]]:
    """A function that appends rows to a CSV or Parquet file, whichever the name says."""
    import pyarrow.parquet as pq

    with replacing(target) as draft:
        if target.suffix.lower() == ".csv":
            with spreadsheet_writer(draft, schema) as write:
                yield write
        else:
            with pq.ParquetWriter(draft, schema, compression="zstd") as writer:
                yield writer.write_table


@contextmanager
def spreadsheet_writer(path: Path, schema: pa.Schema) -> Iterator[Callable[[pa.Table], None]]:
    """Excel reads UTF-8 only after a byte-order mark. A file of ASCII needs none, and gets none."""
    from texpipe.report.tables import csv_writer

    with csv_writer(path, schema) as write:
        yield write
    with path.open("rb") as plain:
        if not all(block.isascii() for block in iter(lambda: plain.read(1 << 20), b"")):
            plain.seek(0)
            path.unlink()
            with path.open("wb") as marked:
                marked.write(codecs.BOM_UTF8)
                shutil.copyfileobj(plain, marked)


def columns_in(path: Path) -> list[str]:
    """The headings of a table as `table_writer` wrote it. A spreadsheet saves them without the quotes."""
    import pyarrow.parquet as pq

    if path.suffix.lower() == ".csv":
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            first = file.readline(1 << 24)
        return first[1:-2].split('","') if first.startswith('"') and first.endswith('"\n') else []
    try:
        return list(pq.read_schema(path).names)
    except ValueError:
        return []
