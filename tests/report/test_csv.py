import csv

import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.report import made_up
from texpipe.report.tables import csv_writer, write_csv
from texpipe.report.write import write_report
from texpipe.text import visible


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_tables_follow_each_other_under_one_header_and_numbers_stay_numbers(tmp_path):
    first = pa.table({"=id": ["a", None, "-b"], "n": [-1, 2, None], "x": [-0.5, 1.5, 2.5]})
    with csv_writer(tmp_path / "t.csv", first.schema) as write:
        for table in first, first.slice(0, 0), pa.concat_tables([first.slice(2), first.slice(0, 1)]):
            write(table)
    a, b = ["a", "-1", "-0.5"], ["'-b", "", "2.5"]
    assert rows(tmp_path / "t.csv") == [["'=id", "n", "x"], a, ["", "2", "1.5"], b, b, a]


def test_a_file_without_rows_has_its_header(tmp_path):
    with csv_writer(tmp_path / "t.csv", pa.schema({"label": pa.dictionary(pa.int32(), pa.string())})):
        pass
    assert rows(tmp_path / "t.csv") == [["label"]]


@pytest.mark.parametrize("kind", [pa.string(), pa.string_view(), pa.dictionary(pa.int32(), pa.string())])
@given(st.lists(st.text(st.characters(codec="utf-8") | st.sampled_from("\x1b\t\r\n =+-@"))))
@example(["\x1b[31m", "\x9b", "\u202e", "\uffff", "\xa0=1", "é", "\x1b[31m"])
def test_a_cell_reads_as_on_the_terminal_and_never_as_a_formula(tmp_path_factory, kind, texts):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    write_csv(pa.table({"text": pa.array(texts, kind)}), path)
    expected = [["'" * text.lstrip().startswith(tuple("=+-@")) + text] for text in map(visible, texts)]
    assert rows(path)[1:] == expected


def test_no_text_file_of_a_report_holds_an_escape_character(tmp_path):
    write_report(made_up.results(["lbp"], ["a", "b\x1b[31m", "c"]), tmp_path, picture=made_up.picture)
    texts = {p.name: p.read_text() for p in tmp_path.iterdir() if p.suffix in (".csv", ".md", ".tex")}
    assert not [name for name, text in texts.items() if "\x1b" in text]
    assert r"b\x1b[31m" in texts["per_class.csv"]
