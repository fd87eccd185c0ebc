"""catalog.yaml. Its shape is checked on loading; variables, paths and specs when an entry is used."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from texpipe import locations
from texpipe.catalog.dataset_entry import DatasetEntry
from texpipe.catalog.document import Document, Place, UnsetVariable
from texpipe.catalog.experiment import DEFAULT_REPORTS, DEFAULT_STORE, Experiment
from texpipe.catalog.grids import read_specs
from texpipe.catalog.schedule import Schedule
from texpipe.catalog.schema import FLOWS, ClusterEntry, ExperimentEntry, ScheduleEntry
from texpipe.cluster.options import ClusterOptions
from texpipe.datasets.options import DatasetOptions
from texpipe.descriptors.registry import DEFAULT, descriptor
from texpipe.errors import InputError, unknown

_SECTIONS = [
    "store",
    "reports",
    "cluster",
    "datasets",
    "descriptors",
    "protocols",
    "experiments",
    "schedules",
]


class Entries[T](Mapping[str, T]):
    """A section of the catalog, whose entries are resolved when they are looked up."""

    def __init__(self, document: Document, section: str, resolve: Callable[[Place], T]) -> None:
        self._document, self._section, self._resolve = document, section, resolve
        self._names = document.keys((section,))

    def __getitem__(self, name: str) -> T:
        if name not in self._names:
            raise KeyError(name)
        return self._resolve((self._section, name))

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def named(self, name: str) -> T:
        """The entry, or an error that suggests the nearest name."""
        if name not in self._names:
            raise unknown(self._section.removesuffix("s"), name, self._names)
        return self[name]

    def error(self, name: str, message: str) -> InputError:
        return self._document.error((self._section, name), message)


class Catalog:
    def __init__(self, document: Document) -> None:
        self._document = document
        self.path = Path(os.path.abspath(document.path))
        self.datasets = Entries(document, "datasets", self._dataset)
        self.descriptors = Entries(document, "descriptors", lambda place: self._spec(place, descriptor))
        self.protocols = Entries(document, "protocols", lambda place: self._spec(place, _check_protocol))
        self.experiments = Entries(document, "experiments", self._experiment)
        self.schedules = Entries(document, "schedules", self._schedule)

    @property
    def store(self) -> str:
        return self._location(("store",)) or self.beside(DEFAULT_STORE)

    @property
    def reports(self) -> str:
        return self._local_folder(("reports",)) or self.beside(DEFAULT_REPORTS)

    @property
    def cluster(self) -> ClusterOptions:
        entry = self._document.read(("cluster",), ClusterEntry)
        files = {key: self._location(("cluster", key)) for key in ("tls_ca", "tls_cert", "tls_key")}
        return ClusterOptions(**entry.model_copy(update=files).model_dump())

    def beside(self, name: str) -> str:
        """A path relative to the catalog, or a URI."""
        if "://" not in name:
            name = os.path.join(self.path.parent, os.path.expanduser(name.replace("\\", "/")))
        return locations.absolute(name)

    def named_dataset(self, text: str, *, exists: bool) -> DatasetOptions | None:
        """The dataset of that name, or None if the text is a location: one that `exists`, or has a slash."""
        is_location = exists or "/" in text or not self.datasets
        return self.datasets.named(text) if text in self.datasets or not is_location else None

    def _location(self, place: Place) -> str | None:
        if self._document.raw(place) is None:
            return None
        with self._document.at(*place):
            return self.beside(self._document.text(place))

    def _local_folder(self, place: Place) -> str | None:
        folder = self._location(place)
        if folder and locations.is_remote(folder):
            raise self._document.error(place, "expected a local folder, not a URI")
        return folder

    def _existing(self, place: Place) -> str:
        with self._document.at(*place):
            location = self.beside(self._document.text(place))
            if not locations.is_remote(location) and not os.path.exists(location):
                raise InputError(f"{location} does not exist; paths are relative to the catalog")
        return location

    def _spec(self, place: Place, check: Callable[[str], object]) -> str:
        spec = self._document.text(place)
        with self._document.at(*place):
            check(spec)
        return spec

    def _dataset(self, place: Place) -> DatasetOptions:
        name = str(place[-1])
        if not isinstance(self._document.raw(place), dict):
            return DatasetOptions(name=name, location=self._existing(place))
        entry = self._document.read(place, DatasetEntry)
        with self._document.at(*place):
            return DatasetOptions(
                name=name,
                location=self._existing((*place, "path")),
                masks=self._existing((*place, "masks")) if entry.masks else None,
                regions=self._existing((*place, "regions")) if entry.regions else None,
                **entry.model_dump(exclude={"path", "masks", "regions"}),
            )

    def _referenced_dataset(self, place: Place) -> DatasetOptions:
        """A dataset given by its name in the catalog, or by its path."""
        text = self._document.text(place)
        with self._document.at(*place):
            known = self.named_dataset(text, exists=os.path.exists(self.beside(text)))
        return known or DatasetOptions(location=self._existing(place))

    def _descriptors(self, place: Place) -> tuple[str, ...]:
        return read_specs(self._document, (*place, "descriptors"), self.descriptors, descriptor) or (DEFAULT,)

    def _experiment(self, place: Place) -> Experiment:
        from texpipe import noise
        from texpipe.evaluation.neighbours import check_metric
        from texpipe.models.registry import classifier

        entry = self._document.read(place, ExperimentEntry)
        if entry.metric:
            self._spec((*place, "metric"), check_metric)
        return Experiment(
            name=str(place[-1]),
            descriptors=self._descriptors(place),
            protocols=read_specs(self._document, (*place, "protocols"), self.protocols, _check_protocol),
            noise=read_specs(self._document, (*place, "noise"), {}, noise.parse),
            augment=read_specs(self._document, (*place, "augment"), {}, noise.parse),
            classifiers=read_specs(self._document, (*place, "classifiers"), {}, classifier),
            dataset=self._referenced_dataset((*place, "dataset")),
            test_dataset=self._referenced_dataset((*place, "test_dataset")) if entry.test_dataset else None,
            store=self._location((*place, "store")) or self.store,
            **entry.model_dump(
                include={"noise_on", "noise_repeats", "noise_depth", "seed", "k", "metric", "fuse", "target"}
            ),
        )

    def _schedule(self, place: Place) -> Schedule:
        entry = _read_schedule(self._document, place)
        timing = set(ScheduleEntry.model_fields)
        parameters: dict[str, Any] = entry.model_dump(exclude=timing)
        # Looked up now, so that a mistake shows when serving starts and not at the first firing.
        if "dataset" in parameters:
            with self._document.at(*place, "dataset"):
                self.datasets.named(parameters["dataset"])
        if entry.flow == "refresh":
            parameters["descriptors"] = list(self._descriptors(place))
        elif entry.flow == "prediction":
            self._existing((*place, "model"))
            self._local_folder((*place, "output"))
        elif entry.flow == "evaluation":
            with self._document.at(*place, "experiment"):
                self.experiments.named(parameters["experiment"])
        else:
            parameters["data"] = self._existing((*place, "data"))
        return Schedule(parameters=parameters, **entry.model_dump(include=timing))


def load_catalog(path: str | os.PathLike[str]) -> Catalog:
    document = Document(Path(path))
    document.check_keys((), _SECTIONS)
    shapes: dict[str, Callable[[Place], object]] = {
        "datasets": lambda place: _check_dataset(document, place),
        "descriptors": document.text,
        "protocols": document.text,
        "experiments": lambda place: document.read(place, ExperimentEntry),
        "schedules": lambda place: _read_schedule(document, place),
    }
    for section, check in shapes.items():
        for name in document.keys((section,)):
            with suppress(UnsetVariable):
                check((section, name))
    with suppress(UnsetVariable):
        document.read(("cluster",), ClusterEntry)
    return Catalog(document)


def _check_dataset(document: Document, place: Place) -> object:
    return (
        document.read(place, DatasetEntry) if isinstance(document.raw(place), dict) else document.text(place)
    )


def _check_protocol(spec: str) -> None:
    from texpipe.evaluation.protocols import protocol

    protocol(spec)


def _read_schedule(document: Document, place: Place) -> ScheduleEntry:
    if "flow" not in document.keys(place):
        raise document.error(place, f"add `flow:` with one of {', '.join(FLOWS)}")
    flow = document.text((*place, "flow"))
    if flow not in FLOWS:
        raise document.error((*place, "flow"), str(unknown("flow", flow, FLOWS)))
    return document.read(place, FLOWS[flow])
