"""The checks that see one image of each scene, or a sample of those: neighbours and shortcuts."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from texpipe.descriptors.fitted import Fitted
from texpipe.descriptors.interface import Describer
from texpipe.evaluation.audit import Finding
from texpipe.evaluation.findings import some
from texpipe.evaluation.samples import Integers
from texpipe.evaluation.shortcuts import shortcut
from texpipe.evaluation.units import Chosen
from texpipe.pipeline.audit.checks import Subject
from texpipe.pipeline.extract.extractor import Extractor
from texpipe.pipeline.extract.fit import fit
from texpipe.pipeline.search.nearest import nearest_in_store
from texpipe.pipeline.search.standardised import Standardised, gains_of
from texpipe.recipes.recipe import Recipe

SAMPLE = 20_000
NEIGHBOURS = 5
_SPARE = 3  # further neighbours, in place of the image itself and of its twins in other classes
_LEAST_CLASS = 3  # in a smaller one, an image has too few fellows to be judged by their absence
_SHOWN_CLASSES = 6
_SPELLINGS = {".jpeg": ".jpg", ".tiff": ".tif"}


def scenes(subject: Subject, blank: Chosen) -> Integers:
    """The first labelled sample of each scene in each class."""
    known = subject.labelled[~blank[subject.rows[subject.labelled]]]
    samples = subject.samples.take(known)
    keys = samples.twins.astype(np.int64) * len(samples.classes) + samples.labels
    return np.asarray(known[np.sort(np.unique(keys, return_index=True)[1])])


def drawn(among: Integers, labels: Integers) -> Integers:
    """Up to `SAMPLE` at random, taken from each class in turn so that small classes stay whole."""
    shuffled = np.random.default_rng(0).permutation(among)
    shuffled = shuffled[np.argsort(labels[shuffled], kind="stable")]
    turns = np.arange(len(among)) - np.searchsorted(labels[shuffled], labels[shuffled])
    return np.asarray(np.sort(shuffled[np.argsort(turns, kind="stable")[:SAMPLE]]))


def of_shortcuts(subject: Subject, sample: Integers, facts: NDArray[np.void]) -> Iterator[Finding]:
    rows, labels = subject.rows[sample], subject.samples.labels[sample]
    suffixes = (
        PurePosixPath(path).suffix.lower() for path in subject.joined.column("path").take(rows).to_pylist()
    )
    cues: dict[str, tuple[list[NDArray[Any]], str]] = {
        "size": ([facts["height"][rows], facts["width"][rows]], "Cut all images to one size"),
        "format": ([np.array([_SPELLINGS.get(s, s) for s in suffixes])], "Save all originals in one format"),
        "brightness": ([facts["brightness"][rows]], "Light and expose all classes alike"),
    }
    for cue, (columns, remedy) in cues.items():
        if not (found := shortcut(columns, labels, ordered=cue != "format")):
            continue
        if found.general:
            figures = f"{found.balanced_accuracy:.0f}% balanced accuracy, where chance is {found.chance:.0f}%"
            told = f"the label: {figures}"
        else:
            told = some([repr(subject.samples.classes[label]) for label in found.classes])
        shown = [*dict.fromkeys([*found.classes, *np.unique(labels)])][:_SHOWN_CLASSES]
        yield Finding(
            f"{cue}_shortcut",
            f"An image's {cue} alone predicts {told}.",
            f"{remedy}, unless new images will differ in the same way: a classifier may learn the {cue}.",
            [rows[labels == label][:2] for label in shown],
        )


def described(subject: Subject, sample: Integers, method: Describer, extractor: Extractor) -> Recipe:
    rows, wanted = subject.rows[sample], np.zeros(len(subject.joined), bool)
    wanted[rows] = True
    recipe = Recipe(method)
    if isinstance(method, Fitted):
        recipe = fit(method, subject.joined.scans[0], rows, extractor.store, extractor.dispatcher)
    extractor.compute({recipe: wanted})
    return recipe


def of_neighbours(
    subject: Subject, sample: Integers, recipe: Recipe, extractor: Extractor
) -> Iterator[Finding]:
    stored = extractor.select(recipe)
    sample = sample[stored.found[subject.rows[sample]]]
    if len(sample) <= NEIGHBOURS:
        return
    rows, everyone = stored.take(subject.rows[sample]), np.ones((1, len(sample)), bool)
    # Hellinger ranks much as χ² does, and its matrix product leaves next to nothing to measure.
    metric = "hellinger" if recipe.descriptor.metric == "chi2" else recipe.descriptor.metric
    k = min(NEIGHBOURS + _SPARE, len(sample))
    features = Standardised(rows, gains_of(recipe.descriptor, metric, [rows], len(rows)))
    [(nearest, _)] = nearest_in_store(extractor.dispatcher, features, everyone, features, everyone, k, metric)
    labels, twins = subject.samples.labels[sample], subject.samples.twins[sample]
    counted = twins[nearest] != twins[:, None]
    counted &= counted.cumsum(axis=1) <= NEIGHBOURS
    supported = (counted & (labels[nearest] == labels[:, None])).any(axis=1)
    odd = np.flatnonzero(~supported & counted.any(axis=1) & (np.bincount(labels)[labels] >= _LEAST_CLASS))
    if not len(odd):
        return
    # The likeliest mistakes first: neighbours that agree among themselves, against an otherwise tidy class.
    near = nearest[odd]
    closest = near[np.arange(len(odd)), counted[odd].argmax(axis=1)]
    votes = (counted[odd] & (labels[near] == labels[closest, None])).sum(axis=1)
    untidy = np.bincount(labels, ~supported)[labels[odd]] / np.bincount(labels)[labels[odd]]
    cases = sample[np.stack([odd, closest], axis=1)[np.lexsort((untidy, -votes))]]
    named = [
        f"{subject.id_of(own)} (like {subject.samples.classes[subject.samples.labels[other]]!r})"
        for own, other in cases[:3]
    ]
    yield Finding(
        "suspect_labels",
        f"Images whose {NEIGHBOURS} nearest neighbours all have another label: {some(named, len(cases))}.",
        "Look at them, and mend the labels that are wrong. The others are hard cases, and must stay.",
        subject.cases(cases),
    )
