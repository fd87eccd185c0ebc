"""The built-in experiment, which needs no data and no catalog."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from texpipe.catalog.experiment import Experiment
from texpipe.datasets.options import DatasetOptions

if TYPE_CHECKING:
    from texpipe.catalog.load import Catalog

DEMO = "demo"
DEMO_FOLDER = "texpipe-demo"
DATASET_NAME = "synthetic-demo"


def is_demo(name: str, catalog: Catalog | None) -> bool:
    """A catalog's own experiment of that name comes first."""
    return name == DEMO and not (catalog and DEMO in catalog.experiments)


def prepare_demo() -> Experiment:
    """Generate the demo's images in the current folder, beside a store of their own."""
    from texpipe.datasets.synthetic import write_demo

    folder = Path(os.path.abspath(DEMO_FOLDER))
    write_demo(folder / "images")
    return Experiment(
        name=DEMO,
        dataset=DatasetOptions(location=str(folder / "images"), name=DATASET_NAME),
        descriptors=("lbp", "ambp", "jslqp", "robust"),
        noise=("salt-pepper:0.02,0.1,0.3", "gaussian:5,10,20"),
        store=str(folder / "store"),
    )
