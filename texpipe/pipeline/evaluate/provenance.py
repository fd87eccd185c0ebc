"""What a reader needs in order to trust, and to repeat, an evaluation."""

import hashlib
import platform
import shlex
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from texpipe.catalog.experiment import Experiment
from texpipe.datasets.options import DatasetOptions
from texpipe.pipeline.evaluate.design import Design
from texpipe.pipeline.evaluate.samples import Labelled
from texpipe.pipeline.scan.run import Scan
from texpipe.store.snapshots import Snapshot
from texpipe.store.state import Json
from texpipe.store.store import Store
from texpipe.version import __version__

LIBRARIES = ["numpy", "numba", "pillow", "imagecodecs", "distributed", "zarr", "pyarrow"]
_FLAGS = {"descriptor": "-d", "k": "-k"}


def provenance(design: Design, scans: Sequence[Scan], store: Store, data: Labelled, command: str) -> Json:
    experiment, samples = design.experiment, data.samples
    first, *others = (scan.snapshot for scan in scans)
    about = {
        "name": experiment.name or first.name,
        "command": command,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "dataset": first.name,
        "source": source(first),
        "synthetic": experiment.synthetic,
        "unit": first.options.unit,
        first.options.unit: len(samples.labels),
        "classes": len(samples.classes) if samples.values is None else 0,
        "target": experiment.target,
        "reading": {scan.snapshot.name: list(scan.reading.lines()) for scan in scans},
        "findings": data.findings,
        "augment": [noise.spec for noise in design.augment],
        "store": store.location,
        "revisions": {method.name: method.revision for method in design.descriptors.values()},
        "noise_on": experiment.noise_on,
        "noise_seed": experiment.seed,
        "noise_depth": {scan.snapshot.name: scan.depth for scan in scans if scan.depth},
        "versions": versions(),
    }
    return about | {"test_dataset": others[0].name, "test_source": source(others[0])} if others else about


def versions() -> Json:
    return {"texpipe": __version__, "python": platform.python_version()} | {n: version(n) for n in LIBRARIES}


def source(snapshot: Snapshot) -> Json:
    digest = hashlib.sha256()
    for batch in snapshot.images.select(["id", "label", "group", "content"]).to_batches(65536):
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            digest.update(repr(row).encode())
    options = {key: str(value) for key, value in vars(snapshot.options).items() if value is not None}
    return options | {"sha256": digest.hexdigest()}


def command_for(experiment: Experiment, verb: str = "evaluate") -> str:
    """The command line that runs an experiment."""
    usual = Experiment(dataset=DatasetOptions(location=""), descriptors=())
    options = [("descriptor", spec) for spec in experiment.descriptors]
    options += [("protocol", spec) for spec in experiment.protocols] + [
        ("noise", spec) for spec in experiment.noise
    ]
    options += [("classifier", spec) for spec in experiment.classifiers]
    options += [("augment", spec) for spec in experiment.augment]
    if experiment.test_dataset:
        options.append(("test_dataset", experiment.test_dataset.location))
    for key in "noise_on", "noise_repeats", "noise_depth", "seed", "k", "metric", "target", "store":
        if getattr(experiment, key) != getattr(usual, key):
            options.append((key, getattr(experiment, key)))
    words = [
        word for key, value in options for word in (_FLAGS.get(key, f"--{key.replace('_', '-')}"), str(value))
    ]
    words += ["--fuse"] * experiment.fuse
    return shlex.join(["texpipe", verb, *experiment.dataset.arguments(), *words])
