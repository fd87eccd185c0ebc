"""What an evaluation does about twins, shared groups, and images that are blank or lost."""

import shutil

import numpy as np
import pytest

from tests.corpora import save, texture, write_photos
from tests.scenes import copies
from texpipe.pipeline.evaluate import samples
from texpipe.report.summary import caveats

FORMS = {"plain": "png", "jpeg": "bmp", "shifted": "tif"}


def write_copies(place, scenes=48):
    """Three copies of each scene, at `place(label, scene, form)`. The labels mean nothing."""
    random = np.random.default_rng(0)
    for scene in range(scenes):
        made = copies(random, (64, 64), random.uniform(0.5, 3))
        for form, suffix in FORMS.items():
            save(place("abcd"[scene % 4], scene, form) / f"{scene}{form[0] * 3}.{suffix}", made[form])


def said(results):
    return "\n".join(caveats(results))


def test_altered_copies_with_arbitrary_labels_score_near_chance(evaluate, tmp_path):
    write_copies(lambda label, *_: tmp_path / "d" / label)
    [default] = evaluate(tmp_path / "d").summary.to_pylist()
    folds, named = evaluate(tmp_path / "d", protocols=("kfold", "random")).summary.to_pylist()
    assert (default["duplicates"], folds["duplicates"]) == (0, 0)
    assert max(default["accuracy"], folds["accuracy"], named["accuracy_without_twins"]) < 38
    assert named["accuracy"] > 48
    assert named["duplicates"] > 130


@pytest.mark.parametrize("protocol", ["random", "groups"])
def test_a_named_protocol_draws_as_if_there_were_no_twins(evaluate, tmp_path, monkeypatch, protocol):
    write_copies(lambda label, _, form: tmp_path / "d" / label / form, 12)
    found = evaluate(tmp_path / "d", protocols=(protocol,))
    monkeypatch.setattr(samples, "twins_of", lambda _: (np.arange(36), np.zeros(36, bool)))
    blind = evaluate(tmp_path / "d", protocols=(protocol,))
    assert found.splits.to_pylist() == blind.splits.to_pylist()
    assert (found.summary["duplicates"].to_pylist(), blind.summary["duplicates"].to_pylist()) == ([36], [0])


def test_a_given_split_is_kept_and_scored_without_its_twins_too(evaluate, tmp_path):
    def place(label, scene, form):
        return tmp_path / "d" / ("test" if scene >= 12 or form == "shifted" else "train") / label

    write_copies(place, 16)
    results = evaluate(tmp_path / "d")
    [row] = results.summary.to_pylist()
    assert (row["protocol"], row["tested"], row["duplicates"]) == ("fixed", 24, 12)
    new = [
        each["label"] == each["predicted"]
        for each in results.predictions.to_pylist()
        if int(each["id"].rpartition("/")[2][:-7]) >= 12
    ]
    assert row["accuracy_without_twins"] == pytest.approx(100 * np.mean(new))
    assert "a twin in training, that is, the same scene again: 12." in said(results)


def test_groups_on_both_sides_of_a_given_split_are_counted(evaluate, tmp_path):
    lines = ["path,label,group,split"]
    for patient in range(4):
        for number, side in enumerate(["train", "test"]):
            save(tmp_path / "d" / f"{patient}{side}.png", texture(patient % 2, 2 * patient + number))
            lines.append(f"{patient}{side}.png,c{patient % 2},p{patient},{side}")
    (tmp_path / "d" / "list.csv").write_text("\n".join(lines))
    results = evaluate(tmp_path / "d" / "list.csv")
    assert results.summary["protocol"].to_pylist() == ["fixed"]
    assert "4 of 4 groups are on both sides" in said(results)


def test_copies_in_other_classes_blank_images_and_lost_classes_are_named(evaluate, tmp_path):
    photos = write_photos(tmp_path / "d", 4)
    assert said(evaluate(photos)) == ""
    shutil.copy(photos / "bark" / "0.png", photos / "cloth" / "copy.png")
    save(photos / "cloth" / "dim.bmp", texture(0, 1) // 2)
    save(photos / "bark" / "black.png", np.zeros((48, 48), np.uint8))
    for path in (photos / "sand").iterdir():
        path.write_text(f"{path.name} is no image")
    results = evaluate(photos)
    assert "bark/0.png = cloth/copy.png, bark/1.png = cloth/dim.bmp." in said(results)
    assert "no texture: bark/black.png." in said(results)
    assert "bark/black.png" in results.splits["id"].to_pylist()
    assert "all their images failed: 'sand'." in said(results)
