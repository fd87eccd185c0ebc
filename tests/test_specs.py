import pytest
from hypothesis import given
from hypothesis import strategies as st

import texpipe
from texpipe import InputError


@given(st.floats(0, 10), st.sampled_from([3, 5, 11]), st.sampled_from(["none", "w", "w+g"]))
def test_a_canonical_spec_names_the_same_descriptor(alpha, window, joint):
    typed = texpipe.descriptor(f" AMBP: joint = {joint.upper()}, alpha={alpha!r},max_window={window},")
    assert (typed.alpha, typed.max_window, typed.joint) == (alpha, window, joint)
    assert texpipe.descriptor(typed.spec) == typed


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("ambp:alpha", "has no value"),
        ("ambp:alpha=1,alpha=2", "given twice"),
        ("ambp:alpha=nan", "finite number"),
        ("ambp:levels=1.5", "whole number"),
        ("ambp:mapping=riu", "did you mean 'riu2'"),
        ("ambp:alfa=1", "did you mean 'alpha'"),
    ],
)
def test_a_wrong_spec_names_its_cause(spec, message):
    with pytest.raises(InputError, match=message):
        texpipe.descriptor(spec)
