"""The checks that need no features: of labels, of twins, and of a split that was given."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from texpipe.datasets.reading import Reading
from texpipe.datasets.slips import label_slips
from texpipe.evaluation import findings
from texpipe.evaluation.audit import Finding
from texpipe.evaluation.findings import some
from texpipe.evaluation.samples import Integers, Samples, Split, renumbered, shared
from texpipe.evaluation.units import Chosen, pairs
from texpipe.pipeline.evaluate.samples import comparable
from texpipe.pipeline.scan.joined import JoinedScans
from texpipe.store.segments import Rows

SMALL_CLASS = 5  # scenes
UNEVEN = 3  # times as many images in the largest class as in the median of the others


@dataclass(frozen=True)
class Subject:
    """The readable images of a dataset."""

    joined: JoinedScans
    rows: Rows  # of the dataset, for each sample
    samples: Samples  # an image without a label has -1

    @cached_property
    def labelled(self) -> Integers:
        return np.flatnonzero(self.samples.labels >= 0)

    @cached_property
    def twins(self) -> list[Integers]:
        sets = self.samples.twins
        return self.cases(findings.by_set(sets, np.flatnonzero(np.bincount(sets)[sets] > 1)))

    @cached_property
    def sizes(self) -> tuple[Integers, Integers]:
        """Each class's images, and its scenes."""
        known = self.samples.take(self.labelled)
        return np.bincount(known.labels), np.bincount(pairs(known.twins, known.labels)[1])

    def cases(self, samples: Iterable[Integers]) -> list[Integers]:
        return [self.rows[each] for each in samples]

    def id_of(self, sample: int) -> str:
        return str(self.joined.ids[self.rows[sample]].as_py())


def advised(kind: str, texts: Iterable[str], advice: str, cases: Sequence[Integers] = ()) -> list[Finding]:
    return [Finding(kind, text, advice, cases) for text in texts]


def of_the_split(subject: Subject) -> Iterator[Finding]:
    samples = subject.samples
    splits = [Split(each.problem, 0, each.train, each.test) for each in samples.lists]
    if not splits:
        return
    sets = renumbered(samples.twins)
    leaks, trained = [], np.zeros(len(sets), np.int64)
    for split in splits:
        leaking = split.test[shared(sets, split.train, split.test)]
        trained[sets[split.train]] = split.train
        leaks.append(np.stack([leaking, trained[sets[leaking]]], axis=1))
    leaked = np.concatenate(leaks)
    leaked = leaked[np.unique(leaked[:, 0], return_index=True)[1]]
    advice = "Move each set of twins to one side, or quote the accuracy without twins, which evaluate gives."
    yield from advised(
        "twins_across_split", findings.leaking_twins(len(leaked)), advice, subject.cases(leaked)
    )
    groups = findings.groups_on_both_sides(replace(samples, labels=samples.labels + 1), splits)
    advice = "Move each group to one side, or let texpipe draw the split."
    yield from advised("groups_across_split", findings.leaking_groups(*groups), advice)
    untrained = {
        label
        for s in splits
        for label in np.setdiff1d(samples.labels[s.test], samples.labels[s.train]).tolist()
    }
    names = [repr(samples.classes[label]) for label in sorted(untrained - {-1})]
    if names:
        text = f"Classes with test images but no training image: {some(names)}."
        yield Finding("untrained_classes", text, "Give them training images; until then they count as wrong.")


def of_twins(subject: Subject) -> Iterator[Finding]:
    known = subject.labelled
    samples = comparable(subject.samples.take(known), subject.joined, subject.rows[known])
    texts = findings.conflicting_labels(samples, lambda sample: subject.id_of(known[sample]))
    cases = subject.cases(known[each] for each in findings.conflicts(samples))
    advice = "Give each set one label, or leave it out with --exclude."
    yield from advised("conflicting_labels", texts, advice, cases)
    if sets := subject.twins:
        images = sum(map(len, sets))
        yield Finding(
            "twins",
            f"{images:,} images have a twin, that is, the same scene again, so the {len(subject.rows):,} "
            f"images show only {len(subject.rows) - images + len(sets):,} scenes.",
            "Keep twins on one side of any split that you make yourself; kfold and the default protocol do.",
            sets,
        )


def of_labels(subject: Subject, reading: Reading) -> Iterator[Finding]:
    names, classes = subject.joined.column("label"), subject.samples.classes
    slips = label_slips(Counter(names.drop_null().to_pylist()))
    yield from advised("label_slip", slips, "If they are one class, rename the folder or mend the manifest.")
    others = [warning for warning in reading.warnings if warning not in slips]
    yield from advised("reading", others, "Check that the dataset was read as you meant it.")
    lost = findings.lost_classes(names.drop_null().unique().to_pylist(), classes)
    yield from advised("lost_classes", lost, "Repair or replace their files.")
    yield from advised("measurements", findings.measurements(classes), "If they are classes, do nothing.")
    if len(classes) < 2:
        text = f"The dataset has {'only one class' if classes else 'no labels'}, so it can give no accuracy."
        advice = "For one, give it a folder for each class, a manifest with a label column, or a --pattern."
        yield Finding("no_classes", text, advice)
        return
    if unlabelled := len(subject.rows) - len(subject.labelled):
        text = f"Images without a label, which take no part in an evaluation: {unlabelled:,}."
        cases = subject.cases(np.flatnonzero(subject.samples.labels < 0)[:, None])
        yield Finding("unlabelled", text, "If they should have one, check the reading.", cases)
    yield from _of_class_sizes(classes, *subject.sizes)


def _of_class_sizes(classes: Sequence[str], images: Integers, scenes: Integers) -> Iterator[Finding]:
    order = np.argsort(scenes, kind="stable")
    if small := [
        f"{classes[label]!r} ({scenes[label]})" for label in order.tolist() if scenes[label] < SMALL_CLASS
    ]:
        text = f"Classes with fewer than {SMALL_CLASS} different scenes, too few to test: {some(small)}."
        yield Finding("small_classes", text, "Collect more images of them, or merge them with others.")
    largest = int(images.argmax())
    if images[largest] >= UNEVEN * np.median(np.delete(images, largest)):
        share = 100 * images[largest] / images.sum()
        text = f"Classes are uneven: always answering {classes[largest]!r} would score {share:.1f}%."
        yield Finding("uneven_classes", text, "Judge by the balanced accuracy, and not by the accuracy.")


def of_images(subject: Subject, blank: Chosen, unreadable: Sequence[int]) -> Iterator[Finding]:
    ids = subject.joined.ids
    if len(unreadable):
        named = some(ids.take(pa.array(unreadable)).to_pylist())
        advice = "Repair or replace them, or leave them out with --exclude; failures.csv has each reason."
        yield Finding("unreadable", f"Images that cannot be read: {named}.", advice, [*np.c_[unreadable]])
    rows = np.flatnonzero(blank)
    advice = "Leave them out with --exclude, unless a blank image is what their class looks like."
    yield from advised("blank", findings.blank_images(ids.take(rows).to_pylist()), advice, [*rows[:, None]])
