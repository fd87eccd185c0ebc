"""What names and defaults mean once the catalog, if there is one, has had its say."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from texpipe.catalog.demo import DEMO, prepare_demo
from texpipe.catalog.experiment import DEFAULT_REPORTS, DEFAULT_STORE, Experiment
from texpipe.cluster.options import ClusterOptions
from texpipe.datasets.options import DatasetOptions
from texpipe.errors import InputError

if TYPE_CHECKING:
    from texpipe.catalog.load import Catalog

CATALOG = Path("catalog.yaml")


@dataclass(frozen=True)
class Project:
    catalog: Catalog | None
    given_store: str | None = None  # comes before the catalog's

    @classmethod
    def load(cls, catalog: str | Path | None, store: str | None = None) -> Project:
        if catalog is None:
            return cls(None, store)
        from texpipe.catalog.load import load_catalog  # slow to import

        return cls(load_catalog(catalog), store)

    @property
    def store(self) -> str:
        return self.given_store or (self.catalog.store if self.catalog else DEFAULT_STORE)

    @property
    def reports(self) -> Path:
        return Path(self.catalog.reports if self.catalog else DEFAULT_REPORTS).absolute()

    @property
    def cluster(self) -> ClusterOptions:
        return self.catalog.cluster if self.catalog else ClusterOptions()

    def dataset(self, text: str) -> DatasetOptions:
        """A name in the catalog, or else a location."""
        known = self.catalog and self.catalog.named_dataset(text, exists=os.path.lexists(text))
        return known or DatasetOptions(location=text)

    def descriptors(self, texts: Sequence[str] | None) -> tuple[str, ...]:
        from texpipe.descriptors.registry import DEFAULT

        known = self.catalog.descriptors if self.catalog else {}
        return tuple(known.get(text, text) for text in texts or [DEFAULT])

    def protocols(self, texts: Sequence[str] | None) -> tuple[str, ...]:
        known = self.catalog.protocols if self.catalog else {}
        return tuple(known.get(text, text) for text in texts or [])

    def for_experiment(self, name: str) -> Project:
        """The demo has no use for the catalog, unless that has an experiment of its name."""
        if name == DEMO and not (self.catalog and DEMO in self.catalog.experiments):
            return replace(self, catalog=None)
        if self.catalog is None:
            raise InputError(
                f"there is no {CATALOG} here; write one with `texpipe init`, or try `texpipe run demo`"
            )
        self.catalog.experiments.named(name)
        return self

    def experiment(self, name: str) -> Experiment:
        catalog = self.for_experiment(name).catalog
        chosen = catalog.experiments.named(name) if catalog else prepare_demo()
        return replace(chosen, store=self.given_store or chosen.store)
