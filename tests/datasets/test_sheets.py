import unicodedata

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.datasets.samples import assert_holds, assert_same, encoded, manifest, put, read_all, tree
from texpipe import InputError

CLEAN = "path,label,Site\nb/é 2.png,007,north\na/1.png,NA,\n"


@pytest.fixture
def images(tmp_path):
    return tree(tmp_path, "b/é 2.png", "a/1.png")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("path,label", " Path , LABEL").replace(",007", ", 007 "),
        "Defects, line 2,,\n,,\n" + CLEAN.replace("north\n", "north\n,,\n\n") + ",,\n",
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("NA,", "NA"),
        CLEAN.replace("north\n", "north\npath,label,Site\n"),
        '"path","label","Site"\n"b/é 2.png","007","north"\n"a/1.png","NA",""',
        CLEAN.replace("a/", ".\\a\\").replace("b/", "b\\"),
        CLEAN.replace("a/1.png", "A/1.PNG"),
        unicodedata.normalize("NFD", CLEAN),
    ],
    ids=range(15),
)
def test_a_manifest_is_read_as_spreadsheets_and_people_save_it(tmp_path, images, text):
    found = manifest(put(tmp_path / "labels.csv", text))
    assert found.name == "labels"
    assert found.table.drop_columns(["path", "stamp", "mask", "group"]).to_pydict() == {
        "id": ["b/é 2.png", "a/1.png"],
        "label": ["007", "NA"],
        "Site": ["north", None],
    }
    assert_holds(tmp_path / "labels.csv", images)


def test_labels_that_look_the_same_are_one_class_and_a_difference_in_case_is_noted(tmp_path, images):
    found = manifest(put(tmp_path / "m.csv", "path,label\na/1.png,très\xa0fin\nb/é 2.png,tre\u0300s  fin\n"))
    assert (found.table["label"].to_pylist(), found.reading.warnings) == (["très fin"] * 2, ())
    found = manifest(put(tmp_path / "m.csv", "path,label\na/1.png,Dent\nb/é 2.png,dent\n"))
    assert found.reading.warnings == (
        "The labels 'Dent' and 'dent' differ only in case, and count as two classes.",
    )


def test_parquet_labels_become_text_and_other_columns_keep_their_type(tmp_path, images):
    pq.write_table(
        pa.table({"PATH": list(images), "label": [7, 8], "id": [1.5, 2.5]}), tmp_path / "m.parquet"
    )
    table = manifest(tmp_path / "m.parquet").table
    assert (table["label"].to_pylist(), table["id_column"].to_pylist()) == (["7", "8"], [1.5, 2.5])
    assert_holds(tmp_path / "m.parquet", images)


def test_split_group_and_mask_columns_are_used(tmp_path, images):
    region = images["a/1.png"] > 99
    put(tmp_path / "m.png", encoded(region))
    sheet = put(
        tmp_path / "m.tsv", "path\tgroup\tsplit\tmask\nb/é 2.png\t1\tTest\t\na/1.png\t01\ttrain\tm.png"
    )
    found, read = manifest(sheet), read_all(sheet)
    assert found.table["group"].to_pylist() == ["1", "01"]
    assert [(s.train.tolist(), s.test.tolist()) for s in found.lists] == [([1], [0])]
    assert read["b/é 2.png"][1] is None
    assert_same(read["a/1.png"][1], region)


def test_paths_may_leave_the_manifests_folder(tmp_path, images):
    sheet = put(tmp_path / "lists/m.csv", f"path\n../a/1.png\n{tmp_path}/b/é 2.png\n")
    assert_holds(sheet, {"../a/1.png": images["a/1.png"], f"{tmp_path}/b/é 2.png": images["b/é 2.png"]})


def test_every_fault_is_reported_with_its_line(tmp_path, images):
    text = (
        'Title\npath,label,split,mask\na/1.png,"two\nlines",train\n\ngone.png,x,test\n./a/1.png,x,test\n'
        "b/é 2.png,,tset,lost.png\n,x,test\n"
    )
    with pytest.raises(InputError) as raised:
        manifest(put(tmp_path / "m.csv", text))
    assert str(raised.value).split("\n  ")[1:] == [
        "line 6: there is no file gone.png",
        "line 7: ./a/1.png is a duplicate of line 3",
        "line 8: there is no mask lost.png",
        "line 8: the label is empty; fill it in, or go without labels by giving --label-from none",
        "line 8: the split is tset; expected train, test or val",
        "line 9: the path is empty",
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.csv", "Bild,label\na/1.png,x\n", "no column called path .*'Bild,label'.*--path-from"),
        ("m.csv", "", "no column called path"),
        ("m.csv", "path,label\n", "lists no image"),
        ("m.csv", "path,label,Label\na/1.png,x,y\n", "two columns called label"),
        ("m.csv", "path,label\na/1.png,dent, deep\n", "line 2: 3 cells under 2 headings"),
        ("m.csv", 'path,label\na/1.png,"dent\nb/2.png,x\n', "line 2: .*quote that is not closed"),
        ("m.csv", "path,label\na/1.png,é\n".encode("cp1252"), "line 2: the text is not UTF-8"),
        ("m.xlsx", b"PK", "cannot be read as a workbook"),
        ("m.parquet", "path\n", "not a Parquet manifest"),
    ],
)
def test_a_file_that_cannot_be_understood_names_the_cause(tmp_path, images, name, content, message):
    with pytest.raises(InputError, match=message):
        manifest(put(tmp_path / name, content))
