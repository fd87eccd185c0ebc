import csv
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.report import made_up
from texpipe.errors import TexpipeError
from texpipe.report.curves import parameter_curves
from texpipe.report.folder import fill_folder
from texpipe.report.mistakes import MAX_CLASSES, confusion_matrix, misclassified
from texpipe.report.pictures import png_uri, thumbnail
from texpipe.report.summary import rows_of
from texpipe.report.tables import Table, as_latex, as_markdown, write_csv
from texpipe.report.write import write_report
from texpipe.text import visible


def test_tables_and_figures_lie_beside_the_page(tmp_path):
    results = made_up.results(["lbp", "mbp"], ["a", "b\x00<", "c"], noise=[("blur", 1)])
    assert write_report(results, tmp_path, picture=made_up.picture) == tmp_path / "report.html"
    with (tmp_path / "summary.csv").open() as file:
        assert [float(row["accuracy"]) for row in csv.DictReader(file)] == results.summary[
            "accuracy"
        ].to_pylist()
    best = f"{max(results.summary['accuracy'].to_pylist()):.2f}"
    assert best in (tmp_path / "tables.md").read_text()
    assert best in (tmp_path / "tables.tex").read_text()
    assert (tmp_path / "predictions.parquet").exists()
    drawings = {path.name.split("-")[0]: ElementTree.parse(path) for path in tmp_path.glob("*.svg")}
    assert drawings.keys() == {"ranking", "noise", "confusion"}
    assert len(list(tmp_path.glob("*.pdf"))) == 2


def writing(**files):
    return lambda folder: [(folder / name).write_text(text) for name, text in files.items()]


def contents(folder):
    return {path.name: path.read_text() for path in folder.glob("[!.]*") if path.is_file()}


def test_a_report_replaces_the_last_one_and_leaves_other_files(tmp_path):
    (tmp_path / "notes").write_text("mine")
    fill_folder(tmp_path, writing(page="old", stale="old"))
    assert fill_folder(tmp_path, writing(page="new")) == tmp_path
    assert contents(tmp_path) == {"notes": "mine", "page": "new"}


@pytest.mark.parametrize("edited", [False, True])
def test_a_users_file_of_the_same_name_is_never_overwritten(tmp_path, edited):
    if edited:
        fill_folder(tmp_path, writing(page="old"))
    (tmp_path / "page").write_text("mine")
    used = fill_folder(tmp_path, writing(page="new"))
    assert (contents(tmp_path), used.parent, contents(used)) == ({"page": "mine"}, tmp_path, {"page": "new"})


def test_a_file_in_place_of_the_folder_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(TexpipeError, match="cannot write the report"):
        fill_folder(tmp_path / "file", writing(page=""))


@given(st.text("ab_*`[]()<>|\\&#;!~$\n", min_size=1))
def test_a_markdown_cell_shows_exactly_its_text(text):
    tokens = MarkdownIt("js-default").parse(as_markdown(Table("t", ["h", "h"], [[text, "1"]])))
    *_, cell, last = [token.children for token in tokens if token.type == "inline"]
    assert [(part.type, part.content) for part in cell + last] == [("text", visible(text)), ("text", "1")]


def test_latex_commands_in_a_name_are_disarmed():
    latex = as_latex(Table("50%", ["h", "h"], [["[a]_\\input{x}&", "1 ± 2"]]))
    assert r"{[}a]\_\textbackslash{}input\{x\}\& & 1 $\pm$ 2 \\" in latex
    assert r"\caption{50\%}" in latex


def test_a_spreadsheet_finds_no_formula_in_a_csv_file(tmp_path):
    names = ["=1+1", " @x", "-2", 'a,"b"\nc', "007"]
    write_csv(pa.table({"label": pa.array(names).dictionary_encode(), "n": [-1] * 5}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        labels, numbers = zip(*list(csv.reader(file))[1:], strict=True)
    assert labels == ("'=1+1", "' @x", "'-2", r'a,"b"\nc', "007")
    assert set(numbers) == {"-1"}


def test_curves_join_only_results_that_differ_in_one_parameter():
    descriptors = ["ambp:levels=0,size=11", "ambp:levels=0,size=3", "ambp:levels=1,size=5", "lbp:size=7"]
    protocols = ["random:train=2,repeats=1", "random:train=4,repeats=1"]
    rows = rows_of(made_up.results(descriptors, list("abc"), protocols=protocols))
    size, train = parameter_curves(rows)
    assert (size.title, size.steps, len(size.lines)) == ("ambp: size", ["3", "11"], 2)
    assert {row["descriptor"] for line in size.lines.values() for row in line.values()} == set(
        descriptors[:2]
    )
    assert (train.title, train.steps, list(train.lines)) == ("random: train", ["2", "4"], descriptors)


def test_a_matrix_shows_each_cell_as_a_share_of_its_true_class():
    cells = {"outcome": [0] * 3, "label": list("aab"), "predicted": list("abb"), "count": [3, 1, 9]}
    matrix = confusion_matrix(pa.table(cells), 0)
    assert (matrix.cells, matrix.pairs) == ([(0, 0, 75), (0, 1, 25), (1, 1, 100)], [("a", "b", 25)])


def test_of_very_many_classes_the_confused_ones_are_drawn():
    names = [f"{number:04}" for number in range(5000)]
    cells = {"outcome": [0] * 5000, "label": names, "predicted": [*names[:-1], "4000"], "count": [1] * 5000}
    matrix = confusion_matrix(pa.table(cells), 0)
    assert (len(matrix.classes), matrix.n_classes, matrix.classes[-2:]) == (
        MAX_CLASSES,
        5000,
        ["4000", "4999"],
    )


def test_the_worst_mistakes_are_the_most_repeated():
    results = made_up.results(["lbp"], list("abcdef"), protocols=["random:train=2,repeats=20"])
    wrong = [row["id"] for row in results.predictions.to_pylist() if row["label"] != row["predicted"]]
    listed = misclassified(results.predictions, 0).to_pylist()
    assert {row["id"]: row["times"] for row in listed} == {name: wrong.count(name) for name in wrong}
    assert listed == sorted(listed, key=lambda row: (-row["times"], row["distance"]))


def test_deep_and_many_band_images_get_a_full_range_thumbnail():
    expected = png_uri(np.array([[0, 255, 0]], np.uint8))
    assert thumbnail(np.array([[100, 4000, 100]], np.uint16)) == expected
    assert thumbnail(np.dstack([np.array([[-1, 2, np.nan]])] * 5)) == expected
