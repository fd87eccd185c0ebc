"""Options that several verbs share, and their meaning once the catalog has had its say."""

import inspect
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from texpipe.catalog.experiment import DEFAULT_STORE
from texpipe.catalog.project import CATALOG, Project
from texpipe.cluster.options import ClusterOptions
from texpipe.datasets.options import DatasetOptions
from texpipe.errors import InputError

if TYPE_CHECKING:
    from texpipe.cluster.connect import Cluster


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
Augment = Annotated[
    list[str] | None,
    Option(metavar="NOISE", help="Also train on copies with this noise, as in blur:1,2; repeats."),
]
Target = Annotated[str | None, Option(metavar="COLUMN", help="Predict this column's number, not the label.")]
NoiseDepth = Annotated[
    int | None, Option(metavar="BITS", help="What levels of noise are relative to. Default: the bits in use.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a file that texpipe did not write.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object on standard output.")]


@dataclass(frozen=True)
class Group:
    """A dataclass whose fields are options. A verb takes one as a parameter, under `@grouped`."""

    def over[T: DatasetOptions | ClusterOptions](self, settings: T) -> T:
        """The settings, with the options that were given in place of their own."""
        return replace(settings, **{name: value for name, value in vars(self).items() if value is not None})


@dataclass(frozen=True)
class ProjectOptions(Group):
    store: Annotated[
        str | None, Option(metavar="URI", help=f"The store. Default: the catalog's, or ./{DEFAULT_STORE}.")
    ] = None
    catalog: Annotated[Path | None, Option(metavar="FILE", help=f"Default: ./{CATALOG}, if it exists.")] = (
        None
    )

    def resolve(self) -> Project:
        return Project.load(self.catalog or (CATALOG if CATALOG.exists() else None), self.store)


@dataclass(frozen=True)
class Where(Group):
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Use this running Dask scheduler.")] = (
        None
    )
    workers: Annotated[int | None, Option(help="Workers to start. Default: one for each core.")] = None
    memory_limit: Annotated[str | None, Option(metavar="SIZE", help="For each worker, as in 1GB.")] = None
    stall_timeout: Annotated[
        str | None, Option(metavar="TIME", help="For a read or worker that shows no life. Default: 60s.")
    ] = None
    batch_timeout: Annotated[
        str | None, Option(metavar="TIME", help="For computing on one image. Default: 1h.")
    ] = None

    @contextmanager
    def open(self, project: Project) -> Iterator[Cluster]:
        """Call this before importing the pipeline, so that the workers' imports overlap the driver's."""
        from texpipe.cluster.connect import open_cluster

        with open_cluster(self.over(project.cluster)) as cluster:
            yield cluster


def grouped(verb: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each `Group` or `Project` parameter of a verb as separate options."""
    own = inspect.signature(verb).parameters
    groups = {
        n: ProjectOptions if p.annotation is Project else p.annotation
        for n, p in own.items()
        if inspect.isclass(p.annotation) and issubclass(p.annotation, Group | Project)
    }
    flat = [parameter for name, parameter in own.items() if name not in groups]
    flat += [
        parameter for group in groups.values() for parameter in inspect.signature(group).parameters.values()
    ]

    @wraps(verb)
    def call(**given: Any) -> None:
        made = {name: group(*(given.pop(f.name) for f in fields(group))) for name, group in groups.items()}
        verb(**given, **{n: g.resolve() if isinstance(g, ProjectOptions) else g for n, g in made.items()})

    call.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return call


def command_line() -> str:
    return shlex.join(["texpipe", *sys.argv[1:]])


def one_descriptor(project: Project, texts: list[str] | None) -> str:
    first, *others = project.descriptors(texts)
    if others:
        raise InputError("this verb takes one descriptor; run it once for each")
    return first
