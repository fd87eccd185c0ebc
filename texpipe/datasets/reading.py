"""How a dataset was read. Every guess about a user's data is recorded here, to be shown and overridden."""

from dataclasses import asdict, dataclass
from typing import Any

from texpipe.text import counted

_KINDS = 6  # of skipped files, in the lines for people


@dataclass(frozen=True, kw_only=True)
class Reading:
    images: int = 0
    classes: int = 0
    unlabelled: int = 0
    # Where each part comes from, as in "level 2" or "column class"; None if the dataset has no such part.
    label: str | None = None
    group: str | None = None
    split: str | None = None
    problem: str | None = None
    examples: tuple[tuple[str, tuple[str, ...]], ...] = ()  # the first values of each part
    masks: int = 0  # files that were taken for masks, and not for images
    mask_example: str | None = None
    skipped: tuple[tuple[str, int], ...] = ()  # what else was left out, by kind
    warnings: tuple[str, ...] = ()  # sentences on what may change a figure
    doubts: tuple[str, ...] = ()  # equally likely readings of labels or groups, each with its option

    def lines(self) -> tuple[str, ...]:
        """Two or three lines for people. They hold users' text as it is."""
        counts = counted(self.images, "image", "images")
        if self.classes:
            counts += f" in {counted(self.classes, 'class', 'classes')}"
        if self.classes and self.unlabelled:
            counts += f", {self.unlabelled:,} of them unlabelled"
        parts = [self._part("label"), self._part("group"), self._part("split")]
        if self.problem:
            parts.append(self._part("problem"))
        left_out = [f"{count:,} {kind}" for kind, count in self.skipped[:_KINDS]]
        if others := sum(count for _, count in self.skipped[_KINDS:]):
            left_out.append(f"{others:,} of other kinds")
        if self.masks:
            left_out.insert(0, f"{counted(self.masks, 'mask', 'masks')} (such as {self.mask_example})")
        lines = f"Found {counts}.", f"Read {'; '.join(parts)}."
        return (*lines, f"Files not taken for images: {', '.join(left_out)}.") if left_out else lines

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {
            "examples": {part: list(values) for part, values in self.examples},
            "skipped": dict(self.skipped),
            "warnings": list(self.warnings),
            "doubts": list(self.doubts),
        }

    def _part(self, part: str) -> str:
        if (source := getattr(self, part)) is None:
            return f"no {part}"
        values = dict(self.examples).get(part)
        return f"the {part} from {source}" + (f" ({', '.join(values)})" if values else "")
