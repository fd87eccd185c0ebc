"""Labels that are probably one class, spelled in two ways."""

import re
from collections.abc import Iterator, Mapping

_SHOWN = 10
_RARER = 3  # a misspelling has at most a third as many images as the label that was meant
_LETTERS = re.compile(r"[^\W\d_]{4,}")


def label_slips(counts: Mapping[str, int]) -> list[str]:
    """A sentence for each. The labels are kept as they are, since only the user knows."""
    ranked = sorted(counts, key=lambda label: (-counts[label], label))
    alike: dict[str, str] = {}
    near: dict[str, str] = {}
    found = []
    for label in ranked:
        meant = alike.setdefault(plain := _plain(label), label)
        common, rare = (
            (counts[label] >= _RARER * counts[ranked[-1]]),
            counts[label] * _RARER <= counts[ranked[0]],
        )
        forms = list(_shortened(plain)) if common or rare else []
        if meant == label:
            others = (near[form] for form in forms if form in near)
            meant = next((other for other in others if counts[other] >= _RARER * counts[label]), label)
        for form in forms if common else ():
            near.setdefault(form, label)
        if meant != label and meant.casefold() == label.casefold():
            found.append(f"The labels {meant!r} and {label!r} differ only in case, and count as two classes.")
        elif meant != label:
            found.append(
                f"The label {label!r} ({counts[label]:,} of the images) is a likely slip for {meant!r} "
                f"({counts[meant]:,}), and counts as a class of its own."
            )
    more = [f"{len(found) - _SHOWN:,} more labels are likely slips."] if len(found) > _SHOWN else []
    return found[:_SHOWN] + more


def _plain(label: str) -> str:
    """Signs and decimal points stay: `A+` is not `A-`, nor `1.5` `15`."""
    trimmed = label.casefold().rstrip(".,;:!? ").strip("\"'`_ ")
    return re.sub(r"(?<=[^\W\d_])[ _-]+(?=\w)", "", trimmed) if len(trimmed) > 1 else trimmed or label


def _shortened(label: str) -> Iterator[str]:
    """Two labels that are one slip of the hand apart share one of these.

    A first letter may be a negation, as in `atypical`, and a last one a grade.
    """
    yield label
    for word in _LETTERS.finditer(label):
        for at in range(word.start() + 1, word.end() - 1):
            yield label[:at] + label[at + 1 :]
    if label[-1] == "s" or (label[-1].isalpha() and label[-2:] == label[-1] * 2):
        yield label[:-1]
