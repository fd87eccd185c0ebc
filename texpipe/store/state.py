"""What a store holds after some number of log entries."""

from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]
Kind = Literal["segments", "manifests", "extractions", "models"]


@dataclass(frozen=True)
class Bundle:
    """Objects that were written together into a folder of their own, and never change."""

    folder: str  # KIND/UNIQUE-NAME
    name: str  # a segment's recipe key, a dataset's name or a model's key
    objects: dict[str, Json]  # name -> {"size", "sha256"}
    meta: Json

    @property
    def kind(self) -> str:
        return self.folder.partition("/")[0]

    @property
    def size(self) -> int:
        return sum(entry["size"] for entry in self.objects.values())


@dataclass
class State:
    number: int = 0  # of the last entry applied
    bundles: dict[str, Bundle] = field(default_factory=dict)  # by folder, oldest first
    retired: dict[str, float] = field(default_factory=dict)  # folder -> when it was superseded
    horizon: float = 0.0  # uncommitted bundles made before this may be gone, and cannot be committed
    datasets_changed: float = 0.0  # when a manifest was last added or removed
    generation: int = 0  # counts the entries that do more than add rows, for conditional commits

    def of_kind(self, kind: Kind, name: str | None = None) -> list[Bundle]:
        return [b for b in self.bundles.values() if b.kind == kind and name in (None, b.name)]

    def named(self, kind: Kind, name: str) -> Bundle | None:
        return next(iter(self.of_kind(kind, name)), None)

    def apply(self, entry: Json) -> None:
        added = [Bundle(**fields) for fields in entry["add"]]
        removed = list(entry["remove"])
        for new in added:
            if new.kind != "segments":
                removed += [
                    b.folder for b in self.bundles.values() if (b.kind, b.name) == (new.kind, new.name)
                ]
        if any(folder.startswith("manifests/") for folder in [*removed, *(b.folder for b in added)]):
            self.datasets_changed = entry["time"]
        for folder in removed:
            self.bundles.pop(folder, None)
            self.retired[folder] = entry["time"]
        self.bundles |= {bundle.folder: bundle for bundle in added}
        if entry["horizon"] > self.horizon:
            self.horizon = entry["horizon"]
            self.retired = {folder: when for folder, when in self.retired.items() if when >= self.horizon}
        self.generation += bool(entry["remove"]) or any(b.kind in ("manifests", "extractions") for b in added)
        self.number = entry["number"]

    def as_json(self) -> Json:
        return vars(self) | {"bundles": [vars(bundle) for bundle in self.bundles.values()]}

    @classmethod
    def from_json(cls, saved: Json) -> State:
        bundles: Json = {"bundles": {fields["folder"]: Bundle(**fields) for fields in saved["bundles"]}}
        return cls(**saved | bundles)
