from collections import Counter

from tests.datasets.samples import column
from texpipe.datasets.synthetic import write_demo


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_demo_is_seeded_and_mends_itself_without_touching_the_rest(tmp_path):
    write_demo(tmp_path)
    first = contents(tmp_path)
    assert list(Counter(column(tmp_path, "label").values()).values()) == [30] * 12
    assert len(set(first.values())) == len(first) == 360
    lost, kept = sorted(first)[:2]
    lost.unlink()
    written = kept.stat().st_mtime_ns
    write_demo(tmp_path)
    assert contents(tmp_path) == first
    assert kept.stat().st_mtime_ns == written
