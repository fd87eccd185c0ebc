"""Fixtures for the real parts: corpora, MinIO and a Dask cluster."""

import os
import tarfile
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from tests.minio import Minio
from tests.support import ROOT, absent

os.environ.update(DO_NOT_TRACK="1", PREFECT_SERVER_ANALYTICS_ENABLED="false")
settings.register_profile(
    "quick", derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def unpacked(archive, folder, tmp_path_factory):
    """A corpus from the folder named by TEXPIPE_CORPORA, which holds it unpacked or as an archive."""
    if "TEXPIPE_CORPORA" not in os.environ:
        absent(f"set TEXPIPE_CORPORA to a folder that holds {folder} or {archive}")
    corpora = ROOT / Path(os.environ["TEXPIPE_CORPORA"])
    if (corpora / folder).is_dir():
        return corpora / folder
    if not (corpora / archive).exists():
        absent(f"{corpora} holds neither {folder} nor {archive}")
    target = tmp_path_factory.mktemp("corpus")
    with tarfile.open(corpora / archive) as tar:
        tar.extractall(target, filter="data")
    return target / folder


@pytest.fixture(scope="session")
def outex(tmp_path_factory):
    return unpacked("Outex_TC_00012.tar.xz", "Outex_TC_00012", tmp_path_factory)


@pytest.fixture(scope="session")
def kth(tmp_path_factory):
    """KTH-TIPS2-b, or a sample of it with images of every physical sample."""
    return unpacked("KTH-TIPS2-b-sample.tar.gz", "KTH-TIPS2-b", tmp_path_factory)


@pytest.fixture(scope="session")
def minio_settings(tmp_path_factory):
    return Minio(tmp_path_factory.mktemp("minio"))


@pytest.fixture(scope="session")
def minio_server(minio_settings):
    minio_settings.start()
    yield minio_settings
    minio_settings.stop()


@pytest.fixture
def minio(minio_server, monkeypatch):
    """A running MinIO, with its endpoint and keys in the environment."""
    for key, value in minio_server.environment.items():
        monkeypatch.setenv(key, value)
    return minio_server


@pytest.fixture(params=["disk", "s3"])
def store(request, tmp_path):
    """The location of a store that does not exist yet."""
    return str(tmp_path / "store") if request.param == "disk" else request.getfixturevalue("minio").new_uri()


@pytest.fixture(scope="session")
def cluster(minio_settings):
    """Two local workers, which can reach the MinIO whenever it runs."""
    from texpipe.cluster.connect import open_cluster
    from texpipe.cluster.options import ClusterOptions

    with ExitStack() as stack:
        with mock.patch.dict(os.environ, minio_settings.environment):
            opened = stack.enter_context(open_cluster(ClusterOptions(workers=2)))
        yield opened


@pytest.fixture
def photos(tmp_path):
    from tests.corpora import write_photos

    return write_photos(tmp_path / "photos")


@pytest.fixture
def tiny_blocks(monkeypatch):
    from tests.blocks import make_tiny

    make_tiny(monkeypatch)
