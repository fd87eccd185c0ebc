import subprocess
import sys

import numpy as np
import pytest

from texpipe import InputError, descriptor
from texpipe.descriptors import registry

PLUG_IN = """
from dataclasses import dataclass
from texpipe.descriptors.base import Block, Codes, Descriptor

@dataclass(frozen=True, kw_only=True)
class Bright(Descriptor):
    name, summary, citation, revision = "bright", "Bright pixels", "", 1
    blocks, halo, min_size = (Block("pixels", {"bright": 2}),), 0, 1
    level: int = 10

    def codes(self, tile):
        yield Codes(tile.pixels >= self.level, tile.area(0, 0))
"""
ENTRY_POINTS = """[texpipe.descriptors]
bright = lamps:Bright
lbp = lamps:Bright
alias = lamps:Bright
plain = lamps:Block
broken = lamps.missing:Bright
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / "lamps.py").write_text(PLUG_IN)
    (info := tmp_path / "lamps-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: lamps\nVersion: 1\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path)
    registry._plug_ins.cache_clear()
    yield
    registry._plug_ins.cache_clear()


def test_a_plug_in_is_listed_and_takes_parameters(installed):
    assert "bright" in registry.names()
    assert descriptor("bright:level=3").describe(np.arange(12).reshape(3, 4)).tolist() == [0.25, 0.75]


def test_a_plug_in_cannot_replace_a_built_in(installed):
    assert descriptor("lbp").n_bins == 54


@pytest.mark.parametrize(
    ("name", "message"),
    [("alias", "calls itself 'bright'"), ("plain", "must be a Descriptor"), ("broken", "cannot be loaded")],
)
def test_a_faulty_plug_in_is_named(installed, name, message):
    with pytest.raises(InputError, match=f"plug-in {name} .*{message}"):
        descriptor(name)


@pytest.mark.parametrize(("spec", "suggestion"), [("ambpp", "ambp"), ("ambp:max_windw=5", "max_window")])
def test_a_misspelling_gets_a_suggestion(spec, suggestion):
    with pytest.raises(InputError, match=f"did you mean '{suggestion}'"):
        descriptor(spec)


def test_equal_parameters_give_one_spec():
    assert descriptor("LBP: rings=8X1.0 + 16x2+24x3., levels=0").spec == descriptor("lbp").spec


def test_a_compiled_lbp_starts_without_the_heavy_libraries():
    descriptor("lbp").describe(np.zeros((9, 9), np.uint8))
    script = (
        "import sys, numpy, texpipe; texpipe.descriptor('lbp').describe(numpy.zeros((9, 9), 'u1'));"
        "print(*{'dask', 'prefect', 'pyarrow', 'scipy.linalg', 'scipy.ndimage', 'zarr'} & set(sys.modules))"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""
    )
