import json
from importlib.util import find_spec

import pytest

from tests.support import absent
from texpipe import TexpipeError, descriptor

SMALL = "deep:model=resnet18.a1_in1k,size=64"


@pytest.fixture(scope="session")
def small():
    """ResNet-18 with its real weights, shown small views."""
    if not find_spec("timm"):
        absent('the extra "deep" is not installed')
    method = descriptor(SMALL)
    try:
        method.weights_digest  # noqa: B018
    except TexpipeError as error:
        absent(str(error))
    return method


@pytest.fixture
def saved(small, tmp_path):
    """Saves a tiny untrained network in a folder, as timm does, and returns the folder."""
    import timm
    import torch
    from safetensors.torch import save_file

    def save(architecture="test_vit", seed=0):
        torch.manual_seed(seed)
        model, folder = timm.create_model(architecture), tmp_path / "network"
        folder.mkdir(exist_ok=True)
        save_file(model.state_dict(), folder / "model.safetensors")
        config = {"architecture": architecture, "pretrained_cfg": model.pretrained_cfg}
        (folder / "config.json").write_text(json.dumps(config))
        return folder

    return save
