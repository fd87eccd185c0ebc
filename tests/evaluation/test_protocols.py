from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from texpipe import InputError
from texpipe.evaluation.protocols import Samples, default_protocol, protocol


def samples(labels, groups=None, sources=None, lists=(), twins=None):
    labels = np.asarray(labels, np.int32)
    names = () if groups is None else tuple(f"g{g}" for g in range(max(groups) + 1))
    classes = tuple(f"c{c}" for c in range(labels.max() + 1))
    sources = np.arange(len(labels)) if sources is None else np.asarray(sources)
    twins = sources if twins is None else np.asarray(twins)
    return Samples(
        labels, classes, None if groups is None else np.asarray(groups), names, sources, twins, lists
    )


def listed(problem, train, test):
    return SimpleNamespace(problem=problem, train=np.array(train, int), test=np.array(test, int))


LABELS = np.repeat(np.arange(3), 20)
RECURRING = np.tile(np.repeat(np.arange(4), 5), 3)
PARTICULAR = np.repeat(np.arange(12), 5)


def test_fixed_gives_each_problem_its_published_lists_duplicates_and_all():
    data = samples(
        [0, 1, 0, 1], sources=[0, 1, 0, 2], lists=(listed("000", [1, 0], [2]), listed("001", [0], [3]))
    )
    found = [(s.problem, s.index, s.train.tolist(), s.test.tolist()) for s in protocol("fixed").splits(data)]
    assert found == [("000", 0, [0, 1], [2]), ("001", 0, [0], [3])]
    assert [s.problem for s in protocol("fixed:problem=001").splits(data)] == ["001"]


def test_random_trains_on_the_asked_number_of_each_class_and_tests_the_rest():
    splits = protocol("random:train=7,repeats=30").splits(samples(LABELS, RECURRING))
    assert len({split.train.tobytes() for split in splits}) == 30
    for split in splits:
        assert np.bincount(LABELS[split.train]).tolist() == [7, 7, 7]
        assert sorted([*split.train, *split.test]) == list(range(60))


def test_random_draws_depend_on_the_seed_but_not_on_repeats_or_content():
    def first(spec, sources=None):
        return protocol(spec).splits(samples(LABELS, sources=sources))[0].train.tolist()

    assert first("random:repeats=1") == first("random:repeats=9", np.arange(60)[::-1] * 7)
    assert first("random:seed=1") != first("random")


def test_a_share_keeps_an_image_on_each_side_and_a_lone_image_trains():
    labels = np.array([0] * 100 + [1] * 2 + [2])
    for share, expected in (("0.01", [1, 1, 1]), ("0.5", [50, 1, 1]), ("0.99", [99, 1, 1])):
        split = protocol(f"random:train={share}").splits(samples(labels))[0]
        assert np.bincount(labels[split.train]).tolist() == expected


@pytest.mark.parametrize("groups", [RECURRING, PARTICULAR])
@pytest.mark.parametrize(("train", "count"), [(1, 4), (2, 6), (3, 4)])
def test_groups_tries_every_combination(groups, train, count):
    splits = protocol(f"groups:train={train}").splits(samples(LABELS, groups))
    assert len({split.train.tobytes() for split in splits}) == len(splits) == count
    for split in splits:
        assert np.bincount(LABELS[split.train]).tolist() == [5 * train] * 3
        assert len(split.test) == 60 - 15 * train
        assert not set(groups[split.train]) & set(groups[split.test])


def test_classes_with_unequal_numbers_of_groups_each_hold_out_all_of_theirs():
    labels, groups = np.array([0, 0, 0, 1, 1, 2]), np.arange(6)
    splits = protocol("groups").splits(samples(labels, groups))
    assert [split.test.tolist() for split in splits] == [[2, 4], [1, 3], [0, 4]]


def test_kfold_is_stratified_and_tests_every_image_once():
    labels = np.array([0] * 50 + [1] * 10 + [2] * 5)
    splits = protocol("kfold:k=5").splits(samples(labels))
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(65))
    assert all(np.bincount(labels[split.test]).tolist() == [10, 2, 1] for split in splits)


@given(
    st.integers(0, 2**32 - 1), st.sampled_from(["random", "random:train=2", "kfold:k=3", "groups:train=2"])
)
def test_rows_of_one_source_never_sit_on_both_sides(seed, spec):
    sources = np.random.default_rng(seed).integers(150, size=60)
    for split in protocol(spec).splits(samples(LABELS, RECURRING, sources)):
        assert not set(sources[split.train]) & set(sources[split.test])


@given(st.integers(0, 2**32 - 1), st.integers(2, 25))
def test_the_default_keeps_any_groups_whole(seed, n_groups):
    rng = np.random.default_rng(seed)
    labels, groups = rng.permutation(LABELS), rng.integers(-1 * (seed % 2), n_groups, size=60)
    data = samples(labels, groups)
    for split in default_protocol(data).splits(data):
        assert set(groups[split.train]) & set(groups[split.test]) <= {-1}


def test_same_images_tests_what_it_trains_on():
    (split,) = protocol("same-images").splits(samples([0, 1, 1]))
    assert split.train.tolist() == split.test.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("data", "spec"),
    [
        (samples(LABELS, RECURRING, lists=(listed(None, [0], [1]),)), "fixed"),
        (samples(LABELS, RECURRING), "groups"),
        (samples(LABELS, PARTICULAR), "groups"),
        (samples(LABELS, np.arange(60)), "kfold:k=5,seed=0"),
        (samples([0, 0, 0, 1, 1, 1, 2], [0, 1, 2, 0, 1, 2, 0]), "kfold:k=2,seed=0"),
        (samples(LABELS, LABELS), "random:train=0.5,repeats=10,seed=0"),
        (samples([0, 0, 1]), "random:train=0.5,repeats=10,seed=0"),
    ],
)
def test_the_default_is_lists_then_groups_then_random(data, spec):
    assert default_protocol(data).spec == spec
    assert default_protocol(data).splits(data)


@pytest.mark.parametrize(
    ("spec", "data", "message"),
    [
        ("kfolds", None, "did you mean 'kfold'"),
        ("random:trian=2", None, "did you mean 'train'"),
        ("random:train=2.5", None, "a number of images for each class"),
        ("random:repeats=1000000000", None, "from 1 to 1,000"),
        ("random:seed=-1", None, "seed=-1"),
        ("kfold:k=1", None, "k=1"),
        ("groups:train=0", None, "a number of groups"),
        ("random", samples([0, 0]), "only the class 'c0'"),
        ("random", samples([0, 1]), "nothing to test"),
        ("random", samples([0, 0, 1, 1], sources=[0, 0, 1, 1]), "count as one"),
        ("random:train=2", samples([0, 0, 0, 1, 1]), "'c1' has 2"),
        ("fixed", samples(LABELS), "has no lists"),
        ("fixed", samples([0, 1], lists=(listed(None, [0, 1], []),)), "test list has no"),
        ("fixed:problem=002", samples([0, 1], lists=(listed("000", [0], [1]),)), "unknown problem '002'"),
        ("groups", samples(LABELS), "needs a group"),
        ("groups:train=4", samples(LABELS, RECURRING), "'c0' has 4"),
        ("groups:train=50000", samples(np.arange(400_000) % 2, np.arange(400_000)), "more than 500 splits"),
        ("groups:train=1", samples([0, 0, 0, 1, 1], [0, 1, 2, 0, 1]), "no training image of the class 'c1'"),
        ("kfold", samples(LABELS, RECURRING), "only 4 groups"),
    ],
)
def test_impossible_protocols_are_explained(spec, data, message):
    with pytest.raises(InputError, match=message):
        protocol(spec).splits(data)


@pytest.mark.parametrize("n_groups", [None, 4, 500])
def test_the_default_tests_a_bounded_sample_of_a_large_dataset(n_groups):
    rows = np.arange(60_000)
    data = samples(rows % 3, n_groups and rows % n_groups)
    splits = (chosen := default_protocol(data)).splits(data)
    assert protocol(chosen.spec) == chosen
    assert sum(len(split.test) for split in splits) == 10_000
    for split in splits:
        assert len(split.train) >= 30_000
        assert not np.intersect1d(split.train, split.test).size
        assert np.bincount(split.test // 20_000).min() > len(split.test) / 4
