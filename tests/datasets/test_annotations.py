import shutil

import numpy as np
import pytest

from tests.datasets.samples import assert_same, column, encoded, manifest, noise, put, read_all
from tests.minio import upload
from texpipe.datasets import annotations, flatness


def blob(seed=0, value=255):
    mask = np.zeros((32, 32), np.uint8)
    mask[4 + seed % 9 : 20, 6:19] = value
    return mask


def write(folder, paths, draw=lambda seed: noise(32, 32, seed=seed)):
    for seed, path in enumerate(paths):
        put(folder / path, encoded(draw(seed), "JPEG" if path.endswith(".jpg") else "PNG"))


def annotated(found):
    return dict(zip(found.table["id"].to_pylist(), found.annotations.to_pylist(), strict=True))


@pytest.mark.parametrize(
    ("image", "masks"),
    [
        ("{c}/Part{n}.jpg", ["{c}/Part{n}_label.bmp"]),
        ("{c}/Imgs/{n}.jpg", ["{c}/Imgs/{n}.png"]),
        ("{c}/{n}.jpg", ["{c}/{n}.jpg.png"]),
        ("{c}/Train/{n}.PNG", ["{c}/Train/Label/{n}_label.PNG"]),
        ("{c}/{n}.png", ["{c}/{n}_GT.jpg"]),
        ("{c}/img_{n}.png", ["{c}/mask_{n}.png"]),
        ("{c}/{c} ({n}).png", ["{c}/{c} ({n})_mask.png", "{c}/{c} ({n})_mask_1.png"]),
        ("{c}/{c}{n}.png", ["Mask_images/{c}{n}_mask1.png", "Mask_images/{c}{n}_mask2.png"]),
        ("test/{c}/{n}.png", ["ground_truth/{c}/{n}/0.png", "ground_truth/{c}/{n}/1.png"]),
        ("{c}/Data/Images/{n}.JPG", ["{c}/Data/Masks/{n}.png"]),
        ("images/{c}/{n}.png", ["annotations/{c}/{n}.png", "labels/{c}/{n}_dent.png"]),
        ("JPEGImages/{c}/{n}.jpg", ["SegmentationClass/{c}/{n}.png"]),
        ("train/{c}/{n}.png", ["train_masks/{c}/{n}.png"]),
        ("train/{c}/{n}.png", ["trainannot/{c}/{n}.png"]),
        ("Bilder/{c}/{n}.png", ["Masken/{c}/{n}.png"]),
        ("{c}/{n}.jpg", ["{c}/{n} outline.png", "{c}/{n}_m.png"]),
        ("mask_study/{c}/{n}.png", ["mask_study/{c}/{n}Mask.png"]),
    ],
)
def test_masks_are_kept_with_their_images_and_not_applied(tmp_path, image, masks):
    cases = [{"c": c, "n": n} for c in ("crack", "label") for n in range(3)]
    expected = {image.format(**case): [mask.format(**case) for mask in masks] for case in cases}
    write(tmp_path, expected)
    write(tmp_path, [mask for own in expected.values() for mask in own], blob)
    found = manifest(tmp_path)
    assert annotated(found) == expected
    assert set(found.table["label"].to_pylist()) == {"crack", "label"}
    assert (found.reading.masks, found.table["mask"].null_count) == (6 * len(masks), 6)
    assert len(manifest(tmp_path, annotations="none").table) == 6 + 6 * len(masks)


@pytest.mark.parametrize("name", ["masks", "label", "with_mask"])
@pytest.mark.parametrize("others", [["hats"], ["hats", "coats"]])
@pytest.mark.parametrize("form", ["{c}/{n}.png", "train/{c}/{c}_{n}.png"])
@pytest.mark.parametrize("binary", [False, True])
def test_a_class_may_be_named_like_masks(tmp_path, name, others, form, binary):
    paths = {form.format(c=c, n=n): c for c in (name, *others) for n in range(3)}
    write(tmp_path, paths, lambda seed: noise(32, 32, seed=seed) > 99 if binary else noise(32, 32, seed=seed))
    assert column(tmp_path, "label") == paths


def test_binary_images_can_have_masks(tmp_path):
    write(tmp_path, ["a/1.png", "a/1_mask.png", "b/images/1.png", "b/masks/1.png"], blob)
    assert annotated(manifest(tmp_path)) == {"a/1.png": ["a/1_mask.png"], "b/images/1.png": ["b/masks/1.png"]}


def test_a_photograph_in_two_formats_or_named_like_a_mask_is_an_image(tmp_path):
    write(tmp_path, paths := ["1.jpg", "1.png", "bottle.png", "bottle_label.png"])
    assert list(column(tmp_path, "id")) == paths


@pytest.mark.parametrize("draw", [blob, lambda seed: noise(32, 32, seed=seed)])
def test_copies_with_a_tail_to_their_names_are_images_if_they_hold_what_the_others_do(tmp_path, draw):
    write(tmp_path, paths := ["1.png", "1_flipped.png", "2.png", "2_flipped.png"], draw)
    assert list(column(tmp_path, "id")) == paths


def test_a_class_that_looks_like_masks_of_nothing_is_kept_and_named(tmp_path):
    write(tmp_path, ["cork/1.png", "wool/2.png"])
    write(tmp_path, ["labels/7.png"], blob)
    reading = manifest(tmp_path).reading
    assert (reading.images, "--annotations 'labels'" in reading.warnings[0]) == (3, True)
    assert list(column(tmp_path, "id", annotations="labels")) == ["cork/1.png", "wool/2.png"]


def test_a_mask_goes_to_the_faulty_one_of_its_namesakes_and_may_be_applied(tmp_path):
    write(tmp_path, ["test/good/0.png", "test/crack/0.png", "train/good/0.png"])
    write(tmp_path, ["ground_truth/crack/0_mask.png", "ground_truth/crack/9_mask.png"], blob)
    assert list(annotated(manifest(tmp_path)).values()) == [["ground_truth/crack/0_mask.png"], [], []]
    read = read_all(tmp_path, masks=str(tmp_path / "ground_truth"), include="crack")
    assert_same(read["test/crack/0.png"][1], blob() > 0)


def test_few_files_are_decoded_and_none_in_a_plain_dataset(tmp_path, monkeypatch):
    seen, is_flat = [], flatness.is_flat
    monkeypatch.setattr(flatness, "is_flat", lambda pixels: seen.append(1) or is_flat(pixels))
    monkeypatch.setattr(annotations, "_SLICE", 7)  # so that pairs straddle the slices
    write(tmp_path, [f"{n % 10}/{n}.jpg" for n in range(60)] + ["damask/1.png", "unlabelled/1.png"])
    assert (manifest(tmp_path).reading.images, seen) == (62, [])
    write(tmp_path, [f"{n % 10}/{n}.png" for n in range(60)], blob)
    assert (manifest(tmp_path).reading.masks, len(seen)) == (60, 12)


def test_masks_are_found_in_archives_and_buckets(tmp_path, minio):
    write(tmp_path / "d", images := ["a/1.jpg", "b/1.jpg"])
    write(tmp_path / "d", ["a/1.png", "b/1.png"], blob)
    archives = [shutil.make_archive(tmp_path / "d", kind, tmp_path / "d") for kind in ("zip", "tar")]
    for location in (*archives, upload(tmp_path / "d", minio.new_uri())):
        assert {name: len(masks) for name, masks in annotated(manifest(location)).items()} == dict.fromkeys(
            images, 1
        )


def test_masks_are_flat_and_dark_or_coarse_photographs_are_not():
    soft = blob()
    soft[3, 6:19] = np.arange(13) * 19
    for mask in (blob(value=0), blob(value=1), soft, np.dstack([blob(), blob(3), blob(5)]), noise(9, 9) % 5):
        assert flatness.is_flat(mask)
    dark = noise(32, 32) // 16
    dark[5, 5] = 255
    for photo in (noise(32, 32) // 64 * 64, np.where(blob(), noise(32, 32), 0), noise(32, 32) / 255, dark):
        assert not flatness.is_flat(photo)
