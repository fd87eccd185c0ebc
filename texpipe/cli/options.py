"""Options that several verbs share, and their meaning once the catalog has had its say."""

import inspect
import os
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from texpipe.catalog.experiment import DEFAULT_REPORTS, DEFAULT_STORE
from texpipe.cluster.options import ClusterOptions
from texpipe.datasets.options import DatasetOptions
from texpipe.errors import InputError

if TYPE_CHECKING:
    from texpipe.catalog.load import Catalog
    from texpipe.cluster.connect import Cluster

CATALOG = Path("catalog.yaml")

Dataset = Annotated[
    str, Argument(help="A folder, URI, archive, manifest file or catalog name.", metavar="DATASET")
]
Descriptors = Annotated[
    list[str] | None,
    Option("-d", "--descriptor", metavar="SPEC", help="A descriptor; repeats. Default: robust."),
]
OneDescriptor = Annotated[
    list[str] | None, Option("-d", "--descriptor", metavar="SPEC", help="The descriptor. Default: robust.")
]
StoredDataset = Annotated[
    str | None, Option("--dataset", metavar="NAME", help="Needed only if the store holds several.")
]
Metric = Annotated[
    str | None,
    Option(metavar="NAME", help="chi2, l1, l2, hellinger or intersection. Default: the descriptor's."),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object on standard output.")]


@dataclass(frozen=True)
class Group:
    """A dataclass whose fields are options. A verb takes one as a parameter, under `@grouped`."""


@dataclass(frozen=True)
class Project(Group):
    store: Annotated[
        str | None, Option(metavar="URI", help=f"The store. Default: the catalog's, or ./{DEFAULT_STORE}.")
    ] = None
    catalog: Annotated[Path | None, Option(metavar="FILE", help=f"Default: ./{CATALOG}, if it exists.")] = (
        None
    )

    @cached_property
    def loaded(self) -> Catalog | None:
        if self.catalog is None and not CATALOG.exists():
            return None
        from texpipe.catalog.load import load_catalog

        return load_catalog(self.catalog or CATALOG)

    @property
    def store_location(self) -> str:
        if self.store is not None or self.loaded is None:
            return DEFAULT_STORE if self.store is None else self.store
        return self.loaded.store or self.loaded.beside(DEFAULT_STORE)

    @property
    def reports(self) -> Path:
        return Path((self.loaded and self.loaded.reports) or DEFAULT_REPORTS)

    def dataset(self, text: str, reading: Reading) -> DatasetOptions:
        options = DatasetOptions(location=text)
        if self.loaded and (known := self.loaded.datasets):
            is_path = "/" in text or os.path.lexists(text)
            options = known.named(text) if text in known or not is_path else options
        return replace(options, **_given(reading))

    def descriptors(self, texts: list[str] | None) -> tuple[str, ...]:
        from texpipe.descriptors.registry import DEFAULT

        known = self.loaded.descriptors if self.loaded else {}
        return tuple(known.get(text, text) for text in texts or [DEFAULT])

    def descriptor(self, texts: list[str] | None) -> str:
        first, *others = self.descriptors(texts)
        if others:
            raise InputError("this verb takes one descriptor; run it once for each")
        return first

    def protocols(self, texts: list[str] | None) -> tuple[str, ...]:
        known = self.loaded.protocols if self.loaded else {}
        return tuple(known.get(text, text) for text in texts or [])


@dataclass(frozen=True)
class Reading(Group):
    name: Annotated[str | None, Option(help="The dataset's name in the store.")] = None
    pattern: Annotated[
        str | None, Option(metavar="REGEX", help="Named groups take label, group and more from each path.")
    ] = None
    masks: Annotated[str | None, Option(metavar="DIR", help="Masks, laid out like the images.")] = None
    page: Annotated[int | None, Option(help="The page of multi-page files, from 0.")] = None
    band: Annotated[int | None, Option(help="The band of multi-band files, from 0.")] = None
    nodata: Annotated[float | None, Option(help="The value of pixels that do not count.")] = None
    patch: Annotated[int | None, Option(help="Describe square patches of this size.")] = None
    stride: Annotated[int | None, Option(help="The step between patches. Default: their size.")] = None
    max_pixels: Annotated[int | None, Option(help="Refuse images that claim more pixels.")] = None


@dataclass(frozen=True)
class Where(Group):
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Use this running Dask scheduler.")] = (
        None
    )
    workers: Annotated[int | None, Option(help="Workers to start. Default: one for each core.")] = None
    memory_limit: Annotated[str | None, Option(metavar="SIZE", help="For each worker, as in 1GB.")] = None

    def options(self, project: Project) -> ClusterOptions:
        return replace(project.loaded.cluster if project.loaded else ClusterOptions(), **_given(self))

    @contextmanager
    def open(self, project: Project) -> Iterator[Cluster]:
        """Call this before importing the pipeline, so that the workers' imports overlap the driver's."""
        from texpipe.cluster.connect import open_cluster

        with open_cluster(self.options(project)) as cluster:
            yield cluster


def grouped(verb: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each `Group` parameter of a verb as that group's separate options."""
    own = inspect.signature(verb).parameters
    groups = {
        n: p.annotation
        for n, p in own.items()
        if inspect.isclass(p.annotation) and issubclass(p.annotation, Group)
    }
    flat = [parameter for name, parameter in own.items() if name not in groups]
    flat += [
        parameter for group in groups.values() for parameter in inspect.signature(group).parameters.values()
    ]

    @wraps(verb)
    def call(**given: Any) -> None:
        made = {name: group(*(given.pop(f.name) for f in fields(group))) for name, group in groups.items()}
        verb(**given, **made)

    call.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return call


def command_line() -> str:
    return shlex.join(["texpipe", *sys.argv[1:]])


def _given(group: Group) -> dict[str, Any]:
    return {name: value for name, value in vars(group).items() if value is not None}
