from tests.pipeline.conftest import disk, evaluate, extract  # noqa: F401
