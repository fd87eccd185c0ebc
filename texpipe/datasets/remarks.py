"""What is learnt while a dataset is read, on its way to a `Reading`."""

import posixpath
from collections import Counter
from dataclasses import dataclass, field

from texpipe.datasets import names

PARTS = "label", "group", "split", "problem"


@dataclass
class Remarks:
    sources: dict[str, str] = field(default_factory=dict)  # where each part comes from
    masks: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    sheet: str | None = None  # a skipped file that could be a manifest
    warnings: list[str] = field(default_factory=list)
    doubts: dict[str, list[str]] = field(default_factory=dict)  # by the part in doubt

    def skip(self, path: str) -> None:
        """Count a file that is no image."""
        suffix = names.printable(posixpath.splitext(path)[1].lower())
        if not names.is_stray_path(path):
            self.skipped[suffix or "without extension"] += 1
            if suffix in names.SHEETS and suffix != ".txt":
                self.sheet = min(path, self.sheet or path)
        elif not names.is_own_path(path):
            self.skipped["hidden"] += 1

    def add_skipped(self, other: Remarks) -> None:
        self.skipped += other.skipped
        self.sheet = min(filter(None, (self.sheet, other.sheet)), default=None)

    def settle(self, part: str, source: str | None) -> None:
        """Record what the user chose, which ends any doubt."""
        self.doubts.pop(part, None)
        self.sources.pop(part, None)
        if source is not None:
            self.sources[part] = source
