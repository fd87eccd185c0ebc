"""A paper's experiments and published figures, from the YAML file of its name beside this one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, Literal

import yaml

from texpipe.errors import unknown

PAPERS = ("ambp", "jslqp")


@dataclass(frozen=True)
class Column:
    corpus: str
    protocol: str | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Method:
    name: str  # as the paper calls it
    spec: str
    published: dict[Column, float | None]


@dataclass(frozen=True, kw_only=True)
class Study:
    """One table or figure."""

    name: str
    citation: str
    title: str
    columns: tuple[Column, ...]
    methods: tuple[Method, ...]
    also: Sequence[str] = ()  # corpora that it runs on, with nothing published
    anywhere: bool = False
    noise: str | None = None
    counts: Literal["threshold", "window"] | None = None  # AMBP's choices are counted; nothing is classified

    @property
    def corpora(self) -> list[str]:
        return [*dict.fromkeys(column.corpus for column in self.columns), *self.also]

    def protocols(self, corpus: str) -> tuple[str, ...]:
        """On a dataset that the paper did not use, only a noise study keeps the paper's protocol."""
        everywhere = corpus in self.also or self.noise
        fitting = (column.protocol for column in self.columns if everywhere or column.corpus == corpus)
        return tuple(dict.fromkeys(filter(None, fitting)))


def studies(paper: str, only: Sequence[str] = ()) -> list[Study]:
    """All of a paper's studies, or those named, as in `table2`, `Table 2` or `fig13`."""
    if paper.lower() not in PAPERS:
        raise unknown("paper", paper, PAPERS)
    content = yaml.safe_load((files(__package__) / f"{paper.lower()}.yaml").read_bytes())
    known = {name: _study(name, content["citation"], **entry) for name, entry in content["studies"].items()}
    names = [re.sub(r"^fig(?=\d)", "figure", re.sub(r"[\W_]", "", name.lower())) for name in only]
    names = [f"table{name}" if name.isdecimal() else name for name in names]
    for name in names:
        if name not in known:
            raise unknown(f"{paper} table or figure", name, known)
    return [study for name, study in known.items() if name in names or not names]


def _study(name: str, citation: str, columns: list[Any], rows: list[Any], **rest: Any) -> Study:
    heads = tuple(Column(**column) for column in columns)
    methods = tuple(
        Method(title, spec, dict(zip(heads, figures, strict=True)) if figures else {})
        for title, spec, *figures in rows
    )
    return Study(name=name, citation=citation, columns=heads, methods=methods, **rest)
