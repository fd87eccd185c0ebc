"""What a store holds after some number of log entries."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]
Kind = Literal["segments", "manifests", "parts", "extractions", "models", "repairs"]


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


class Retired(NamedTuple):
    """A bundle that has left the store, and has yet to be deleted."""

    entry: int  # the one that removed it
    bundle: Bundle


@dataclass
class State:
    number: int = 0  # of the last entry applied
    bundles: dict[str, Bundle] = field(default_factory=dict)  # by folder, oldest first
    retired: dict[str, Retired] = field(default_factory=dict)  # by folder, in the order of their removal
    recent: set[str] = field(default_factory=set)  # the folders added since a dataset last changed
    generation: int = 0  # counts the entries that do more than add rows, for conditional commits

    def of_kind(self, kind: Kind, name: str | None = None) -> list[Bundle]:
        return [b for b in self.bundles.values() if name in (None, b.name) and b.kind == kind]

    def named(self, kind: Kind, name: str) -> Bundle | None:
        return next(iter(self.of_kind(kind, name)), None)

    def apply(self, entry: Json) -> None:
        added = [Bundle(**fields) for fields in entry["add"]]
        removed = list(entry["remove"])
        for new in added:
            if new.kind != "segments":
                removed += [
                    b.folder for b in self.bundles.values() if (b.name, b.kind) == (new.name, new.kind)
                ]
        for folder in removed:
            self.recent.discard(folder)
            if bundle := self.bundles.pop(folder, None):
                self.retired[folder] = Retired(entry["number"], bundle)
        for bundle in added:
            self.bundles[bundle.folder] = bundle
            self.recent.add(bundle.folder)
        for folder in [*entry.get("delete", ()), *(bundle.folder for bundle in added)]:
            self.retired.pop(folder, None)
        if any(folder.startswith("manifests/") for folder in [*removed, *(b.folder for b in added)]):
            self.recent.clear()
        self.generation += bool(entry["remove"]) or any(b.kind in ("manifests", "extractions") for b in added)
        self.number = entry["number"]

    def as_json(self) -> Json:
        return vars(self) | {
            "bundles": [vars(bundle) for bundle in self.bundles.values()],
            "retired": [[entry, vars(bundle)] for entry, bundle in self.retired.values()],
            "recent": sorted(self.recent),
        }

    @classmethod
    def from_json(cls, saved: Json) -> State:
        if "recent" not in saved:
            saved = _from_format_1(saved)
        return cls(
            saved["number"],
            {fields["folder"]: Bundle(**fields) for fields in saved["bundles"]},
            {fields["folder"]: Retired(entry, Bundle(**fields)) for entry, fields in saved["retired"]},
            set(saved["recent"]),
            saved["generation"],
        )


def _from_format_1(checkpoint: Json) -> Json:
    """It went by the times in the folders' names, and knew no more of a retired bundle than its folder."""
    folders = [fields["folder"] for fields in checkpoint["bundles"]]
    changed = 1000 * checkpoint["datasets_changed"]
    return checkpoint | {
        "retired": [[checkpoint["number"], vars(Bundle(each, "", {}, {}))] for each in checkpoint["retired"]],
        "recent": [each for each in folders if int(each.partition("/")[2].partition("-")[0]) > changed],
    }
