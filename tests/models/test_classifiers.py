import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge as Reference

from tests.models.made_up import examples, histograms, table
from texpipe import InputError
from texpipe.models import landmarks
from texpipe.models.calibration import calibrate
from texpipe.models.registry import classifier
from texpipe.models.ridge import KernelRidge

SPECS = ["kernel", "svm", "knn", "knn:k=3"]


def gaussian(queries, training):
    squares = cdist(np.sqrt(queries), np.sqrt(training), "sqeuclidean")
    return np.exp(-squares / cdist(np.sqrt(training), np.sqrt(training), "sqeuclidean").mean())


def accuracy(learned, features, labels):
    return np.mean(learned.scorer.score(features).scores.argmax(axis=1) == labels)


@given(st.lists(st.integers(2, 9), min_size=2, max_size=4), st.integers(0, 99), st.integers(1, 2))
def test_kernel_equals_scikit_learn_on_the_mean_of_its_descriptors_kernels(sizes, seed, n_descriptors):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    training = [histograms(labels, seed + n, bins=10 + n) for n in range(n_descriptors)]
    queries = [histograms(labels, 200 + n, bins=10 + n) for n in range(n_descriptors)]
    weights = len(labels) / (len(sizes) * np.array(sizes)[labels])
    reference = Reference(alpha=0.01, kernel="precomputed")
    reference.fit(
        np.mean([gaussian(each, each) for each in training], 0), np.eye(len(sizes))[labels], weights
    )
    expected = reference.predict(
        np.mean([gaussian(*pair) for pair in zip(queries, training, strict=True)], 0)
    )
    learned = classifier("kernel:ridge=0.01").learn(table(*training), examples(labels))
    np.testing.assert_allclose(learned.scorer.score(queries).scores, expected, atol=2e-4)


@given(st.integers(0, 99))
def test_held_out_scores_are_those_of_a_model_that_never_saw_the_group_or_the_twin(seed):
    rng, labels = np.random.default_rng(seed), np.arange(24) % 2
    groups = np.where(np.arange(24) < 16, np.r_[0, 0, 1, 1, rng.integers(0, 4, 20)], -1)
    twins = np.r_[np.arange(22), 20, 21]
    features, told = histograms(labels, seed), examples(labels, groups, twins)
    held_out = classifier("kernel:ridge=0.1").learn(table(features), told).held_out
    kernel = gaussian(features, features)
    assert len(held_out.rows) == 24
    for row, scores, nearest in zip(held_out.rows, *held_out.scored[:2], strict=True):
        others = (twins != twins[row]) & ((groups != groups[row]) | (groups < 0))
        reference = Reference(alpha=0.1, kernel="precomputed")
        reference.fit(kernel[np.ix_(others, others)], np.eye(2)[labels[others]])
        np.testing.assert_allclose(scores, reference.predict(kernel[[row]][:, others])[0], atol=2e-4)
        assert others[nearest]


def test_noisy_targets_get_a_larger_ridge_than_exact_ones():
    features, rng = histograms(np.zeros(300, int), bins=4), np.random.default_rng(1)
    exact = np.sqrt(features[:, 0], dtype=float)
    chosen = [
        KernelRidge().learn(table(features), examples([0] * 300, values=values)).chosen["ridge"]
        for values in (exact, exact + rng.normal(0, 0.3, 300))
    ]
    assert chosen[0] <= 1e-3
    assert chosen[1] >= 0.1


@pytest.mark.parametrize("spec", ["kernel", "svm"])
def test_a_rare_class_is_not_drowned(spec):
    labels, tested = np.repeat([0, 1], [600, 15]), np.repeat([0, 1], 200)
    learned = classifier(spec).learn(table(histograms(labels, spread=1.4)), examples(labels))
    plain = classifier("knn").learn(table(histograms(labels, spread=1.4)), examples(labels))
    rare = [histograms(tested, 5, spread=1.4)[200:]]
    assert accuracy(learned, rare, 1) > accuracy(plain, rare, 1) + 0.05


@pytest.mark.parametrize("spec", ["kernel", "svm", "knn:metric=l2"])
def test_the_units_of_features_that_are_no_histogram_do_not_matter(spec):
    labels, units = np.arange(60) % 3, np.r_[-1e4, 1e-4, np.ones(18), 7].astype(np.float32)
    training, queries = (np.c_[np.log(histograms(labels, seed)), np.ones(60, np.float32)] for seed in (0, 1))
    plain, scaled = (
        classifier(spec)
        .learn(table(training * each, are_histograms=False), examples(labels))
        .scorer.score([queries * each])
        for each in (1, units)
    )
    np.testing.assert_allclose(scaled.scores, plain.scores, atol=5e-3)
    assert (plain.scores.argmax(axis=1) == labels).all()


@pytest.mark.parametrize("spec", SPECS)
def test_confidence_is_calibrated_and_about_two_in_a_hundred_are_unknown(spec):
    labels, tested = np.arange(1200) % 4, np.arange(4000) % 4
    told = examples(labels)
    learned = classifier(spec).learn(table(histograms(labels, spread=2)), told)
    calibration = calibrate(learned.held_out, told)
    found = calibration.verdicts(learned.scorer.score([histograms(tested, 1, spread=2)]))
    gaps = np.bincount((found.confidence * 10).astype(int), (found.predicted == tested) - found.confidence)
    assert 0.4 < np.mean(found.predicted == tested) < 0.9
    assert abs(gaps).sum() / len(tested) < 0.05
    assert 0.005 < found.unknown.mean() < 0.04


@pytest.mark.parametrize("spec", SPECS)
def test_a_class_that_was_never_seen_is_unknown(spec):
    labels = np.arange(200) % 4
    learned = classifier(spec).learn(table(histograms(labels, spread=0.3)), told := examples(labels))
    strangers = histograms(np.full(50, 5), spread=0.3)
    assert calibrate(learned.held_out, told).verdicts(learned.scorer.score([strangers])).unknown.all()


def test_a_varied_class_does_not_get_all_the_false_alarms():
    labels = np.arange(1000) % 2
    training, tested = (histograms(labels, seed, np.where(labels, 0.3, 0.1)[:, None]) for seed in (0, 1))
    learned = classifier("knn:metric=l1").learn(table(training), told := examples(labels))
    found = calibrate(learned.held_out, told, 0.1).verdicts(learned.scorer.score([tested]))
    assert np.bincount(labels, found.unknown) / 500 == pytest.approx([0.1, 0.1], abs=0.06)


@pytest.mark.parametrize("regression", [False, True])
def test_landmarks_do_as_well_as_the_exact_solution(monkeypatch, regression):
    labels = np.arange(2000) % 4
    features = histograms(labels, spread=1.5, bins=12)
    values = np.sqrt(features[:, 0], dtype=float) if regression else None
    told = examples(labels * (not regression), values=values).take(np.arange(1200))
    exact = KernelRidge().learn(table(features[:1200]), told)
    monkeypatch.setattr(KernelRidge, "exact_rows", 100)
    monkeypatch.setattr(landmarks, "LANDMARKS", 200)
    monkeypatch.setattr(landmarks, "TASK_ROWS", 500)
    approximate = KernelRidge().learn(table(features[:1200]), told)
    assert len(approximate.scorer.rows) == 200
    assert not set(approximate.scorer.rows) & set(approximate.held_out.rows)
    if regression:
        errors = approximate.scorer.score([features[1200:]]).scores[:, 0] - values[1200:]
        assert errors.std() < 0.1 * values.std()
    else:
        assert (
            accuracy(approximate, [features[1200:]], labels[1200:])
            > accuracy(exact, [features[1200:]], labels[1200:]) - 0.02
        )


@pytest.mark.parametrize("spec", ["kernel", "svm", "knn"])
def test_identical_rows_with_different_labels_give_finite_verdicts(spec):
    told, same = examples([0, 1, 0, 1]), np.full((4, 5), 0.2, np.float32)
    learned = classifier(spec).learn(table(same), told)
    found = calibrate(learned.held_out, told).verdicts(learned.scorer.score([same]))
    assert np.isfinite(found.novelty).all()
    assert found.confidence == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("kernal", "did you mean 'kernel'"),
        ("kernel:ridge=0", "positive"),
        ("svm:cost=1", "unknown"),
        ("knn:k=0", "1 to"),
    ],
)
def test_a_wrong_spec_is_explained(spec, message):
    with pytest.raises(InputError, match=message):
        classifier(spec)
