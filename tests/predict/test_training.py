import shutil

import numpy as np
import pytest
import tifffile

import texpipe
from tests.corpora import CLASSES, graded, save, texture, write_photos
from tests.support import about
from texpipe import DatasetOptions, ImageError, InputError

STRIPES = (np.indices((64, 64))[0] // 3 % 2 * 200).astype(np.uint8)


@pytest.mark.parametrize(
    ("descriptors", "settings"),
    [
        ("robust", {}),
        (["lbp", "lbp-var"], {"augment": "blur:1"}),
        ("lbp", {"classifier": "svm"}),
        (["lbp", "ltp"], {"classifier": "knn:k=3", "pictures": False}),
    ],
)
def test_a_saved_model_needs_neither_store_nor_images_and_decides_alike_by_every_route(
    train, predict, tmp_path, disk, descriptors, settings
):
    train(write_photos(tmp_path / "known", 6, 128), descriptors, **settings).save(tmp_path / "a.model")
    shutil.rmtree(tmp_path / "known")
    shutil.rmtree(disk)
    new = write_photos(tmp_path / "new", 2, 128, first=50)
    save(new / "sand" / "stripes.png", STRIPES)
    model, rows = texpipe.load_model(tmp_path / "a.model"), predict(tmp_path / "a.model", new)
    assert (model.classes, model.estimate["tested"]) == (CLASSES, 18)
    assert [row["predicted"] for row in rows[:-1]] == [row["label"] for row in rows[:-1]]
    assert rows[-1]["unknown"]
    assert rows[-1]["novelty"] > 2 * max(row["novelty"] for row in rows[:-1])
    for row in rows:
        for image in new / row["id"], texpipe.read_image(new / row["id"]):
            found = model.predict(image)._asdict()
            assert found == about({name: row.get(name) for name in found})
            assert [type(found[name]) for name in ("predicted", "confidence", "unknown")] == [
                str,
                float,
                bool,
            ]
    assert bool(model.training.picture(0)) == settings.get("pictures", True)


@pytest.mark.parametrize("layout", ["groups", "twins", "copies"])
def test_the_estimate_is_near_chance_when_only_repeats_could_give_the_label_away(train, tmp_path, layout):
    for scene in range(60):
        whole, label = texture(scene // 2 % 3, scene, 66), "ab"[scene % 2]
        for view in range(1 if layout == "copies" else 3):
            pixels = np.rot90(whole, view) if layout == "groups" else whole[view:, view:][:64, :64]
            save(
                tmp_path
                / "d"
                / label
                / (f"{scene}/{view}.png" if layout == "groups" else f"{scene}-{view}.png"),
                pixels,
            )
    model = train(tmp_path / "d", **({"augment": "gaussian:0.5,1"} if layout == "copies" else {}))
    assert model.estimate["accuracy"] < 70
    assert model.estimate["held_out"] == ("groups" if layout == "groups" else "images")


def test_the_test_images_of_a_given_split_stay_unseen(train, tmp_path):
    write_photos(tmp_path / "d" / "train", 3)
    write_photos(tmp_path / "d" / "test", 2, first=3)
    save(tmp_path / "d" / "test" / "stripes" / "0.png", STRIPES)
    model = train(tmp_path / "d")
    assert (model.classes, len(model.training.ids)) == (CLASSES, 9)
    assert all(name.startswith("train/") for name in model.training.ids)


def test_a_number_is_predicted(train, predict, tmp_path):
    sheet = graded(tmp_path / "graded", "grain")
    train(sheet, target="grain").save(tmp_path / "grain.model")
    model = texpipe.load_model(tmp_path / "grain.model")
    assert model.estimate["r2"] > 0.9
    assert model.predict(tmp_path / "graded" / "29.png").predicted == pytest.approx(2, abs=0.3)
    assert model.predict(STRIPES).unknown
    rows = {row["id"]: row for row in predict(model, sheet)}
    assert (rows["0.png"]["label"], rows["29.png"]["label"]) == (0.5, None)
    assert rows["0.png"]["predicted"] == pytest.approx(0.5, abs=0.1)


def test_band_nodata_patch_and_stride_come_from_the_model_but_globs_do_not(train, predict, tmp_path):
    def write(path, pixels):
        path.parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(
            path, np.stack([0 * pixels + 9, pixels], -1), photometric="minisblack", planarconfig="contig"
        )

    for kind in 0, 2:
        for number in range(4):
            write(tmp_path / "d" / CLASSES[kind] / f"known{number}.tif", texture(kind, number, 64))
    options = DatasetOptions(
        location=str(tmp_path / "d"), band=1, nodata=0, patch=32, stride=16, include="known*"
    )
    model, mosaic = (
        train(options),
        np.hstack([texture(0, 9, 32), texture(2, 9, 32), np.zeros((32, 32), np.uint8)]),
    )
    write(tmp_path / "new" / "mosaic.tif", mosaic)
    rows, found = predict(model, tmp_path / "new"), model.predict(tmp_path / "new" / "mosaic.tif")
    assert [(row["id"], row["top"], row["left"]) for row in rows] == [
        ("mosaic.tif", 0, x) for x in (0, 16, 32, 48)
    ]
    assert (found.left.tolist(), found.predicted.tolist()) == (
        [0, 16, 32, 48],
        [row["predicted"] for row in rows],
    )
    assert (found.predicted[0], found.predicted[2]) == ("bark", "sand")
    assert model.predict(mosaic).novelty == pytest.approx(found.novelty)
    with pytest.raises(ImageError, match="every patch of the image is empty"):
        model.predict(0 * mosaic)


def test_a_mask_hides_pixels_from_a_prediction(model):
    image, mask = np.hstack([texture(0, 77, 64), STRIPES]), np.indices((64, 128))[1] < 64
    assert model.predict(image).unknown
    assert model.predict(image, mask).novelty == pytest.approx(model.predict(image[:, :64]).novelty, rel=1e-3)


def test_one_image_a_class_trains_and_says_that_there_is_no_estimate(train, tmp_path):
    model = train(write_photos(tmp_path / "d", 1, 64))
    assert (model.estimate, model.predict(texture(0, 5, 64)).predicted) == (None, "bark")
    assert "there is no estimate" in model.provenance["findings"][-1]


def test_what_cannot_be_learned_is_refused(train, photos):
    with pytest.raises(InputError, match="at least two classes, and the dataset has only 'bark'"):
        train(DatasetOptions(location=str(photos), include="bark/*", label_from="1"))
    with pytest.raises(InputError, match=r"expected 0 to 0\.5, as in 0\.02"):
        train(photos, unknown_share=2)
