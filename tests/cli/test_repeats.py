"""A second value never silently replaces the first."""

import pytest
import typer
from typer.core import TyperOption

from tests.commands import Command
from texpipe.catalog.document import Document
from texpipe.cli import application
from texpipe.errors import InputError

VERBS = typer.main.get_command(application()).commands


@pytest.mark.parametrize("verb", VERBS)
def test_every_option_that_takes_one_value_refuses_two(verb):
    for option in VERBS[verb].params:
        if isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
            with pytest.raises(InputError, match=f"{option.opts[-1]} takes one value.* '1' and '2'"):
                VERBS[verb].make_context(verb, [option.opts[0], "1", option.opts[-1], "2"])


def test_the_same_value_twice_and_options_that_repeat_are_accepted():
    line = "photos -k 3 -k3 --json --json -d lbp -d mbp --store --seed --seed=1"
    given = VERBS["evaluate"].make_context("evaluate", line.split()).params
    assert (given["k"], list(given["descriptors"]), given["store"]) == (3, ["lbp", "mbp"], "--seed")


@pytest.mark.parametrize("twice", ["-k 1 -k3", "--metric=l1 --metric l2"])
def test_a_sweep_of_classifiers_is_shown_the_way(tmp_path, twice):
    error = Command("evaluate", "photos", *twice.split(), cwd=tmp_path).finish(2).err
    assert "--classifier knn:k=3,metric=l1" in error
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "text",
    [
        "store: a\nstore: b",
        "datasets: {a: x}\ndatasets: {b: y}",
        "datasets: {a: x, 'a': y}",
        "experiments: {e: {noise_on: test, Noise-On: both}}",
        "cluster: {settings: {queue: a, queue: b}}",
        "experiments: {a: &a {k: 1}, b: &b {k: 3}, c: {<<: *a, <<: *b}}",
    ],
)
def test_a_catalog_with_a_key_twice_is_refused(tmp_path, text):
    (tmp_path / "catalog.yaml").write_text(text)
    with pytest.raises(InputError, match=r"already given|given twice"):
        Document(tmp_path / "catalog.yaml")
