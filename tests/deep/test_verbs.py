"""`deep` through the pipeline, on real workers."""

import numpy as np
import pytest
import tifffile

import texpipe
from tests.commands import Command
from tests.corpora import save, texture, write_photos
from texpipe import DatasetOptions, InputError
from texpipe.sklearn import TextureFeatures


@pytest.fixture
def where(cluster, tmp_path):
    return {"store": tmp_path / "store", "client": cluster.client}


def stored(where, method):
    features = texpipe.open_store(where["store"]).features(method.spec)
    return dict(zip(features.ids.tolist(), features.to_numpy(), strict=True))


def assert_close(rows, expected):
    np.testing.assert_allclose(rows, expected, atol=1e-3)


def test_each_image_of_a_batch_gets_its_own_row_or_its_own_failure(small, photos, where):
    save(photos / "bark" / "3-long.png", texture(0, 40, 200)[:40])
    tifffile.imwrite(photos / "cloth" / "3-void.tif", np.full((48, 48), np.nan, np.float32))
    (photos / "sand" / "3-cut.png").write_bytes((photos / "sand" / "3.png").read_bytes()[:200])
    done = texpipe.extract(photos, [small.spec, "lbp"], **where).to_pylist()
    assert [row["id"] for row in done if row["status"] == "failed"] == ["cloth/3-void.tif", "sand/3-cut.png"]
    rows = stored(where, small)
    assert len(rows) == 25
    assert_close([*rows.values()], [small.describe(texpipe.read_image(photos / name)) for name in rows])
    assert_close(
        TextureFeatures(small.spec).fit_transform([photos / name for name in rows]), [*rows.values()]
    )


def test_a_network_that_cannot_run_stops_the_run_and_blames_no_image(small, photos, where):
    with pytest.raises(InputError, match=r"^layers=9: resnet18\.a1_in1k has only 5"):
        texpipe.extract(photos, small.spec.replace("layers=4", "layers=9"), **where)


def test_a_model_of_patches_skips_the_empty_ones(small, tmp_path, where):
    dataset = DatasetOptions(location=str(write_photos(tmp_path / "known", 5, 96)), patch=48)
    model = texpipe.train(dataset, [small.spec, "lbp"], **where)
    image = np.hstack([texture(0, 50), np.full((48, 48), np.nan), texture(2, 50)]).astype(np.float32)
    found = model.predict(image)
    assert (found.predicted.tolist(), found.left.tolist()) == (["bark", "sand"], [0, 96])
    (tmp_path / "new").mkdir()
    tifffile.imwrite(tmp_path / "new" / "a.tif", image)
    table = texpipe.predict(model, tmp_path / "new", **where)
    assert_close(table["novelty"].to_numpy(), found.novelty)


def test_each_object_of_a_label_image_is_described_alone(small, tmp_path, where):
    image, labels = texture(1, 0, 64), np.zeros((64, 64), np.uint8)
    labels[5:30, 8:40], labels[5:12, 8:20], labels[50, 50:52] = 1, 0, 2
    save(tmp_path / "images" / "a.png", image)
    save(tmp_path / "labels" / "a.png", labels)
    cells = DatasetOptions(location=str(tmp_path / "images"), regions=str(tmp_path / "labels"))
    texpipe.extract(cells, small.spec, **where)
    rows = texpipe.open_store(where["store"]).features(small.spec).to_numpy()
    assert_close(rows, [small.describe(image, labels == value) for value in (1, 2)])


def test_noise_reaches_the_network(small, photos, where):
    results = texpipe.evaluate(photos, small.spec, noise="salt-pepper:0.9", protocol="kfold:k=2", **where)
    clean, noisy = results["accuracy"].to_pylist()
    assert clean > noisy + 25


def test_a_very_large_file_is_described_in_tiles_on_the_workers(small, tmp_path, where):
    image = np.tile(texture(2, 0, 1030), (4, 4))
    (tmp_path / "slides").mkdir()
    tifffile.imwrite(tmp_path / "slides" / "a.tif", image, tile=(512, 512))
    method = texpipe.descriptor(small.spec.replace("colour=true", "colour=false"))
    texpipe.extract(tmp_path / "slides", method.spec, **where)
    assert_close(stored(where, method)["a.tif"], method.describe(image))


def test_search_and_export_on_the_command_line(small, photos, where, tmp_path):
    texpipe.extract(photos, small.spec, **where)
    chosen = "-d", small.spec, "--store", where["store"], "--json"
    found = Command("search", photos / "sand" / "2.png", *chosen, "--workers", 1, cwd=tmp_path).finish().out
    assert found.index("sand/2.png") < min(
        found.index(f"sand/{n}.png") for n in range(8) if n != 2 and f"sand/{n}.png" in found
    )
    assert Command("export", "out.parquet", *chosen, cwd=tmp_path).json()["n_bins"] == 1920
