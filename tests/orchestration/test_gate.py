import pytest

from texpipe.errors import TexpipeError
from texpipe.orchestration.gate import check_accuracy


def results(accuracy, descriptor="lbp"):
    row = {"classifier": "knn", "protocol": "fixed", "problem": None, "noise": None, "level": None}
    return [row | {"descriptor": descriptor, "accuracy": accuracy}]


def test_a_slow_decline_fails_and_keeps_failing_until_it_is_accepted(tmp_path):
    for accuracy in (80.0, 90.1, 89.6, 89.1):
        check_accuracy(results(accuracy), tmp_path, "a/b", 1)
    for _ in range(2):
        with pytest.raises(TexpipeError, match=r"lbp fixed fell from 90\.10% to 88\.90%"):
            check_accuracy(results(88.9), tmp_path, "a/b", 1)
    [baseline] = tmp_path.iterdir()
    baseline.unlink()
    assert "1 are new" in check_accuracy(results(88.9), tmp_path, "a/b", 1)


def test_other_descriptors_and_experiments_have_baselines_of_their_own(tmp_path):
    check_accuracy(results(90), tmp_path, "first", 1)
    assert "1 are new" in check_accuracy(results(50, "mbp"), tmp_path, "first", 1)
    assert "1 are new" in check_accuracy(results(50), tmp_path, "second", 1)


def test_a_damaged_baseline_is_not_taken_for_a_fresh_start(tmp_path):
    (tmp_path / "first.baseline.json").write_text("[")
    with pytest.raises(TexpipeError, match="damaged"):
        check_accuracy(results(50), tmp_path, "first", 1)
