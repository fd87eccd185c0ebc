import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import texpipe
from tests.corpora import texture
from tests.support import about
from texpipe import InputError
from texpipe.pipeline.predict.model_file import ABOUT
from texpipe.recipes import recipe

FIXTURE = Path(__file__).parent / "format-1"
IMAGE = texture(1, 99, 64)


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("saved") / "a.model")
    return path


def rewritten(saved, name, change):
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(path := saved.with_name("changed"), "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return path


@pytest.mark.parametrize("name", ["kernel", "svm", "knn", "number", "patches"])
def test_models_of_format_1_keep_their_predictions(name):
    model = texpipe.load_model(FIXTURE / f"{name}.model")
    expected = json.loads((FIXTURE / "predictions.json").read_text())[name]
    assert len(expected) == 4
    for image, fields in expected.items():
        found = model.predict(FIXTURE / image)
        for field, value in fields.items():
            assert np.asarray(getattr(found, field)).tolist() == about(value, rel=0.02, abs=2e-3)


@given(st.data())
def test_a_damaged_file_is_refused_or_decides_as_before(model, saved, data):
    content = bytearray(saved.read_bytes())
    ends = st.integers(0, 200) | st.integers(len(content) - 900, len(content) - 1)
    at = data.draw(ends | st.integers(0, len(content) - 1))
    if data.draw(st.booleans()):
        content[at] ^= 1 << data.draw(st.integers(0, 7))
    else:
        del content[at:]
    (path := saved.with_name("damaged")).write_bytes(content)
    try:
        outcome = texpipe.load_model(path).predict(IMAGE)
    except InputError as error:
        outcome = "damaged" in str(error).removeprefix(str(path))
    assert outcome in (True, model.predict(IMAGE))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "model format 2, from a later texpipe"),
        ('"revision": ', '"revision": 9', "trained with another revision of lbp"),
        ('"spec": "lbp', '"spec": "mine', "needs what is not installed here: unknown descriptor 'mine'"),
        ("rings=8x1", "rings=4x1", "is damaged"),
    ],
)
def test_a_model_that_this_code_cannot_follow_says_why(saved, old, new, message):
    with pytest.raises(InputError, match=message):
        texpipe.load_model(rewritten(saved, ABOUT, lambda text: text.replace(old.encode(), new.encode())))


def test_a_pickle_inside_is_never_run(saved, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    np.save(pickled := io.BytesIO(), np.array([Trap()], object), allow_pickle=True)
    with pytest.raises(InputError, match="is damaged"):
        texpipe.load_model(rewritten(saved, "scorer/weights.npy", lambda _: pickled.getvalue()))
    assert not (tmp_path / "ran").exists()


def test_saving_replaces_a_model_but_no_other_file(model, saved, tmp_path):
    model.save(saved)
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="is not as texpipe wrote it"):
        model.save(notes)
    with pytest.raises(InputError, match="is not a texpipe model"):
        texpipe.load_model(notes)
    assert notes.read_text() == "mine"


def test_a_model_outlives_only_those_edits_of_a_plug_in_that_keep_its_features(model, tmp_path, monkeypatch):
    monkeypatch.setattr(recipe, "code_digest", lambda _: "before")
    model.save(path := tmp_path / "a.model")
    monkeypatch.setattr(recipe, "code_digest", lambda _: "after")
    assert texpipe.load_model(path).predict(IMAGE) == model.predict(IMAGE)
    kind = type(model.recipes[0].descriptor)
    monkeypatch.setattr(kind, "finish", lambda self, sums, finish=kind.finish: finish(self, sums) * 1.01)
    with pytest.raises(
        InputError, match="plug-in lbp that gave other features; install that, or train again"
    ):
        texpipe.load_model(path)
