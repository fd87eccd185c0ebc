"""Results of any shape, scored by the real evaluation code from invented neighbours."""

import numpy as np
import pyarrow as pa

from texpipe import specs
from texpipe.evaluation.protocols import protocol
from texpipe.evaluation.results import Outcome, Trial, collect
from texpipe.evaluation.samples import Samples

EACH = 8


def results(descriptors, classes, *, protocols=("kfold:k=2",), noise=(), failures=(), name="made-up"):
    """Later descriptors, and higher levels of noise, are worse."""
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(len(classes), dtype=np.int32), EACH)
    samples = Samples(labels, tuple(classes), None, (), *[np.arange(len(labels))] * 2)

    def trial(split, error):
        own = split.train[np.searchsorted(labels[split.train], labels[split.test])]
        chosen = np.where(rng.random(len(own)) < error, rng.choice(split.train, len(own)), own)
        return Trial(split, 0, labels[chosen], chosen, rng.random(len(own)))

    outcomes = [
        Outcome(
            descriptor=descriptor,
            spec=specs.join(*specs.split(descriptor)),
            classifier="knn",
            protocol=protocol(spec).spec,
            problem=None,
            noise=kind,
            level=level,
            metric="chi2",
            k=1,
            n_bins=54 * (rank + 1),
            seconds_per_image=0.0004 * (rank + 1),
            fitting=None,
            trials=tuple(
                trial(split, 0.15 + 0.6 * rank / len(descriptors) + 0.12 * step)
                for split in protocol(spec).splits(samples)
            ),
        )
        for spec in protocols
        for rank, descriptor in enumerate(descriptors)
        for step, (kind, level) in enumerate([(None, None), *noise])
    ]
    ids = pa.array([f"{classes[label]}/{row}.png" for row, label in enumerate(labels)])
    failed = pa.table({"id": pa.array(failures, pa.string()), "reason": pa.array(failures, pa.string())})
    provenance = {
        "name": name,
        "command": f"texpipe evaluate {name}",
        "dataset": name,
        "synthetic": True,
        "noise_on": "test",
        "versions": {"texpipe": "1"},
        "created": "2026-01-01T00:00:00Z",
    }
    return collect(outcomes, samples, ids, failed, provenance)


def picture(row, noise, level):
    rng = np.random.default_rng(row)
    stripes = 128 + 90 * np.sin(np.add.outer(np.arange(64) * rng.random(), np.arange(64) * rng.random()))
    return np.where(rng.random((64, 64)) < (level or 0), 255, stripes).astype(np.uint8)
