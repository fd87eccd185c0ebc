import shutil

import numpy as np
import pytest

import texpipe
from tests.corpora import save, texture, write_photos
from texpipe import DatasetOptions, InputError
from texpipe.cluster.connect import open_cluster
from texpipe.cluster.options import ClusterOptions
from texpipe.pipeline import dispatch
from texpipe.pipeline.maintain.status import status
from texpipe.pipeline.search import nearest
from texpipe.store.store import Store


def chi2(a, b):
    total = a[:, None].astype(float) + b
    return 0.5 * ((a[:, None].astype(float) - b) ** 2 / np.where(total, total, 1)).sum(axis=2)


def models(store):
    return {b.name: b.objects["model.npz"]["sha256"] for b in Store.open(store).state.of_kind("models")}


@pytest.fixture
def listed(tmp_path):
    write_photos(tmp_path / "listed" / "train", 4)
    write_photos(tmp_path / "listed" / "test", 3, first=4)
    return tmp_path / "listed"


@pytest.mark.parametrize("tiny_blocks", [False, True])
def test_predictions_equal_brute_force_in_every_split(evaluate, photos, disk, tiny_blocks, monkeypatch):
    if tiny_blocks:
        monkeypatch.setattr(nearest, "QUERY_BYTES", 4 * 54 * 7)
        monkeypatch.setattr(nearest, "TASK_TERMS", 2000)
    results = evaluate(photos, protocols=("random:train=3,repeats=6",))
    features = texpipe.open_store(disk).features("lbp").to_numpy()
    distances, members = chi2(features, features), results.splits.to_pylist()
    assert len(results.predictions) == 6 * 15
    for row in results.predictions.to_pylist():
        train = [m["row"] for m in members if (m["split"], m["role"]) == (row["split"], "train")]
        assert row["neighbour_row"] == train[distances[row["row"], train].argmin()]
        assert row["distance"] == pytest.approx(distances[row["row"], train].min(), rel=1e-4)


def test_results_are_identical_for_any_worker_count_and_batch_size(evaluate, photos, tmp_path, monkeypatch):
    settings = {"noise": ("gaussian:20", "salt-pepper:0.1"), "noise_repeats": 2, "k": 3}
    usual = evaluate(photos, "lbp", "lbp-var", **settings)
    monkeypatch.setattr(dispatch, "MAX_BATCH", 5)
    with open_cluster(ClusterOptions(workers=1)) as single:
        other = evaluate(photos, "lbp-var", store=tmp_path / "other", on=single, **settings)
    columns = ["split", "repeat", "id", "predicted", "neighbour_id", "distance"]
    assert len(other.predictions) * 2 >= len(usual.predictions) // 2
    ours = usual.predictions.slice(len(usual.predictions) - len(other.predictions))
    assert ours.select(columns).to_pylist() == other.predictions.select(columns).to_pylist()


def test_distance_ties_go_to_the_lower_manifest_row(evaluate, tmp_path):
    for name in "train/b/x.png", "train/a/x.png", "train/c/x.png", "test/c/x.png":
        save(tmp_path / "tied" / name, texture(0, 0) + np.uint8(name.startswith("train/a")))
    results = evaluate(tmp_path / "tied")
    assert results.predictions["neighbour_id"].to_pylist() == ["train/a/x.png"]
    assert results.summary["duplicates"].to_pylist() == [1]


def test_noise_goes_on_test_images_is_stored_and_the_clean_result_is_included(evaluate, listed, disk):
    results = evaluate(listed, noise=("salt-pepper:0.02,0.5", "blur:1"), noise_repeats=2)
    conditions = [(row["noise"], row["level"]) for row in results.summary.to_pylist()]
    assert conditions == [(None, None), ("salt-pepper", 0.02), ("salt-pepper", 0.5), ("blur", 1)]
    assert results.summary["accuracy"][0].as_py() > results.summary["accuracy"][2].as_py()
    assert sorted(recipe["rows"] for recipe in status(disk)["recipes"]) == [9] * 5 + [21]
    segments = status(disk)["segments"]
    again = evaluate(listed, noise=("salt-pepper:0.02,0.5", "blur:1"), noise_repeats=2)
    assert (again.predictions, status(disk)["segments"]) == (results.predictions, segments)
    evaluate(listed, noise=("blur:1",), noise_on="both")
    assert [recipe["rows"] for recipe in status(disk)["recipes"] if recipe.get("noise") == "blur:1"] == [21]


@pytest.mark.parametrize("spec", ["lbp-var", "vz-joint"])
def test_altering_test_images_cannot_change_a_fitted_model(evaluate, listed, tmp_path, spec):
    assert evaluate(listed, spec, store=tmp_path / "a").summary["fitting"].to_pylist() == ["per split"]
    for number, path in enumerate((listed / "test").rglob("*.png")):
        save(path, texture(2, 100 + number))
    evaluate(listed, spec, store=tmp_path / "b")
    assert models(tmp_path / "a") == models(tmp_path / "b") != {}
    save(listed / "train" / "bark" / "0.png", texture(2, 200))
    evaluate(listed, spec, store=tmp_path / "c")
    assert set(models(tmp_path / "c").values()).isdisjoint(models(tmp_path / "a").values())


def test_folds_refit_while_many_random_splits_reserve_images_that_none_tests(
    evaluate, photos, disk, monkeypatch
):
    from texpipe.pipeline.evaluate import preparing as module

    fitted, fit = [], module.fit
    monkeypatch.setattr(module, "fit", lambda *a, **k: fitted.append(set(a[2].tolist())) or fit(*a, **k))
    results = evaluate(photos, "lbp-var", protocols=("kfold:k=2", "random:repeats=8"))
    assert results.summary["fitting"].to_pylist() == ["per split", "reserved"]
    assert len(models(disk)) == len(fitted) == 3
    for row in results.predictions.to_pylist():
        assert row["row"] not in fitted[row["split"] if row["outcome"] == 0 else 2]


def test_training_on_one_dataset_and_testing_on_another(evaluate, photos, tmp_path):
    other = write_photos(tmp_path / "field", 2, first=50)
    results = evaluate(photos, test_dataset=DatasetOptions(location=str(other)))
    assert results.summary["accuracy"].to_pylist() == [100]
    assert {row["id"][:6] for row in results.predictions.to_pylist()} == {"field/"}
    assert {row["neighbour_id"][:7] for row in results.predictions.to_pylist()} == {"photos/"}


@pytest.mark.parametrize("spec", ["lbp", "lbp-var"])
def test_an_unreadable_image_costs_no_other_its_result(evaluate, listed, tmp_path, spec):
    before = evaluate(listed, spec, store=tmp_path / "before")
    for side in "train", "test":
        (listed / side / "bark" / "broken.png").write_bytes(b"\x89PNG and no more " + side.encode())
    results = evaluate(listed, spec)
    assert results.failures["id"].to_pylist() == ["test/bark/broken.png", "train/bark/broken.png"]
    columns = ["id", "neighbour_id", "distance"]
    assert results.predictions.select(columns).to_pylist() == before.predictions.select(columns).to_pylist()


def test_what_cannot_be_evaluated_is_named(evaluate, photos, tmp_path):
    with pytest.raises(InputError, match="k is 20, but a split has only 12"):
        evaluate(photos, k=20)
    with pytest.raises(InputError, match="no labels"):
        evaluate(shutil.copytree(photos / "bark", tmp_path / "flat"))
    with pytest.raises(InputError, match=r"bark/0\.png: .*4x4"):
        evaluate(write_photos(tmp_path / "tiny", size=4))


def test_classes_that_are_tested_but_never_trained_are_counted(evaluate, listed):
    (listed / "train").rename(listed / "Training_set")
    (listed / "test" / "sand").rename(listed / "test" / "Sand")
    [row] = evaluate(listed).summary.to_pylist()
    assert (row["protocol"], row["untrained_classes"], round(row["accuracy"])) == ("fixed", 1, 67)
