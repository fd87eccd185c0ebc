import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from texpipe.evaluation.shortcuts import _left_out, shortcut


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 2)), max_size=30))
def test_each_row_is_judged_by_the_others_in_its_cell(rows):
    cells, labels = np.array([*rows, *[(5, 0), (5, 1), (6, 2)] * 2]).T
    sizes = np.bincount(labels)
    for row, answer in enumerate(_left_out(cells, labels, sizes)):
        own = np.arange(3) == labels[row]
        shares = (np.bincount(labels[cells == cells[row]], minlength=3) - own) / (sizes - own)
        assert (answer == labels[row]) == (shares[own] > shares[~own].max())
        assert shares[answer] == shares.max() if shares.any() else answer == -1


@pytest.mark.parametrize("sizes", [(8, 8), (20, 20), (200, 3), (10,) * 10, (2,) * 100])
def test_chance_is_no_shortcut(sizes):
    labels, random = np.repeat(np.arange(len(sizes)), sizes), np.random.default_rng(0)
    assert not any(shortcut([random.random(len(labels))], labels, ordered=True) for _ in range(40))


@pytest.mark.parametrize("sizes", [(8, 8), (500, 12), (6, 6, 6), (30,) * 8])
def test_classes_in_ranges_of_their_own_are_given_away(sizes):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    found = shortcut([labels + np.random.default_rng(0).random(len(labels))], labels, ordered=True)
    assert found.general
    assert found.balanced_accuracy > 90


def test_one_class_of_many_can_be_given_away():
    labels = np.repeat(np.arange(10), 8)
    found = shortcut([np.where(labels == 7, ".jpg", ".png")], labels, ordered=False)
    assert (found.general, found.classes.tolist()) == (False, [7])
