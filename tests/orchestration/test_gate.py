import shutil

import pytest

from texpipe import DatasetOptions
from texpipe.catalog.experiment import Experiment
from texpipe.errors import TexpipeError
from texpipe.orchestration.gate import Baseline, check_accuracy, measured
from texpipe.pipeline.evaluate.run import run_experiment
from texpipe.pipeline.monitor import Monitor


def results(accuracy, descriptor="lbp", images=40, classes="abc"):
    row = {"classifier": "knn", "protocol": "fixed", "problem": None, "noise": None, "level": None}
    return Baseline.of([row | {"descriptor": descriptor, "accuracy": accuracy}], images, classes)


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


@pytest.mark.parametrize(
    ("remnant", "lacking"),
    [({"images": 14}, "26 of the 40 images"), ({"classes": "ab"}, "1 of the 3 classes")],
)
def test_a_remnant_of_the_dataset_is_never_the_measure_of_the_whole(tmp_path, remnant, lacking):
    check_accuracy(results(100, **remnant), tmp_path, "first", 1)
    assert f"baseline lacked {lacking}" in check_accuracy(results(80), tmp_path, "first", 1)
    with pytest.raises(TexpipeError, match=f"lacks {lacking}"):
        check_accuracy(results(100, **remnant), tmp_path, "first", 1)
    check_accuracy(results(100, images=30), tmp_path, "first", 1)
    assert "1 results are within" in check_accuracy(results(80), tmp_path, "first", 1)
    with pytest.raises(TexpipeError, match=r"fell from 80\.00%"):
        check_accuracy(results(70, images=50), tmp_path, "first", 1)


def test_a_baseline_of_release_0_1_still_holds(tmp_path):
    (tmp_path / "first.baseline.json").write_text('{"lbp fixed": 90}')
    for _ in range(2):
        with pytest.raises(TexpipeError, match=r"fell from 90\.00%"):
            check_accuracy(results(80), tmp_path, "first", 1)
        check_accuracy(results(89.5), tmp_path, "first", 1)


def test_an_evaluation_that_has_lost_a_class_fails_the_gate(photos, tmp_path, cluster):
    def gate():
        dataset, store = DatasetOptions(location=str(photos)), str(tmp_path / "store")
        experiment = Experiment(dataset=dataset, descriptors=("lbp",), store=store)
        check_accuracy(measured(run_experiment(experiment, cluster, Monitor(), command="")), tmp_path, "a", 1)

    gate()
    shutil.rmtree(photos / "sand")
    with pytest.raises(TexpipeError, match="lacks 1 of the 3 classes, such as sand"):
        gate()
