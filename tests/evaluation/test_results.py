import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import stats

from texpipe import InputError, nearest
from texpipe.evaluation.protocols import Samples, Split, protocol
from texpipe.evaluation.results import SCHEMAS, Outcome, Trial, collect
from texpipe.evaluation.statistics import holm, vote

NO_FAILURES = pa.table({"id": pa.array([], pa.string()), "reason": pa.array([], pa.string())})


def samples(labels, sources=None, groups=None):
    sources = np.arange(len(labels)) if sources is None else np.asarray(sources)
    return Samples(np.asarray(labels, np.int32), ("a", "b", "c"), groups, (), sources, sources)


def trial(train, test, neighbours, index=0, repeat=0):
    """Training rows are numbered by their class."""
    rows = np.array(neighbours, int)
    return Trial(Split(None, index, np.array(train, int), np.array(test, int)), repeat, rows, rows, rows / 10)


def outcome(*trials, name="lbp"):
    return Outcome(name, name, "knn", "fixed", None, None, None, "chi2", 1, 54, 0.001, None, trials)


def results(data, *outcomes):
    ids = pa.array([f"{row}.png" for row in range(len(data.labels))])
    return collect(outcomes, data, ids, NO_FAILURES, {"name": "test"})


def binary(right, name="lbp", **options):
    """Rows 0 and 1 train, and every further row has class a."""
    return outcome(trial([0, 1], np.arange(len(right)) + 2, np.where(right, 0, 1), **options), name=name)


HUNDRED = samples([0, 1] + [0] * 100)


def test_votes_go_to_the_majority_and_ties_to_the_nearer():
    labels = np.array([[2, 1, 1, 0], [3, 1, 1, 3], [0, 1, 2, 3], [2, -1, -1, -1], [0, 2, 2, -1]])
    assert vote(labels).tolist() == [1, 3, 0, 2, 2]


def test_tables_agree_with_a_worked_example():
    data = samples([0, 1, 2, 0, 0, 0, 1], sources=[0, 1, 2, 0, 4, 5, 6])
    found = results(data, outcome(trial([0, 1, 2], [3, 4, 5, 6], [0, 0, 2, 1])))
    (row,) = found.summary.to_pylist()
    assert (row["accuracy"], row["std"], row["splits"], row["tested"]) == (75, 0, 1, 4)
    assert (row["duplicates"], row["untested_classes"]) == (1, 1)
    assert row["balanced_accuracy"] == pytest.approx((200 / 3 + 100) / 2)
    assert found.per_class["count"].to_pylist() == [3, 1]
    cells = [tuple(cell.values()) for cell in found.confusion.to_pylist()]
    assert cells == [(0, "a", "a", 2), (0, "a", "c", 1), (0, "b", "b", 1)]
    assert tuple(found.predictions.to_pylist()[2].values())[3:9] == (5, "5.png", "a", "c", 2, "2.png")
    assert found.splits["role"].to_pylist() == ["train"] * 3 + ["test"] * 4


@pytest.mark.parametrize("n_right", [0, 37, 99, 100])
def test_one_split_gets_wilsons_interval(n_right):
    (row,) = results(HUNDRED, binary(np.arange(100) < n_right)).summary.to_pylist()
    expected = stats.binomtest(n_right, 100).proportion_ci(method="wilson")
    assert (row["ci_low"], row["ci_high"]) == pytest.approx((100 * expected.low, 100 * expected.high))


@pytest.mark.parametrize("tie", ["sources", "groups"])
def test_rows_of_one_image_or_held_out_group_are_not_independent_evidence(tie):
    data = samples(HUNDRED.labels, **{tie: np.array([0, 1, *np.repeat(np.arange(10) + 2, 10)])})
    (row,) = results(data, binary(np.arange(100) < 70)).summary.to_pylist()
    assert row["ci_low"] == pytest.approx(100 * stats.binomtest(7, 10).proportion_ci(method="wilson").low)


def test_repeating_the_noise_does_not_pretend_to_more_images():
    right = np.arange(100) < 80
    repeated = outcome(*(binary(right, repeat=repeat).trials[0] for repeat in range(5)))
    once, often = results(HUNDRED, binary(right), repeated).summary.to_pylist()
    assert often["splits"] == 1
    assert often["ci_low"] == pytest.approx(once["ci_low"])


@pytest.mark.parametrize("per_class", [3, 15])
def test_intervals_of_overlapping_splits_cover_the_true_accuracy(per_class):
    rng = np.random.default_rng(0)

    def draw(n):
        labels = np.arange(n) % 2
        return rng.normal(size=(n, 2)) + labels[:, None], labels

    def fresh_accuracy():
        (train, known), (test, truth) = draw(2 * per_class), draw(200)
        return 100 * np.mean(known[nearest(test, train, metric="l2")[0][:, 0]] == truth)

    truth, covered = np.mean([fresh_accuracy() for _ in range(200)]), 0
    for _ in range(60):
        points, labels = draw(60)
        trials = []
        for split in protocol(f"random:train={per_class},repeats=20").splits(samples(labels)):
            indices, distances = nearest(points[split.test], points[split.train], metric="l2")
            trials.append(
                Trial(
                    split, 0, labels[split.train[indices[:, 0]]], split.train[indices[:, 0]], distances[:, 0]
                )
            )
        (row,) = results(samples(labels), outcome(*trials)).summary.to_pylist()
        covered += row["ci_low"] <= truth <= row["ci_high"]
        assert row["ci_high"] - row["ci_low"] < 50
    assert covered >= 55


def test_descriptors_are_compared_by_mcnemars_test_with_the_better_first():
    rows = np.arange(100)
    worse, better = binary(rows >= 20, "worse"), binary(rows < 95, "better")
    noisy = replace(worse, noise="blur", level=1.0)
    found = results(HUNDRED, worse, better, noisy)
    (row,) = found.comparisons.to_pylist()
    assert (row["descriptor"], row["outcome"], row["other"]) == ("better", 1, 0)
    assert row["difference"] == pytest.approx(15)
    assert row["p_value"] == pytest.approx(stats.chi2.sf((20 - 5 - 1) ** 2 / 25, 1))
    assert found.summary["split_set"].to_pylist() == [0, 0, 0]


def test_comparisons_use_only_the_images_that_both_classified():
    found = results(HUNDRED, binary(np.arange(100) < 50), binary(np.ones(50, bool), "failing"))
    (row,) = found.comparisons.to_pylist()
    assert (row["difference"], row["p_value"]) == (0, 1)
    assert found.summary["split_set"].to_pylist() == [0, 1]


def test_an_outcome_with_nothing_left_to_test_is_explained():
    with pytest.raises(InputError, match="no test image left"):
        results(HUNDRED, outcome(trial([0, 1], [], [])))


def test_saved_tables_read_back_with_their_provenance(tmp_path):
    found = results(HUNDRED, binary(np.arange(100) < 50))
    found.save(tmp_path / "new")
    for name in (*SCHEMAS, "failures"):
        table = pq.read_table(tmp_path / "new" / f"{name}.parquet")
        assert table.to_pylist() == getattr(found, name).to_pylist()
        assert json.loads(table.schema.metadata[b"texpipe.provenance"]) == {"name": "test"}


def test_holm_steps_down_and_never_reorders():
    assert holm(np.array([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])
