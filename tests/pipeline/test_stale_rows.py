"""Rows are reused only for the content and the code that made them."""

import os

import pytest

from tests.commands import Command
from tests.corpora import assert_holds, save, texture
from texpipe.datasets import walk

PLUG_IN = """
from dataclasses import dataclass
from texpipe.descriptors.patterns.lbp import Lbp

@dataclass(frozen=True, kw_only=True)
class Scaled(Lbp):
    name = "scaled"

    def finish(self, sums):
        from gains import GAIN
        return super().finish(sums) * GAIN * 1
"""


def test_swapped_folders_of_files_with_equal_names_sizes_and_times_get_their_own_rows(
    extract, disk, tmp_path, monkeypatch
):
    class SameTimes:
        def __init__(self, stat):
            self.st_size, self.st_ino, self.st_mtime_ns, self.st_ctime_ns = stat.st_size, stat.st_ino, 1, 1

    stamp, folder = walk._local_stamp, tmp_path / "d"
    monkeypatch.setattr(walk, "_local_stamp", lambda stat, settled: stamp(SameTimes(stat), settled))
    for kind, label in enumerate("ac"):
        for number in range(3):
            save(folder / label / f"{number}.bmp", texture(kind, number))
    extract(folder, disk)
    for old, new in ("a", "b"), ("c", "a"), ("b", "c"):
        os.rename(folder / old, folder / new)
    assert extract(folder, disk) == (0, 6, 0)
    assert_holds(disk, folder)


@pytest.mark.parametrize("edited", ["scaled.py", "gains.py"])
def test_editing_a_plug_in_or_a_module_that_it_imports_computes_its_rows_again(photos, tmp_path, edited):
    home = tmp_path / "plug-in"
    (about := home / "scaled-1.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Name: scaled\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[texpipe.descriptors]\nscaled = scaled:Scaled\n")
    (home / "scaled.py").write_text(PLUG_IN)
    (home / "gains.py").write_text("GAIN = 1\n")

    def computed():
        return Command(
            "extract", photos, "-d", "scaled", "--json", cwd=tmp_path, PYTHONPATH=str(home)
        ).json()["computed"]

    assert [computed(), computed()] == [24, 0]
    (home / edited).write_text((home / edited).read_text().replace(" 1\n", " 20\n"))
    assert computed() == 24
