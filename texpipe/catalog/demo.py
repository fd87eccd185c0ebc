"""The built-in experiment, which needs no data and no catalog."""

import os
from pathlib import Path

from texpipe.catalog.experiment import Experiment
from texpipe.datasets.options import DatasetOptions

DEMO = "demo"
DEMO_FOLDER = "texpipe-demo"
DATASET_NAME = "synthetic-demo"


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
        synthetic=True,
        store=str(folder / "store"),
    )
