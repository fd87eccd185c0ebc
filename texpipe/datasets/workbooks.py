"""The sheets of Excel and OpenDocument workbooks, as rows of text."""

import datetime
import io
from collections.abc import Iterator

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from texpipe.errors import InputError, unknown
from texpipe.images import streams


def worksheets(location: str, chosen: str | None) -> Iterator[tuple[str, list[list[str]]]]:
    """The sheet of that name or number, or else every visible one. Rows start from the sheet's first."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(streams.read_bytes(location)))
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        wanted = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        if chosen is not None:
            wanted = [sheet.name for sheet in sheets if sheet.name.casefold() == chosen.casefold()]
            wanted = wanted or [sheet.name for n, sheet in enumerate(sheets, 1) if str(n) == chosen]
            if not wanted:
                raise InputError(f"{location}: {unknown('sheet', chosen, (sheet.name for sheet in sheets))}")
        for name in wanted:
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            yield name, [list(map(_text, row)) for row in rows]
    except CalamineError as error:
        raise InputError(
            f"{location} cannot be read as a workbook ({error}); save it again, or as CSV UTF-8"
        ) from None


def _text(cell: object) -> str:
    """A cell as a spreadsheet shows it. Every number is stored as a float, and 7 is not 7.0."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() else f"{cell:.15g}"
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    return str(cell)
