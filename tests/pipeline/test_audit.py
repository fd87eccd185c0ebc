"""Each fault that an audit looks for is planted, and nothing else may be found."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

import texpipe
from tests.commands import Command
from tests.corpora import CLASSES, save, texture, write_photos
from texpipe import DatasetOptions, InputError, read_image
from texpipe.pipeline.audit import sampled
from texpipe.pipeline.maintain.status import status


@pytest.fixture
def audit(cluster, disk):
    """Returns the findings by kind. `audit.last` is the whole result."""

    def run(dataset, spec="lbp", **options):
        run.last = texpipe.audit(dataset, spec, store=disk, client=cluster.client, **options)
        return {finding["kind"]: finding for finding in run.last["findings"]}

    return run


def test_a_sound_dataset_has_no_findings_and_is_audited_whole(audit, photos):
    assert audit(DatasetOptions(location=str(photos), patch=16), "lbp-var") == {}
    assert (audit.last["images"], audit.last["twins"], audit.last["sample"]) == (24, [], None)
    assert audit.last["classes"] == [{"label": label, "images": 8, "scenes": 8} for label in CLASSES]
    assert audit.last["reading"]["label"] == "level 1"


def test_the_objects_of_one_image_are_no_twins(audit, photos, tmp_path):
    for path in photos.rglob("*.png"):
        labels = np.indices(read_image(path).shape)[0] // 16
        save(tmp_path / "labels" / path.relative_to(photos), labels.astype(np.uint8))
    assert audit(DatasetOptions(location=str(photos), regions=str(tmp_path / "labels"))) == {}


def test_faults_of_images_and_labels_are_named(audit, photos, tmp_path):
    shutil.copy(photos / "bark" / "0.png", photos / "sand" / "=copy.png")
    save(photos / "cloth" / "dim.bmp", texture(1, 1)[1:, 2:] // 2)
    save(photos / "cloth" / "misfiled.png", texture(0, 99))
    save(photos / "cloth" / "tiny.png", texture(0, 98, 4))
    save(photos / "bark." / "0.png", texture(0, 50))
    save(photos / "sand" / "black.png", np.zeros((48, 48), np.uint8))
    (photos / "gone").mkdir()
    for name in "ab":
        (photos / "gone" / f"{name}.png").write_text("no image")
    found = audit(photos, report=tmp_path / "out")
    assert audit.last["twins"] == [["bark/0.png", "sand/=copy.png"], ["cloth/1.png", "cloth/dim.bmp"]]
    assert {kind: sorted(case[0] for case in each["cases"]) for kind, each in found.items()} == {
        "conflicting_labels": ["bark/0.png"],
        "twins": ["bark/0.png", "cloth/1.png"],
        "label_slip": [],
        "lost_classes": [],
        "small_classes": [],
        "unreadable": ["gone/a.png", "gone/b.png"],
        "blank": ["sand/black.png"],
        "suspect_labels": ["cloth/misfiled.png", "sand/=copy.png"],
        "undescribed": ["cloth/tiny.png"],
    }
    assert "'bark.' (1 of the images) is a likely slip for 'bark'" in found["label_slip"]["text"]
    assert "'gone'" in found["lost_classes"]["text"]
    with open(tmp_path / "out" / "findings.csv", encoding="utf-8-sig") as file:
        listed = [(row["case"], row["id"]) for row in csv.DictReader(file) if row["finding"] == "twins"]
    assert listed == [
        ("1", "bark/0.png"),
        ("1", "sand/=copy.png"),
        ("2", "cloth/1.png"),
        ("2", "cloth/dim.bmp"),
    ]


def test_what_crosses_a_given_split_is_named(audit, photos):
    save(photos / "again.tif", texture(0, 2)[2:])
    save(photos / "new.png", texture(3, 0))
    rows = [
        f"{label}/{n}.png,{label},{label}{n // 2},{'train' if n < 5 else 'test'}"
        for label in CLASSES
        for n in range(8)
    ]
    rows += ["again.tif,bark,x,test", "new.png,moss,y,test"]
    (photos / "list.csv").write_text("\n".join(["path,label,group,split", *rows]))
    found = audit(photos / "list.csv")
    assert found["twins_across_split"]["cases"] == [["again.tif", "bark/2.png"]]
    assert found["groups_across_split"]["text"].startswith("3 of 14 groups are on both sides")
    assert "'moss'" in found["untrained_classes"]["text"]


@pytest.mark.parametrize("cue", ["size", "format", "brightness"])
def test_a_shortcut_is_found_and_no_other(audit, tmp_path, cue):
    for kind, number in np.ndindex(2, 12):
        pixels = texture(1, 12 * kind + number, 40 + number + 20 * kind * (cue == "size"))
        suffix = "bmp" if kind and cue == "format" else "png"
        offset = 5 * number + 70 * kind * (cue == "brightness")
        save(tmp_path / "d" / CLASSES[kind] / f"{number}.{suffix}", pixels // 3 + np.uint8(offset))
    assert [kind for kind in audit(tmp_path / "d") if "shortcut" in kind] == [f"{cue}_shortcut"]


def test_a_large_dataset_is_checked_on_a_stated_sample_that_spares_small_classes(
    audit, photos, disk, monkeypatch
):
    monkeypatch.setattr(sampled, "SAMPLE", 30)
    for number in range(8, 40):
        save(photos / "bark" / f"{number}.png", texture(0, number))
    assert "always answering 'bark' would score 71.4%" in audit(photos)["uneven_classes"]["text"]
    assert audit.last["sample"] == status(disk)["recipes"][0]["rows"] == 30
    labels = np.repeat([0, 1, 2], [40, 8, 8])
    assert np.bincount(labels[sampled.drawn(np.arange(56), labels)]).tolist() == [14, 8, 8]


def test_a_dataset_without_labels_is_searched_for_twins(audit, photos):
    shutil.copy(photos / "bark" / "0.png", photos / "bark" / "copy.png")
    assert list(audit(photos / "bark")) == ["twins", "no_classes"]
    assert audit.last["twins"] == [["0.png", "copy.png"]]


def test_two_masks_on_one_scene_may_have_two_labels(audit, photos):
    for name, side in ("left", np.s_[:, :24]), ("right", np.s_[:, 24:]):
        mask = np.zeros((48, 48), np.uint8)
        mask[side] = 255
        save(photos / f"{name}.png", mask)
    shutil.copy(photos / "bark" / "0.png", photos / "copy.png")
    (photos / "list.csv").write_text("path,mask,label\nbark/0.png,left.png,a\ncopy.png,right.png,b\n")
    assert list(audit(photos / "list.csv")) == ["twins", "small_classes"]


def test_a_dataset_of_which_nothing_can_be_read_is_refused(audit, tmp_path):
    (tmp_path / "d").mkdir()
    (tmp_path / "d" / "a.png").write_text("no image")
    with pytest.raises(InputError, match=r"no image of .* can be read; a\.png"):
        audit(tmp_path / "d")


def test_the_verb_lists_what_to_do_and_findings_are_no_failure(tmp_path):
    photos = write_photos(tmp_path / "photos", 5)
    shutil.copy(photos / "bark" / "0.png", photos / "bark" / "\x1b[31m.png")
    shutil.copy(photos / "bark" / "1.png", photos / "sand" / "\x1b[31m.png")
    out = Command("audit", "photos", "-d", "lbp", cwd=tmp_path).finish().out
    assert "bark/1.png = sand/\\x1b[31m.png.\n   Give each set one label" in out
    assert Path(out.rpartition("Report: ")[2].strip()).is_file()
    (photos / "sand" / "broken.png").write_text("no image")
    printed = Command("audit", "photos", "-d", "lbp", "--report", "out", "--json", cwd=tmp_path).json(3)
    assert (len(printed["twins"]), printed["failed"]) == (2, 1)
    assert printed["report"] == str(tmp_path / "out" / "report.html")
