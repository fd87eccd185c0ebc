import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr

from tests.datasets.samples import (
    assert_holds,
    assert_same,
    column,
    encoded,
    manifest,
    noise,
    opened,
    put,
    read_all,
    tree,
)
from tests.minio import upload
from texpipe import ImageError, InputError, TexpipeError, read_image
from texpipe.datasets.files import Files
from texpipe.datasets.options import DatasetOptions
from texpipe.images import streams
from texpipe.locations import object_store
from texpipe.pixels import Box


def test_a_bucket_is_read_like_a_folder(minio, tmp_path):
    images = tree(tmp_path, "bark/a/1.png", "é #1/b/50% ?.PNG") | {"bark/a/scan.zarr": noise(9, 9)}
    zarr.create_array(tmp_path / "bark/a/scan.zarr", data=images["bark/a/scan.zarr"], chunks=(4, 4))
    tree(tmp_path, "__MACOSX/1.png", "bark/._1.png", "features/a.zarr/c/0")
    put(tmp_path / "features/texpipe-store.json", "{}")
    uri = upload(tmp_path, minio.new_uri())
    upload(tmp_path, f"{uri}-sibling")
    assert_holds(uri, images)
    assert (column(uri, "label"), column(uri, "group")) == (
        column(tmp_path, "label"),
        column(tmp_path, "group"),
    )
    assert_same(read_image(f"{uri}/bark/a/1.png"), images["bark/a/1.png"])
    here, there = (Files(DatasetOptions(location=location)) for location in (str(tmp_path), uri))
    assert [here.identify(name, None).content for name in images] == [
        there.identify(name, None).content for name in images
    ]


def test_a_remote_stamp_follows_the_content(minio, tmp_path):
    tree(tmp_path, "1.png", "2.png")
    before = column(uri := upload(tmp_path, minio.new_uri()), "stamp")
    object_store(uri).put("2.png", (tmp_path / "1.png").read_bytes())
    after = column(uri, "stamp")
    assert (after["1.png"] == before["1.png"], after["2.png"] == before["2.png"]) == (True, False)


def test_remote_manifests_masks_and_archives_are_read(minio, tmp_path):
    images = tree(tmp_path / "photos", "bark/1.png")
    region = noise(6, 8) > 99
    put(tmp_path / "masks/bark/1.png", encoded(region))
    put(tmp_path / "photos/m.csv", "path,mask\nbark/1.png,../masks/bark/1.png\n")
    put(tmp_path / "photos/wrong.csv", "path\nbark/2.png\n")
    for kind in ("zip", "tar"):
        shutil.make_archive(tmp_path / "packed", kind, tmp_path / "photos")
    uri = upload(tmp_path, minio.new_uri())
    for name in ("packed.zip", "packed.tar", "photos/m.csv"):
        assert_holds(f"{uri}/{name}", images)
    assert_same(read_all(f"{uri}/photos/m.csv")["bark/1.png"][1], region)
    assert_same(read_all(tmp_path / "photos", masks=f"{uri}/masks")["bark/1.png"][1], region)
    with pytest.raises(InputError, match=r"line 2: there is no file bark/2\.png"):
        manifest(f"{uri}/photos/wrong.csv")


@pytest.mark.parametrize("name", ["scan.tif", "scan.npy"])
def test_a_box_of_a_large_object_fetches_little_and_notices_a_change(minio, tmp_path, monkeypatch, name):
    image, box = noise(4200, 4200), Box(3000, 1000, 3100, 1300)
    if name.endswith(".npy"):
        np.save(tmp_path / name, image)
    else:
        tifffile.imwrite(tmp_path / name, image, tile=(256, 256))
    uri = upload(tmp_path, minio.new_uri())
    fetched, read_range = [], streams._read_range
    monkeypatch.setattr(streams, "_read_range", lambda *a: fetched.append(a[2] - a[1]) or read_range(*a))
    with opened(f"{uri}/{name}") as picture:
        assert_same(picture.read(box)[0], image[box.slices])
        assert 0 < sum(fetched) < image.nbytes / 4
        object_store(uri).put(name, b"replaced")
        with pytest.raises(ImageError, match="changed during the run"):
            picture.read(Box(1000, 0, 1100, 100))


def test_what_is_missing_from_a_bucket_is_named(minio):
    uri = minio.new_uri()
    with pytest.raises(InputError, match="holds no images"):
        manifest(uri)
    with pytest.raises(InputError, match="no such folder or file"):
        manifest(f"{uri}/m.csv")
    with pytest.raises(InputError, match="nothing is there"):
        Files(DatasetOptions(location=uri)).check()
    with pytest.raises(ImageError, match="no such file"):
        read_image(f"{uri}/1.png")


def test_folder_markers_odd_names_and_a_finders_icon_are_read_as_on_disk(minio, tmp_path):
    images = tree(tmp_path, "bark/1.png", "sand/2.png") | {"sand/#1 50%41.zarr": noise(9, 9)}
    zarr.create_array(tmp_path / "sand/#1 50%41.zarr", data=images["sand/#1 50%41.zarr"], chunks=(4, 4))
    (tmp_path / "empty").mkdir()
    client, uri = minio.client(), upload(tmp_path, minio.new_uri())
    bucket, key = uri.split("/")[2:]
    for folder in tmp_path, *filter(Path.is_dir, tmp_path.rglob("*")):
        client.put_object(Bucket=bucket, Key=f"{key}{str(folder).removeprefix(str(tmp_path))}/")
    for _ in "through obstore", "past a key that it cannot list":
        assert_holds(uri, images)
        assert manifest(uri).reading == manifest(tmp_path).reading
        here, there = (Files(DatasetOptions(location=location)) for location in (str(tmp_path), uri))
        assert all(here.identify(name, None).content == there.identify(name, None).content for name in images)
        put(tmp_path / "bark/Icon\r", "icon")
        client.put_object(Bucket=bucket, Key=f"{key}/bark/Icon\r", Body=b"icon")


def test_a_profile_gives_the_keys_and_the_region(minio, tmp_path, monkeypatch):
    images = tree(tmp_path / "photos", "1.png")
    uri, given = upload(tmp_path / "photos", minio.new_uri()), minio.environment
    keys = [f"{name.lower()} = {given[name]}" for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")]
    files = {
        "AWS_SHARED_CREDENTIALS_FILE": put(tmp_path / "credentials", "\n".join(["[lab]", *keys])),
        "AWS_CONFIG_FILE": put(tmp_path / "config", "[profile lab]\nregion = eu-north-1"),
    }
    for name, value in (files | {"AWS_PROFILE": "lab"}).items():
        monkeypatch.setenv(name, str(value))
    for name in "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION":
        monkeypatch.delenv(name)
    # Checked before any request, since a client without keys would go looking for some.
    client = object_store(uri)
    assert client.credential_provider()["access_key_id"] == given["AWS_ACCESS_KEY_ID"]
    assert client.config["region"] == "eu-north-1"
    assert_holds(uri, images)
    monkeypatch.setenv("AWS_PROFILE", "lba")
    with pytest.raises(InputError, match=r"AWS_PROFILE=lba: .*could not be found"):
        object_store(uri)


def test_keys_that_change_in_a_running_process_are_used(minio, monkeypatch):
    object_store(uri := minio.new_uri()).put("a.png", b"no image")
    with pytest.raises(ImageError, match="not an image"):
        read_image(f"{uri}/a.png")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "another")
    with pytest.raises(TexpipeError, match="access denied"):
        read_image(f"{uri}/a.png")
