"""Classifier names."""

from texpipe import specs
from texpipe.errors import unknown
from texpipe.models.interface import Classifier
from texpipe.models.knn import Knn
from texpipe.models.ridge import KernelRidge
from texpipe.models.svm import Svm

CLASSIFIERS: dict[str, type[Classifier]] = {cls.name: cls for cls in (Knn, KernelRidge, Svm)}


def classifier(spec: str) -> Classifier:
    """The classifier that a spec such as `kernel:ridge=0.01` names."""
    name, parameters = specs.split(spec)
    if name not in CLASSIFIERS:
        raise unknown("classifier", name, CLASSIFIERS)
    return specs.build(CLASSIFIERS[name], name, parameters)
