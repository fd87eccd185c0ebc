import shlex

import pytest

from tests.commands import Command
from tests.datasets.samples import encoded, noise, put
from texpipe import DatasetOptions, InputError, extract
from texpipe.catalog.load import load_catalog
from texpipe.pipeline.scan.run import open_and_scan
from texpipe.store.snapshots import load_snapshot
from texpipe.store.store import Store


@pytest.fixture
def texpipe(tmp_path):
    return lambda line: Command(*shlex.split(line), "-d", "lbp", "--workers", "1", cwd=tmp_path)


def stored(folder):
    store = Store.open(str(folder / "texpipe-store"))
    bundle = store.state.named("manifests", "photos")
    return bundle, load_snapshot(store, bundle)


def test_the_reading_is_shown_stored_and_left_alone_by_evaluate(texpipe, photos, tmp_path):
    put(photos / "bark/0_mask.png", encoded(noise(8, 8) > 99))
    extract = "extract photos --exclude '7.*' --exclude '6.*'"
    assert "Found 18 images in 3 classes." in (shown := texpipe(extract).finish().err)
    assert "1 mask (such as bark/0_mask.png), 6 excluded" in shown
    snapshot = stored(tmp_path)[1]
    assert snapshot.options == DatasetOptions(location=str(photos), exclude=["7.*", "6.*"])
    assert snapshot.images["annotations"].to_pylist() == [["bark/0_mask.png"]] + [[]] * 17
    assert "now read with another" not in texpipe(extract).finish().err
    bundle = stored(tmp_path)[0]
    photos.rename(tmp_path / "moved")
    texpipe("evaluate moved --name photos --exclude '7.*' --exclude '6.*' --exclude sand").finish()
    (tmp_path / "moved").rename(photos)
    texpipe(r"evaluate photos --exclude '7.*' --exclude '6.*' --pattern '(?P<label>[a-z])/'").finish()
    assert stored(tmp_path)[0] == bundle


def test_a_doubt_stops_only_the_verbs_that_use_labels(tmp_path):

    for seed, name in enumerate(["nut/good", "nut/bad", "bolt/good", "bolt/bad"]):
        put(tmp_path / "parts" / name / "1.png", encoded(noise(16, 16, seed=seed)))
    parts, store = DatasetOptions(location=str(tmp_path / "parts")), tmp_path / "store"
    with pytest.raises(InputError, match=r"more than one way:\n.*--label-from 1\n.*--label-from 2"):
        open_and_scan([parts], str(store), None, labelled=True)
    assert not store.exists()
    assert extract(parts, ["lbp"], store=store).num_rows == 4


def test_the_catalog_and_the_command_line_give_the_same_options(tmp_path, photos):
    keys = "path: photos, label_from: 1, group_from: none, include: [bark, sand], exclude: '7.*'"
    options = load_catalog(put(tmp_path / "catalog.yaml", f"datasets:\n  d: {{{keys}}}")).datasets["d"]
    flags = "--name d --label-from 1 --group-from none --include bark --include sand --exclude 7.*"
    assert options.arguments() == [str(photos), *flags.split()]
