import pytest

import texpipe
from tests.corpora import write_photos


@pytest.fixture
def disk(tmp_path):
    return str(tmp_path / "store")


@pytest.fixture
def train(cluster, disk):
    def run(dataset, descriptors="lbp", **settings):
        return texpipe.train(dataset, descriptors, store=disk, client=cluster.client, **settings)

    return run


@pytest.fixture
def predict(cluster, disk):
    return lambda model, dataset: texpipe.predict(
        model, dataset, store=disk, client=cluster.client
    ).to_pylist()


@pytest.fixture(scope="session")
def model(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    return texpipe.train(
        write_photos(folder / "known", 20, 64), "lbp", store=folder / "store", client=cluster.client
    )
