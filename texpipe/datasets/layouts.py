"""Labels, groups, splits and problems from the folders that hold the images."""

from collections import Counter
from collections.abc import Callable

import pyarrow as pa

from texpipe.datasets import levels, words
from texpipe.datasets.columns import with_column
from texpipe.datasets.levels import Folder, Step, at_depth, at_level, first_fork, names_of, names_under
from texpipe.datasets.remarks import Remarks
from texpipe.datasets.split_folders import find_split, holds_problems
from texpipe.spool import Spool

Steps = list[Step | None]  # one for each folder


def label_by_folders(
    listed: Spool, chosen: dict[str, int], remarks: Remarks, *, shards: bool
) -> Callable[[pa.Table], pa.Table]:
    """Read paths as `[problem/][split/]class/[group/]...`, keeping any label that an archive gave.

    The parts for which the user has `chosen` no level are looked for in the other levels. Returns what
    gives any of the rows their parts.
    """
    folders = (homes := levels.Folders(listed["id"])).steps()
    parts = {part: at_level(folders, level) for part, level in chosen.items()}
    rest = (
        [tuple(step for step in f if step.level not in chosen.values()) for f in folders]
        if chosen
        else folders
    )
    rest = levels.without_wrappers(list(map(levels.without_shard, rest)) if shards else rest)
    if "split" not in parts and (found := find_split(rest)):
        rest, parts["split"] = found
        _doubt_split(rest, parts["split"], remarks)
    if "split" in parts:
        rest = _around_split(rest, parts, remarks)
    if any(rows["label"].null_count < len(rows) for rows in listed):
        remarks.sources["label"] = ".cls files"
    else:
        _find_label_and_group(rest, parts, remarks)
    values = {}
    for part, steps in parts.items():
        if any(steps):
            values[part] = pa.array([step and step.name for step in steps], pa.string())
            remarks.sources[part] = "level " + " or ".join(map(str, sorted({s.level for s in steps if s})))

    def labelled(table: pa.Table) -> pa.Table:
        places = homes.places(table["id"]) if values else None
        for part, names in values.items():
            table = with_column(table, part, names.take(places))
        return table

    return labelled


def _around_split(rest: list[Folder], parts: dict[str, Steps], remarks: Remarks) -> list[Folder]:
    """Take away the folders above a split, unless they are the classes, as in `bark/train/1.png`."""
    sides = parts["split"]
    level = _level(sides)
    above = [tuple(step for step in folder if step.level < level) for folder in rest]
    below = [folder[len(outer) :] for folder, outer in zip(rest, above, strict=True)]
    if not (any(below) or "label" in parts):
        return rest
    fork = first_fork([f for f, side in zip(above, sides, strict=True) if side and words.side_of(side.name)])
    if fork is None or "problem" in parts:
        return below
    outer = [Step(f[fork].level, "/".join(s.name for s in f[fork:])) if f[fork:] else None for f in above]
    inner = parts.get("label") or at_depth(below, first_fork(below) or 0)
    verdict = _level(inner) > level if "label" in parts else holds_problems(outer, sides, inner)
    if verdict:
        parts["problem"] = outer
        return below
    if verdict is None:
        remarks.doubts["label"] = [
            f"{_shown(outer)} holds the classes: --label-from {_level(outer)}",
            f"{_shown(inner)} holds the classes, and those are problems: --label-from {_level(inner)}",
        ]
    return rest


def _find_label_and_group(rest: list[Folder], parts: dict[str, Steps], remarks: Remarks) -> None:
    guessed = "label" not in parts
    if guessed:
        parts["label"] = _labels(rest, under_split="split" in parts)
    labels = parts["label"]
    if "group" in parts or not any(labels):
        return
    below = [
        tuple(step for step in folder if label and step.level > label.level)
        for folder, label in zip(rest, labels, strict=True)
    ]
    inner = [at_depth(below, depth) for depth in range(max(map(len, below)))]
    branching = [steps for steps in inner if _branches(labels, steps)]
    if branching:
        parts["group"] = groups = branching[0]
        if guessed:
            _doubt_labels(labels, groups, remarks)
        for deeper in branching[1:]:
            _weigh_deeper_groups(labels, groups, deeper, remarks)
    elif not guessed and (fork := first_fork(rest)) is not None:
        parts["group"] = at_depth(rest, fork)  # as in `patient/tumour/1.png`
    elif inner and len(names_of(inner[0])) > 1:
        parts["group"] = inner[0]


def _labels(rest: list[Folder], *, under_split: bool) -> Steps:
    """The first level that branches: a folder that holds everything is no class, unless it is the last."""
    fork, deepest = first_fork(rest), max(map(len, rest))
    for depth in range(deepest if fork is None else fork) if under_split else ():
        if all(map(words.is_sound, names_of(steps := at_depth(rest, depth)))):
            return steps
    if fork is not None:
        return at_depth(rest, fork)
    lone = at_depth(rest, max(0, deepest - 1))
    return [None if step is None or step.name.lower() in words.SPLITS else step for step in lone]


def _doubt_split(rest: list[Folder], sides: Steps, remarks: Remarks) -> None:
    if not any(rest) and not all(map(words.side_of, names_of(sides))):
        remarks.doubts["label"] = [
            f"{_shown(sides)} holds the classes: --label-from {_level(sides)}",
            "it holds a split of images without labels: --label-from none",
        ]
    level = _level(sides)
    for name, found in names_under(sides, at_level(rest, level + 1)).items():
        if not words.side_of(name) and {"train"} < set(map(words.side_of, found)) - {None}:
            remarks.doubts["label"] = [
                f"the split is the one beside {name}: --exclude {_glob(level, name)}",
                f"the split is the one inside {name}: --include {_glob(level, name)}",
            ]


def _doubt_labels(labels: Steps, groups: Steps, remarks: Remarks) -> None:
    under = names_under(labels, groups)
    verdicts = sum(map(words.are_verdicts, under.values())) > 1 and not any(map(words.is_sound, under))
    wrapped = len(under) == 1 and words.is_wrapper(next(iter(under)))  # `images/bark` beside `docs`
    trained = [found for name, found in under.items() if words.side_of(name) == "train"]
    # As in `train/bark` and `holdout/bark`.
    half_split = any(len(a & b) > 1 for a in trained for b in under.values() if a is not b)
    outer, inner, classes = _level(labels), _level(groups), names_of(labels)
    if nested := [name for name, found in under.items() if len(found) > 1 and found == classes - {name}]:
        other = f"{nested[0]} is a copy of the dataset inside itself: --exclude {_glob(outer, nested[0])}"
    elif verdicts or wrapped or half_split:
        other = (
            f"{_shown(groups)} holds the classes: --label-from {inner}"
            f"; or, for those of one folder alone, --include '{min(under)}'"
        )
    else:
        return
    remarks.doubts.setdefault("label", [f"{_shown(labels)} holds the classes: --label-from {outer}", other])


def _weigh_deeper_groups(labels: Steps, groups: Steps, deeper: Steps, remarks: Remarks) -> None:
    """Names that recur in other classes, such as `40X`, are conditions. Others may be parts or patients."""
    if _branches(deeper, labels) or len(names_under(labels, deeper)) < 2:
        return
    option = f"--group-from {_level(deeper)}"
    if _branches(deeper, groups):
        remarks.doubts["group"] = [
            f"{_shown(groups)} holds the groups: --group-from {_level(groups)}",
            f"{_shown(deeper)} holds the groups, and each has images in several of those: {option}",
        ]
    elif _branches(groups, deeper):
        remarks.warnings.append(f"The groups could also be those of {_shown(deeper)}: {option}.")


def _branches(parents: Steps, children: Steps) -> bool:
    return any(len(found) > 1 for found in names_under(parents, children).values())


def _level(steps: Steps) -> int:
    return max(counts := Counter(step.level for step in steps if step), key=counts.__getitem__, default=0)


def _glob(level: int, name: str) -> str:
    return f"'{'*/' * (level - 1)}{name}/*'"


def _shown(steps: Steps) -> str:
    first = sorted(names_of(steps))
    return f"level {_level(steps)} ({', '.join(first[:3])}{', …' if first[3:] else ''})"
