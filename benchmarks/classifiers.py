"""The figures of docs/models.md. Run `python -m benchmarks.classifiers [PART ...]`.

TEXPIPE_CORPORA names a folder that holds Outex_TC_00012, UIUC and the whole of KTH-TIPS2-b.
"""

import io
import sys
import tarfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import imagecodecs
import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold

import texpipe
from benchmarks import processes
from benchmarks.generated import SCRATCH, kept
from benchmarks.timing import best_seconds, corpus, texture
from texpipe.evaluation.samples import Samples
from texpipe.models.calibration import calibrate
from texpipe.models.examples import Examples
from texpipe.models.interface import InMemory
from texpipe.models.registry import classifier
from texpipe.models.ridge_choice import RIDGES

STORE = SCRATCH / "classifiers"
KTH, UIUC, OUTEX = "KTH-TIPS2-b", "UIUC", "Outex_TC_00012"
METHODS = ["knn", "kernel", "svm"]
NOISES = ["blur:2", "gaussian:15", "random-impulse:0.4", "salt-pepper:0.8"]


def accuracy() -> Iterator[str]:
    for name, protocol, specs in (
        (KTH, "groups:train=3", ["robust", "robust:colour=true"]),
        (UIUC, "random:train=20", ["robust"]),
    ):
        rows = texpipe.evaluate(corpus(name), specs, protocol=protocol, classifier=METHODS, store=STORE)
        for row in rows.to_pylist():
            yield f"{name}, {row['descriptor']}, {row['classifier']}: {row['accuracy']:.2f}"


def augmented() -> Iterator[str]:
    settings = {"protocol": "fixed:problem=000", "noise": NOISES, "classifier": "kernel", "store": STORE}
    for augment in (), NOISES:
        rows = texpipe.evaluate(corpus(OUTEX), augment=augment, **settings).to_pylist()
        figures = ", ".join(f"{row['noise'] or 'clean'} {row['accuracy']:.2f}" for row in rows)
        yield f"Outex TC12 000, {'with' if augment else 'without'} copies: {figures}"


def trust() -> Iterator[str]:
    """Means over the splits. Each novelty figure holds out a fifth of the classes in turn."""
    for name, each, other in (
        (UIUC, 20, KTH),
        (OUTEX, 20, KTH),
        (KTH, 216, UIUC),
        (KTH, 20, UIUC),
        (KTH, 0, UIUC),
    ):
        (rows, labels, groups), strangers, by_group, found = _rows(name), _rows(other)[0][::4], not each, []
        for number, train in enumerate(_trainings(labels, groups, each)):
            decide = _decider(rows[train], labels[train], groups[train] if by_group else None)
            seen = decide(rows[~train])
            right = seen.predicted == labels[~train]
            gaps = np.bincount(np.minimum(seen.confidence * 15, 14).astype(int), right - seen.confidence)
            known = labels % 5 != number
            fewer = _decider(
                rows[train & known], labels[train & known], groups[train & known] if by_group else None
            )
            found.append(
                [
                    abs(gaps).sum() / len(right),
                    100 * seen.unknown.mean(),
                    _auroc(seen.novelty, decide(strangers).novelty),
                    _auroc(fewer(rows[~train & known]).novelty, fewer(rows[~train & ~known]).novelty),
                ]
            )
        error, flagged, foreign, unseen = np.mean(found, axis=0)
        yield (
            f"{name}, {each or 'all but a sample'} a class: calibration error {error:.3f}, "
            f"{flagged:.1f}% unknown, AUROC {foreign:.1f} for {other} and {unseen:.1f} for held-out classes"
        )


def speed() -> Iterator[str]:
    rows, labels, _ = _rows(KTH)
    for step in 16, 4:
        own, told = rows[::step], labels[::step]
        ours = best_seconds(lambda own=own, told=told: _learned(own, told, None), rounds=2)
        roots = np.sqrt(own)
        peer = KernelRidge(kernel="rbf", gamma=1 / (2 * roots.var(axis=0).sum()))
        folds = list(StratifiedKFold(5).split(roots, told))
        search = GridSearchCV(peer, {"alpha": RIDGES}, cv=folds, scoring="neg_mean_squared_error")
        theirs = best_seconds(lambda s=search, x=roots, y=told: s.fit(x, np.eye(11)[y]), rounds=2)
        yield f"{len(own):,} rows: kernel {ours:.3g} s, GridSearchCV {theirs:.3g} s, {theirs / ours:.1f}x"
    options = texpipe.DatasetOptions(location=str(corpus(UIUC)), include=["*_0?.jpg", "*_1[0-2].jpg"])
    with TemporaryDirectory() as store:
        model = texpipe.train(options, store=store, pictures=False)
    image, robust = texture(200, 200), texpipe.descriptor("robust")
    times = [
        [best_seconds(lambda w=work: w(image)) for work in (model.predict, robust.describe)] for _ in range(5)
    ]
    ours, alone = np.min(times, axis=0)
    yield f"predict, from {len(model.training.ids)} images: {1e3 * ours:.3g} ms, {ours / alone:.2f}x describe"


def large() -> Iterator[str]:
    folder = kept("200000-in-archives", _write_archives)
    with TemporaryDirectory() as scratch:
        for command in (
            ("train", folder, "-o", "a.model"),
            ("predict", "a.model", folder, "-o", "out.parquet"),
        ):
            run = processes.texpipe(*command, "--json", "--workers", 2, cwd=Path(scratch))
            yield (
                f"{command[0]}, 200,000 images: {run.seconds:.0f} s, {run.cpu_seconds:.0f} s of CPU, driver "
                f"{run.driver_bytes / 1e6:,.0f} MB, largest worker {run.worker_bytes / 1e6:,.0f} MB, "
                f"accuracy {run.json.get('estimate', run.json)['accuracy']:.1f}"
            )


def _write_archives(folder: Path) -> None:
    """Ten classes of noise, each smoothed by another amount."""
    from scipy.ndimage import gaussian_filter

    rng = np.random.default_rng(0)
    for label, sigma in enumerate(np.geomspace(0.5, 2, 10)):
        with tarfile.open(folder / f"{label}.tar", "w") as archive:
            for block in range(20):
                images = gaussian_filter(rng.normal(size=(1000, 48, 48)), (0, sigma, sigma))
                for number, image in enumerate(
                    (128 + 30 * images / images.std()).clip(0, 255).astype(np.uint8)
                ):
                    member = tarfile.TarInfo(f"class{label}/{block}-{number}.png")
                    member.size = len(encoded := imagecodecs.png_encode(image, level=1))
                    archive.addfile(member, io.BytesIO(encoded))


@cache
def _rows(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features, labels and groups."""
    texpipe.extract(corpus(name), store=STORE)
    features = texpipe.open_store(STORE).features("robust", name)
    names = features.labels, features.index["group"].fill_null("").to_pylist()
    return features.to_numpy(), *(np.unique(each, return_inverse=True)[1] for each in names)


def _trainings(labels: np.ndarray, groups: np.ndarray, each: int) -> list[np.ndarray]:
    """`each` images of every class, or else all but one group."""
    if not each:
        return [groups != group for group in np.unique(groups)]
    orders = (np.lexsort((np.random.default_rng(seed).random(len(labels)), labels)) for seed in range(5))
    return [np.argsort(order) - np.searchsorted(np.sort(labels), labels) < each for order in orders]


def _learned(rows: np.ndarray, labels: np.ndarray, groups: np.ndarray | None):
    classes, own = np.unique(labels, return_inverse=True)
    alone = np.arange(len(rows))
    examples = Examples.of(Samples(own, tuple(map(str, classes)), groups, (), alone, alone))
    return classifier("kernel").learn(InMemory([rows], [True]), examples), examples


def _decider(rows: np.ndarray, labels: np.ndarray, groups: np.ndarray | None):
    learned, examples = _learned(rows, labels, groups)
    calibration = calibrate(learned.held_out, examples)
    return lambda queries: calibration.verdicts(learned.scorer.score([queries]))


def _auroc(ordinary: np.ndarray, strange: np.ndarray) -> float:
    return 100 * roc_auc_score([0] * len(ordinary) + [1] * len(strange), np.r_[ordinary, strange])


if __name__ == "__main__":
    if not all(map(corpus, (KTH, UIUC, OUTEX))):
        sys.exit(__doc__)
    parts = {part.__name__: part for part in (accuracy, augmented, trust, speed, large)}
    for name in sys.argv[1:] or parts:
        for line in parts[name]():
            print(line, flush=True)
