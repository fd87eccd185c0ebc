"""`evaluate` with other classifiers, fused descriptors, degraded copies and numbers."""

import numpy as np
import pytest

import texpipe
from tests.corpora import graded, write_photos
from tests.models.made_up import examples, table
from texpipe import DatasetOptions, InputError
from texpipe.catalog.experiment import Experiment
from texpipe.evaluation import protocols
from texpipe.models import landmarks
from texpipe.models.registry import classifier
from texpipe.models.ridge import KernelRidge
from texpipe.pipeline.evaluate import plan, shared_kernels
from texpipe.pipeline.evaluate.run import run_experiment
from texpipe.pipeline.monitor import Monitor


@pytest.mark.parametrize("shared_rows", [7000, 0])
def test_every_split_is_answered_as_by_a_model_of_its_training_images_alone(
    evaluate, photos, disk, shared_rows, monkeypatch
):
    monkeypatch.setattr(shared_kernels, "SHARED_ROWS", shared_rows)
    specs = ("lbp", "ltp")
    results = evaluate(
        photos, *specs, fuse=True, classifiers=("kernel", "svm"), protocols=("random:train=3,repeats=2",)
    )
    rows = results.summary.to_pylist()
    assert [(row["descriptor"], row["classifier"]) for row in rows] == [
        (name, method) for name in ("lbp", "ltp", "lbp + ltp") for method in ("kernel", "svm")
    ]
    features = {spec: texpipe.open_store(disk).features(spec).to_numpy() for spec in specs}
    labels, members = np.arange(24) // 8, results.splits.to_pylist()
    for row in results.predictions.to_pylist()[::7]:
        outcome = rows[row["outcome"]]
        own = [features[name] for name in outcome["descriptor"].split(" + ")]
        train = sorted({m["row"] for m in members if (m["split"], m["role"]) == (row["split"], "train")})
        learned = classifier(outcome["classifier"]).learn(table(*own).take(train), examples(labels[train]))
        scored = learned.scorer.score([each[[row["row"]]] for each in own])
        assert row["predicted"] == ("bark", "cloth", "sand")[scored.scores.argmax()]
        assert row["distance"] == pytest.approx(scored.distance[0], rel=1e-3)


@pytest.mark.parametrize("method", ["knn", "kernel"])
def test_degraded_copies_restore_the_accuracy_under_that_noise(evaluate, photos, method):
    settings = {"noise": ("blur:1.5",), "classifiers": (method,), "protocols": ("kfold:k=2",)}
    plain = evaluate(photos, **settings).summary["accuracy"].to_pylist()
    augmented = evaluate(photos, augment=("blur:1.5",), **settings).summary["accuracy"].to_pylist()
    assert augmented[1] >= plain[1] + 25
    assert augmented[0] >= plain[0] - 10


def test_landmarks_are_summed_on_the_workers(evaluate, tmp_path, monkeypatch):
    monkeypatch.setattr(KernelRidge, "exact_rows", 10)
    monkeypatch.setattr(landmarks, "LANDMARKS", 12)
    monkeypatch.setattr(landmarks, "TASK_ROWS", 10)
    results = evaluate(
        write_photos(tmp_path / "many", 20, 64), classifiers=("kernel",), protocols=("kfold:k=2",)
    )
    assert results.summary["accuracy"][0].as_py() > 90


@pytest.mark.parametrize(("heading", "given"), [("grain size", 29), ("target", 30), ("label", 30)])
def test_a_column_of_numbers_is_regressed_and_empty_cells_are_left_out(evaluate, tmp_path, heading, given):
    sheet = graded(tmp_path / "graded", heading, given)
    results = evaluate(sheet, target=heading, classifiers=("knn", "kernel", "svm"), protocols=("kfold",))
    for row in results.summary.to_pylist():
        assert (row["tested"], row["accuracy"]) == (given, None)
        assert row["r2"] > 0.85
    own = [row for row in results.predictions.to_pylist() if row["outcome"] == 1]
    assert results.summary["mae"][1].as_py() == pytest.approx(
        np.mean([abs(r["label"] - r["predicted"]) for r in own])
    )


def test_labels_that_are_measurements_get_a_hint_and_text_is_no_target(evaluate, tmp_path, photos):
    with pytest.raises(InputError, match="add --target label"):
        evaluate(graded(tmp_path / "graded", "label", 30))
    with pytest.raises(InputError, match=r"bark/0\.png is 'bark', but a target must be a plain number"):
        evaluate(photos, target="label")


@pytest.mark.parametrize(
    ("specs", "remark"),
    [((), "tests a sample of 5 images"), (("kfold",), "compares 24 test images with 24 training images")],
)
def test_a_large_evaluation_says_how_it_is_bounded_or_what_it_costs(
    cluster, photos, disk, monkeypatch, specs, remark
):
    for module in protocols, plan:
        monkeypatch.setattr(module, "LARGE", 10)
        monkeypatch.setattr(module, "TESTED", 5)
    monitor, notes = Monitor(), []
    monitor.note = notes.append
    experiment = Experiment(
        dataset=DatasetOptions(location=str(photos)), descriptors=("lbp",), protocols=specs, store=disk
    )
    results = run_experiment(experiment, cluster, monitor, command="test").results
    assert any(remark in note for note in notes)
    assert results.summary["tested"][0].as_py() == (24 if specs else 5)
