import shutil
from collections import Counter
from pathlib import Path

import obstore
import pyarrow.csv
import pytest

from tests.corpora import save, texture, write_photos
from texpipe import DatasetOptions, TexpipeError
from texpipe.locations import object_store
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.predict import inbox


class Killed(BaseException):
    pass


@pytest.fixture
def deliver(model, cluster, disk, tmp_path):
    """Runs once, and takes away the published files as their consumer would. Returns their ids."""

    def run(location, monitor=Monitor()):  # noqa: B008
        dataset = DatasetOptions(location=str(location))
        inbox.predict_new(model, dataset, tmp_path / "out", ".csv", disk, cluster, monitor)
        files = sorted((tmp_path / "out").glob("*.csv"))
        ids = [name for path in files for name in pyarrow.csv.read_csv(path)["id"].to_pylist()]
        for path in files:
            path.unlink()
        return ids

    return run


def test_an_image_is_new_by_name_or_content_and_one_that_failed_is_tried_again(
    deliver, tmp_path, monkeypatch
):
    monkeypatch.setattr(inbox, "_MOST_SMALL", 1)
    (folder := tmp_path / "inbox").mkdir()
    assert deliver(folder) == []
    for name in "abcdef":
        save(folder / f"{name}.png", texture(0, ord(name)))
    whole = (folder / "f.png").read_bytes()
    (folder / "f.png").write_bytes(whole[:500])
    assert deliver(folder) == ["a.png", "b.png", "c.png", "d.png", "e.png"]
    assert deliver(folder) == []
    (folder / "f.png").write_bytes(whole)
    save(folder / "a.png", texture(1, 0))
    shutil.copy(folder / "b.png", folder / "copy.png")
    assert deliver(folder) == ["a.png", "copy.png", "f.png"]
    folder.rename(tmp_path / "archive")
    save(folder / "g.png", texture(2, 0))
    assert deliver(folder) == ["g.png"]
    shutil.copytree(tmp_path / "archive", folder, dirs_exist_ok=True)
    assert deliver(folder) == []
    assert len(list((tmp_path / "out" / inbox.STATE / "ledgers").iterdir())) == 1


@pytest.mark.parametrize("when", ["before", "after"])
def test_each_image_is_delivered_once_whichever_step_a_run_dies_at(deliver, tmp_path, monkeypatch, when):
    monkeypatch.setattr(inbox, "_MOST_SMALL", 1)
    folder, delivered = tmp_path / "inbox", Counter()
    for fatal in range(1, 7):
        save(folder / f"{fatal}.png", texture(0, fatal))
        steps = iter(range(1, 99))

        def deadly(step, steps=steps, fatal=fatal):
            def run(path, *arguments):
                dies = inbox.STATE in path.parts and next(steps) == fatal
                result = None if dies and when == "before" else step(path, *arguments)
                if dies:
                    raise Killed
                return result

            return run

        with monkeypatch.context() as patch:
            for name in "rename", "replace", "unlink":
                patch.setattr(Path, name, deadly(getattr(Path, name)))
            with pytest.raises(Killed):
                delivered.update(deliver(folder))
        save(folder / f"{fatal}-later.png", texture(1, fatal))
        delivered.update(deliver(folder))
    assert delivered == Counter(path.name for path in folder.iterdir())


def test_a_bucket_is_an_inbox(deliver, minio, tmp_path):
    uri, photos = minio.new_uri(), write_photos(tmp_path / "photos", 1)
    for name in "bark", "sand":
        obstore.put(object_store(uri), f"{name}.png", photos / name / "0.png")
        assert deliver(uri) == [f"{name}.png"]


def test_two_runs_cannot_share_a_folder_at_once(deliver, photos):
    class Intruding(Monitor):
        def note(self, message):
            with pytest.raises(TexpipeError, match="another run is writing"):
                deliver(photos)
            self.intruded = True

    assert len(deliver(photos, monitor := Intruding())) == 24
    assert monitor.intruded
