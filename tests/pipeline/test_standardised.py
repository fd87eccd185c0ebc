"""`glcm` and `intensity`, whose features have units of their own, through the verbs."""

import shutil

import numpy as np
import pytest
import tifffile

import texpipe
from tests.corpora import assert_holds, save, texture, write_photos
from tests.searching import search
from texpipe import InputError
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.search import standardised
from texpipe.pipeline.search.run import describe_query

SPECS = ("glcm", "intensity")


def stored(disk, spec):
    return texpipe.open_store(disk).features(spec)


def test_test_images_have_no_part_in_standardising(evaluate, tmp_path):
    """An image far outside the training range would shrink every other distance if it had."""
    train, tame = write_photos(tmp_path / "train", 5), write_photos(tmp_path / "tame", 2, first=20)
    wild = shutil.copytree(tame, tmp_path / "wild")
    save(wild / "sand" / "wild.png", (np.indices((48, 48)).sum(axis=0) % 2 * 65535).astype(np.uint16))
    answers = []
    for test in (tame, wild):
        results = evaluate(
            train,
            *SPECS,
            fuse=True,
            classifiers=("knn", "kernel", "svm"),
            test_dataset=texpipe.DatasetOptions(location=str(test)),
        )
        rows = results.predictions.to_pylist()
        answers.append({(row["outcome"], row["row"]): (row["predicted"], row["distance"]) for row in rows})
    assert (len(answers[0]), len(answers[1])) == (9 * 6, 9 * 7)
    for key, (predicted, distance) in answers[0].items():
        assert answers[1][key] == (predicted, pytest.approx(distance, rel=1e-3))


def test_they_tell_materials_apart_also_under_noise(evaluate, photos):
    results = evaluate(photos, "glcm", noise=("gaussian:1",), protocols=("kfold:k=2",))
    assert min(results.summary["accuracy"].to_pylist()) > 90


def test_a_model_of_both_decides_alike_from_a_file_and_from_pixels(cluster, disk, photos, tmp_path):
    where = {"store": disk, "client": cluster.client}
    texpipe.train(photos, SPECS, **where).save(tmp_path / "a.model")
    model, new = texpipe.load_model(tmp_path / "a.model"), write_photos(tmp_path / "new", 1, first=30)
    for row in texpipe.predict(model, new, **where).to_pylist():
        answer = model.predict(texpipe.read_image(new / row["id"]))
        assert row["predicted"] == answer.predicted == row["id"].split("/")[0]
        assert row["novelty"] == pytest.approx(answer.novelty, rel=1e-3)


@pytest.mark.parametrize("spec", SPECS)
def test_search_counts_each_feature_in_deviations_of_the_gallery(
    extract, photos, disk, cluster, tmp_path, spec
):
    extract(photos, disk, spec)
    assert_holds(disk, photos, spec)
    features = stored(disk, spec)
    save(tmp_path / "query.png", texture(1, 99) // 2)
    query = describe_query(str(tmp_path / "query.png"), features)
    found = search(query, features, 24, "l1", cluster, Monitor())
    gallery = features.to_numpy().astype(float)
    distances = (abs(gallery - query) / gallery.std(axis=0)).sum(axis=1)
    assert found["id"].to_pylist() == features.ids[distances.argsort()].tolist()
    assert found["distance"].to_pylist() == pytest.approx(sorted(distances), rel=1e-4)
    with pytest.raises(InputError, match="chi2 is for histograms"):
        search(query, features, 1, "chi2", cluster, Monitor())


def test_a_large_gallery_is_sampled_evenly_however_it_is_cut(extract, photos, disk, monkeypatch):
    extract(photos, disk, "glcm")
    rows = stored(disk, "glcm").selection
    monkeypatch.setattr(standardised, "_RUNS", 4)
    monkeypatch.setattr(standardised, "SAMPLE_VALUES", 4 * 2 * 25)
    expected = 1 / rows.read()[[0, 1, 6, 7, 12, 13, 18, 19]].std(axis=0, dtype=float)
    for cuts in ([], [3, 5, 13]):
        parts = map(rows.take, np.split(np.arange(24), cuts))
        np.testing.assert_allclose(
            standardised.gains_of(texpipe.descriptor("glcm"), "l2", parts, 24), expected, 1e-6
        )


def test_a_large_uneven_image_and_its_patches_equal_what_they_give_whole(extract, disk, tmp_path):
    pixels = np.random.default_rng(0).normal(size=(4100, 4100)).astype(np.float32)
    pixels[:, 2500:] = pixels[:, 2500:] * 40 + 900
    pixels[:2300, :2300], pixels[3000, 3000] = np.nan, 1e9
    (tmp_path / "slides").mkdir()
    tifffile.imwrite(tmp_path / "slides" / "uneven.tif", pixels, tile=(512, 512))
    assert extract(tmp_path / "slides", disk, *SPECS) == (1, 0, 0)
    assert extract(tmp_path / "slides", f"{disk}2", *SPECS, patch=200, stride=3800) == (1, 0, 0)
    for spec in SPECS:
        method = texpipe.descriptor(spec)
        whole = method.features(method.tile_counts(pixels, None))
        np.testing.assert_allclose(stored(disk, spec).to_numpy()[0], whole, 1e-6)
        last = stored(f"{disk}2", spec).to_numpy()[-1]
        np.testing.assert_array_equal(last, method.describe(pixels[3800:4000, 3800:4000]))


def test_an_audit_finds_a_misfiled_image_by_them(cluster, disk, photos):
    save(photos / "sand" / "misfiled.png", texture(0, 77))
    findings = texpipe.audit(photos, "glcm", store=disk, client=cluster.client)["findings"]
    [suspects] = [each["cases"] for each in findings if each["kind"] == "suspect_labels"]
    assert [case[0] for case in suspects] == ["sand/misfiled.png"]
