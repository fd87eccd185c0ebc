import datetime

import openpyxl
import pytest

from tests.datasets.samples import column, encoded, manifest, noise, put, tree
from texpipe import InputError
from texpipe.datasets.slips import label_slips

LABELS = {"train/a0.png": "ok", "train/a1.png": "bad"}


@pytest.fixture(autouse=True)
def images(tmp_path):
    return tree(tmp_path, *LABELS)


def sheet(folder, *lines, name="m.csv"):
    return put(folder / name, "\n".join(lines))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("header", ["filename,label", "Image Path;Class", "ImageId,ClassId", "id,target"])
@pytest.mark.parametrize(
    "form",
    [
        "train/{}.png",
        "{}.png",
        "{}",
        "train/{}",
        "/far/away/{}.png",
        "D:\\set\\train\\{}.PNG",
        "set/train/{}.png",
    ],
)
def test_the_usual_headings_and_paths_are_understood(tmp_path, header, form):
    gap = ";" if ";" in header else ","
    rows = [f"Name{gap}Ann", header, form.format("a0") + gap + "ok", form.format("a1") + gap + "bad"]
    assert column(sheet(tmp_path, *rows), "label") == LABELS


def test_options_name_any_column_and_all_stay_attributes(tmp_path):
    path = sheet(tmp_path, "Bild,Güte,label,Los,target", "a0,ok,x,1,0.5", "a1,bad,y,2,0.7")
    table = manifest(path, path_from="bild", label_from="Güte", group_from="Los").table
    assert table.select(["label", "group", "label_column", "target"]).to_pydict() == {
        "label": ["ok", "bad"],
        "group": ["1", "2"],
        "label_column": ["x", "y"],
        "target": ["0.5", "0.7"],
    }
    assert set(column(path, "label", path_from="Bild", label_from=1).values()) == {"train"}
    assert set(column(path, "label", path_from="Bild", label_from="none").values()) == {None}
    with pytest.raises(InputError, match="did you mean 'target'"):
        manifest(path, path_from="Bild", label_from="targt")


def test_two_columns_of_different_classes_are_a_doubt(tmp_path):
    tree(tmp_path, "train/a2.png")
    rows = "file,class,category", "a0,ok,1", "a1,bad,2"
    assert manifest(sheet(tmp_path, *rows, "a2,bad,2")).reading.doubts == ()
    path = sheet(tmp_path, *rows, "a2,bad,1")
    assert [doubt.split()[-1] for doubt in manifest(path).reading.doubts] == ["'class'", "'category'"]
    assert manifest(path, label_from="category").reading.doubts == ()
    assert (
        "empty in line 4" in manifest(sheet(tmp_path, "file,class", "a0,x", "a1,y", "a2,")).reading.doubts[0]
    )


def test_a_column_for_each_class_gives_the_labels(tmp_path):
    assert column(sheet(tmp_path, "filename, bad, ok", "a0.png, 0, 1", "a1.png, 1, 0"), "label") == LABELS
    unclear = manifest(sheet(tmp_path, "filename,bad,ok", "a0.png,1,1", "a1.png,1,0")).reading
    assert (unclear.label, "--label-from" in unclear.warnings[-1]) == (None, True)


def test_a_name_never_resolves_to_the_wrong_namesake(tmp_path, images):
    tree(tmp_path, "test/a0.png")
    put(tmp_path / "masks/a1.png", encoded(noise(6, 8) > 99))
    rows = "id,label", "a0,ok", "a1,bad"
    assert column(sheet(tmp_path, *rows, name="train.csv"), "label") == LABELS
    with pytest.raises(InputError, match=r"line 2: a0 could be test/a0\.png or train/a0\.png"):
        manifest(sheet(tmp_path, *rows))
    with pytest.raises(InputError, match=r"there is no file test/a1\.png"):
        manifest(sheet(tmp_path, "path", "test/a1.png"))


def test_globs_choose_rows_before_they_are_checked(tmp_path):
    path = sheet(tmp_path, "path,label", "old\\gone.png,", "train/a0.png,ok", "train/a1.png,bad")
    assert column(path, "label", exclude="old") == LABELS


def test_test_rows_may_all_lack_labels(tmp_path):
    tree(tmp_path, "b.png")
    found = manifest(sheet(tmp_path, "path,label,set", "a0,ok,train", "a1,ok,val", "b,,test"))
    assert [(each.train.tolist(), each.test.tolist()) for each in found.lists] == [([0], [1])]


def test_masks_of_defects_are_applied_only_on_request(tmp_path):
    tree(tmp_path, "m.png")
    rows = (
        "object,split,label,image,mask",
        "nut,train,normal,train/a0.png,",
        "nut,test,anomaly,train/a1.png,./m.png",
    )
    found = manifest(path := sheet(tmp_path, *rows))
    assert (found.table["mask"].null_count, found.annotations.to_pylist()) == (2, [[], ["m.png"]])
    assert [each.problem for each in found.lists] == ["nut"]
    assert manifest(path, mask_from="mask").table["mask"].to_pylist() == [None, "m.png"]


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    rows = [["Line 2"], [], [None, "File", "Class", "Depth", "Day"]]
    rows += [[None, "a0", 7, 0.1 + 0.2, datetime.date(2024, 2, 1)], [None, "a1", "007", 12, None]]
    table = manifest(workbook(tmp_path / "m.xlsx", Notes=[["Shot in March"]], List=rows)).table
    assert table.select(["id", "label", "Depth", "Day"]).to_pydict() == {
        "id": list(LABELS),
        "label": ["7", "007"],
        "Depth": ["0.3", "12"],
        "Day": ["2024-02-01", None],
    }
    with pytest.raises(InputError, match="row 6: there is no file a9"):
        manifest(workbook(tmp_path / "m.xlsx", List=[*rows, [None, "a9", 7]]))


def test_one_of_several_lists_in_a_workbook_must_be_chosen(tmp_path):
    path = workbook(tmp_path / "m.xlsx", March=[["path"], ["a0"]], April=[["path"], ["a1"]])
    with pytest.raises(InputError, match=r"--sheet 'March'\n.*--sheet 'April'"):
        manifest(path)
    assert list(column(path, "id", sheet="april")) == list(column(path, "id", sheet=2)) == ["train/a1.png"]
    with pytest.raises(InputError, match="did you mean 'April'"):
        manifest(path, sheet="Apirl")


@pytest.mark.parametrize(
    ("common", "rare", "slip"),
    [
        *[("bad", "bad.", True), ("scratch", "scrach", True), ("scratch", "scartch", True)],
        *[
            ("dent", "dents", True),
            ("no defect", "no_defect", True),
            ("A+", "A-", False),
            ("ok", "nok", False),
        ],
        *[
            ("1.5", "15", False),
            ("type_a", "type_b", False),
            ("typical", "atypical", False),
            ("c10", "c1", False),
        ],
        ("grade1", "grade11", False),
    ],
)
def test_likely_slips_are_named(common, rare, slip):
    found = label_slips({rare: 1, common: 9})
    assert [f"{rare!r} (1 of the images) is a likely slip for {common!r}" in text for text in found] == [
        True
    ] * slip


def test_a_column_is_suggested_for_the_label_unless_labels_were_declined(tmp_path):
    tree(tmp_path, "1.png")
    sheet = put(tmp_path / "list.csv", "path,finish\n1.png,matt\n")
    assert "--label-from names one of finish" in manifest(sheet).reading.warnings[0]
    assert manifest(sheet, label_from="none").reading.warnings == ()
