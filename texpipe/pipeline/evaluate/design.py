"""An experiment with its specs parsed, so that a mistake in any of them shows before work begins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from texpipe import noise as noises
from texpipe.catalog.experiment import Experiment
from texpipe.descriptors.interface import Describer
from texpipe.descriptors.registry import descriptor
from texpipe.errors import InputError, unknown
from texpipe.evaluation.protocols import Fixed, Protocol, protocol
from texpipe.models.interface import Classifier
from texpipe.models.knn import Knn
from texpipe.models.registry import classifier
from texpipe.noise import Noise
from texpipe.noise.scale import check_depth

MAX_NOISE_REPEATS = 1000
FUSED = " + "  # between the specs of fused descriptors


@dataclass(frozen=True)
class Design:
    """Each mapping is keyed by the spec as typed."""

    experiment: Experiment
    descriptors: dict[str, Describer]
    classifiers: dict[str, Classifier]
    protocols: dict[str, Protocol]
    noises: tuple[Noise, ...]
    augment: tuple[Noise, ...]

    @property
    def describers(self) -> dict[str, tuple[Describer, ...]]:
        """What each row of the results is described by: a descriptor, or all of them together."""
        alone = {typed: (method,) for typed, method in self.descriptors.items()}
        together = {FUSED.join(self.descriptors): tuple(dict.fromkeys(self.descriptors.values()))}
        return alone | together if self.experiment.fuse else {**alone}


def design_of(experiment: Experiment) -> Design:
    if not 1 <= experiment.noise_repeats <= MAX_NOISE_REPEATS:
        raise InputError(f"noise repeats is {experiment.noise_repeats}: expected 1 to {MAX_NOISE_REPEATS}")
    if experiment.seed < 0:
        raise InputError(f"seed is {experiment.seed}: expected a whole number from 0 up")
    check_depth(experiment.noise_depth)
    if experiment.noise_on not in ("test", "both"):
        raise unknown("noise_on", experiment.noise_on, ["test", "both"])
    if not experiment.descriptors:
        raise InputError("no descriptor was given")
    descriptors = {spec: descriptor(spec) for spec in experiment.descriptors}
    if experiment.fuse and len(set(descriptors.values())) < 2:
        raise InputError("fusing needs two descriptors or more, as in -d robust -d ambp --fuse")
    protocols = {spec: protocol(spec) for spec in experiment.protocols}
    if experiment.test_dataset and not all(isinstance(each, Fixed) for each in protocols.values()):
        raise InputError("a test dataset is itself the split; leave the protocol out")
    swept, augment = levels(experiment.noise), levels(experiment.augment)
    return Design(experiment, descriptors, _classifiers(experiment), protocols, swept, augment)


def levels(specs: Sequence[str]) -> tuple[Noise, ...]:
    return tuple(dict.fromkeys(level for spec in specs for level in noises.parse(spec)))


def for_descriptors(method: Classifier, describers: Sequence[Describer]) -> Classifier:
    """Neighbours go by the descriptors' own metric unless told otherwise, or by l1 if those differ."""
    if not isinstance(method, Knn):
        return method
    first, *others = {each.metric for each in describers}
    return replace(method, k=method.k or 1, metric=method.metric or ("l1" if others else first))


def _classifiers(experiment: Experiment) -> dict[str, Classifier]:
    usual = Knn(k=experiment.k, metric=experiment.metric)
    found = {spec: classifier(spec) for spec in experiment.classifiers or [Knn.name]}
    voting = {
        spec: Knn(k=each.k or usual.k, metric=each.metric or usual.metric)
        for spec, each in found.items()
        if isinstance(each, Knn)
    }
    if not voting and usual != Knn(k=1):
        raise InputError("k and the metric are settings of knn; add --classifier knn, or leave them out")
    return found | voting
