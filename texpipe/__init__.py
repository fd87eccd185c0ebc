"""Texture features, evaluation and prediction for image collections of any size."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from texpipe.errors import ImageError, InputError, StoreError, TexpipeError
from texpipe.version import __version__

if TYPE_CHECKING:
    from texpipe.api import audit, evaluate, extract, predict, train
    from texpipe.datasets.options import DatasetOptions
    from texpipe.descriptors.registry import descriptor
    from texpipe.evaluation.neighbours import nearest
    from texpipe.images.read import read_image
    from texpipe.pipeline.export.stored import open_store
    from texpipe.pipeline.predict.model import load_model

__all__ = [
    "DatasetOptions",
    "ImageError",
    "InputError",
    "StoreError",
    "TexpipeError",
    "__version__",
    "audit",
    "descriptor",
    "evaluate",
    "extract",
    "load_model",
    "nearest",
    "open_store",
    "predict",
    "read_image",
    "train",
]

# Loaded on first use, so that `import texpipe` costs no numba, Dask, Zarr or Prefect.
_HOMES = {
    "DatasetOptions": "texpipe.datasets.options",
    "audit": "texpipe.api",
    "descriptor": "texpipe.descriptors.registry",
    "evaluate": "texpipe.api",
    "extract": "texpipe.api",
    "load_model": "texpipe.pipeline.predict.model",
    "predict": "texpipe.api",
    "train": "texpipe.api",
    "nearest": "texpipe.evaluation.neighbours",
    "open_store": "texpipe.pipeline.export.stored",
    "read_image": "texpipe.images.read",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'texpipe' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
