import pytest

from texpipe import DatasetOptions
from texpipe.catalog.experiment import Experiment
from texpipe.pipeline.evaluate.run import run_experiment
from texpipe.pipeline.extract.run import run_extraction
from texpipe.pipeline.monitor import Monitor


@pytest.fixture
def disk(tmp_path):
    return str(tmp_path / "store")


@pytest.fixture
def extract(cluster):
    """Returns the numbers of images computed, reused and failed."""

    def run(folder, store, *specs, **options):
        dataset = DatasetOptions(location=str(folder), **options)
        run.last = run_extraction(dataset, specs or ["lbp"], str(store), cluster, Monitor())
        return run.last.computed, run.last.reused, run.last.failed

    return run


@pytest.fixture
def evaluate(cluster, disk):
    def run(folder, *specs, store=disk, on=cluster, **settings):
        dataset = folder if isinstance(folder, DatasetOptions) else DatasetOptions(location=str(folder))
        experiment = Experiment(dataset=dataset, descriptors=specs or ("lbp",), store=str(store), **settings)
        return run_experiment(experiment, on, Monitor(), command="test").results

    return run
