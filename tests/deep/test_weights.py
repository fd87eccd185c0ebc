"""Naming a network, and knowing which one made a row."""

import os
import subprocess
import sys

import pytest

import texpipe
from tests.corpora import texture, write_photos
from texpipe import InputError, TexpipeError, descriptor
from texpipe.recipes.recipe import Recipe

WITHOUT_THE_EXTRA = """
import sys
sys.modules.update(dict.fromkeys(["torch", "timm", "huggingface_hub", "safetensors"]))
from texpipe.cli import main
main()
"""


def without_the_extra(*arguments, cwd):
    command = [sys.executable, "-c", WITHOUT_THE_EXTRA, *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_without_the_extra_it_is_listed_and_its_use_gives_the_install_command(photos):
    assert "pretrained network" in without_the_extra("descriptors", cwd=photos).stdout
    done = without_the_extra("extract", "photos", "-d", "deep", "--workers", "1", cwd=photos.parent)
    assert done.returncode == 2
    assert 'pip install ".[deep]"' in done.stderr


def test_a_driver_knows_the_recipe_without_torch_or_the_hub(small):
    script = (
        "import sys, texpipe; from texpipe.recipes.recipe import Recipe;"
        f"print(Recipe(texpipe.descriptor({small.spec!r})).key, 'torch' in sys.modules,"
        "sys.modules['huggingface_hub'].constants.HF_HUB_DISABLE_TELEMETRY)"
    )
    quiet = ["env", "-u", "DO_NOT_TRACK", "-u", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_OFFLINE=1"]
    done = subprocess.run([*quiet, sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == [Recipe(small).key, "False", "True"], done.stderr


def test_a_first_use_downloads_the_weights_however_long_the_hubs_timeout(small, tmp_path):
    script = f"import texpipe; print(texpipe.descriptor('deep:model=timm/{small.model}').weights_digest)"
    fresh = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_ETAG_TIMEOUT": "2000000000"}
    done = subprocess.run([sys.executable, "-c", script], env=fresh, capture_output=True, text=True)
    assert done.stdout.strip() == small.weights_digest, done.stderr


def test_weights_that_cannot_be_downloaded_are_explained(small, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(TexpipeError, match=r"cannot download someone/absent .* in a folder"):
        descriptor("deep:model=someone/absent").describe(texture(0, 0))


def test_one_model_has_one_spec(tmp_path, monkeypatch):
    assert descriptor("deep:model=hf-hub:timm/resnet18.a1_in1k") == descriptor("deep:model=resnet18.a1_in1k")
    monkeypatch.chdir(tmp_path)
    assert descriptor("deep:model=./mine").model == str(tmp_path / "mine")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ("model=resnet18.a1_in1", "did you mean 'resnet18.a1_in1k'"),
        ("model=a/b/c", "expected a timm name"),
        ("model=./absent", "cannot read .*config.json"),
        ("model=resnet18.a1_in1k,size=32,layers=6", "has only 5"),
        ("layers=0", "at least 1"),
        ("size=100000", "expected 32 to 2048"),
    ],
)
def test_a_bad_spec_is_explained(small, parameters, message):
    with pytest.raises(InputError, match=message):
        descriptor(f"deep:{parameters}").describe(texture(0, 0))


def test_a_size_that_would_leave_a_margin_unseen_is_refused(saved):
    with pytest.raises(InputError, match=r"squares of 4 pixels.*use size=36"):
        descriptor(f"deep:model={saved('test_convnext')},size=34").describe(texture(0, 0))


def test_a_pickle_is_never_loaded(saved, monkeypatch):
    import torch
    from safetensors.torch import load_file

    folder = saved()
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("a pickle was loaded"))
    spec = f"deep:model={folder},size=32"
    descriptor(spec).describe(texture(0, 0))
    (folder / "model.safetensors").write_bytes((folder / "pytorch_model.bin").read_bytes())
    with pytest.raises(InputError, match="cannot be loaded"):
        descriptor(spec).describe(texture(0, 0))
    (folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match="reads no other format"):
        descriptor(spec).describe(texture(0, 0))


def test_other_weights_are_refused_by_a_model_and_computed_again_by_a_store(saved, cluster, tmp_path):
    folder, spec = write_photos(tmp_path / "known", 4), f"deep:model={saved()},size=32"
    where = {"store": tmp_path / "store", "client": cluster.client}
    model = texpipe.train(folder, spec, **where)
    model.save(tmp_path / "a.model")
    before = texpipe.open_store(where["store"]).features(spec).to_numpy()
    saved(seed=1)
    with pytest.raises(InputError, match=r"a\.model was trained with other weights for deep:.*digest"):
        texpipe.load_model(tmp_path / "a.model")
    with pytest.raises(InputError, match="this work began with"):
        model.predict(texture(0, 0))
    assert set(texpipe.extract(folder, spec, **where)["status"].to_pylist()) == {"computed"}
    assert (texpipe.open_store(where["store"]).features(spec).to_numpy() != before).any(axis=1).all()
    saved(seed=0)
    assert texpipe.load_model(tmp_path / "a.model").classes == ("bark", "cloth", "sand")
