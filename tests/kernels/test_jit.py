import os
import subprocess
import sys

import pytest

from tests.support import ROOT

HEADER = "from texpipe.kernels.jit import kernel\n"
MODULES = {
    "__init__": "",
    "constants": "STEP = 1\n",
    "callee": HEADER + "from toy.constants import STEP\n@kernel()\ndef step(x): return x + STEP\n",
    "caller": HEADER + "from .callee import step\n@kernel()\ndef twice(x): return step(step(x))\n",
    "other": HEADER + "def times(n):\n    @kernel()\n    def scale(x): return n * x\n    return scale\n",
}
SCRIPT = """
from texpipe.kernels import jit
from toy import caller, other
compiled = []
jit.on_compile(lambda name: compiled.append(name.split(".")[1]))
print(caller.twice(0), other.times(2)(1), other.times(3)(1), *compiled)
"""
EVERYTHING = ["caller", "callee", "other", "other"]


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """A package of kernels, and a home and a temporary folder of its own."""
    for folder in ("toy", "home", "temporary"):
        (tmp_path / folder).mkdir()
    for name, source in MODULES.items():
        (tmp_path / "toy" / f"{name}.py").write_text(source)
    for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), str(ROOT)]))
    return tmp_path / "toy"


def run(processes=1):
    started = [
        subprocess.Popen([sys.executable, "-c", SCRIPT], stdout=subprocess.PIPE) for _ in range(processes)
    ]
    lines = [process.communicate()[0].decode().split() for process in started]
    assert not any(process.returncode for process in started)
    return lines


def test_processes_share_each_compilation_and_an_edit_recompiles_only_what_depends_on_it(toy):
    first, second = run(processes=2)
    assert first[:3] == second[:3] == ["2", "2", "3"]
    assert sorted(first[3:] + second[3:]) == sorted(EVERYTHING)
    (toy / "constants.py").write_text("STEP = 50\n")
    assert run() == [["100", "2", "3", "caller", "callee"]]
    assert len(list(toy.glob("__pycache__/*.kernel"))) == len(EVERYTHING)


def test_kernels_are_kept_even_if_the_install_and_the_home_cannot_be_written(toy):
    # A file in place of a folder stops root too.
    (toy / "__pycache__").touch()
    (toy.parent / "home").rmdir()
    (toy.parent / "home").touch()
    assert run() == [["2", "2", "3", *EVERYTHING]]
    assert run() == [["2", "2", "3"]]

    (private,) = (toy.parent / "temporary").iterdir()
    private.chmod(0o777)
    assert run() == [["2", "2", "3", *EVERYTHING]], "a folder that others can write to is not trusted"


def test_a_module_that_is_edited_and_reloaded_gets_new_kernels(toy):
    script = (
        "import importlib, pathlib; from toy import callee; print(callee.step(0));"
        "path = pathlib.Path(callee.__file__); path.write_text(path.read_text().replace('+ STEP', '- 70'));"
        "print(importlib.reload(callee).step(0))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"1", b"-70"]


def test_a_truncated_kernel_is_compiled_again(toy):
    run()
    for path in toy.glob("__pycache__/*.kernel"):
        path.write_bytes(path.read_bytes()[:1000])
    assert run()[0][:3] == ["2", "2", "3"]
    assert all(path.stat().st_size > 1000 for path in toy.glob("__pycache__/*.kernel"))
