"""What evaluating and training begin with: a labelled dataset, scanned and described."""

from collections.abc import Sequence
from functools import partial

from texpipe.datasets.options import DatasetOptions
from texpipe.descriptors.fitted import Fitted
from texpipe.evaluation.samples import Integers
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.evaluate.samples import Labelled, labelled, targets_of
from texpipe.pipeline.extract.depth import with_depth
from texpipe.pipeline.extract.extractor import Extractor
from texpipe.pipeline.extract.fit import fit
from texpipe.pipeline.scan.joined import JoinedScans
from texpipe.pipeline.scan.run import open_and_scan
from texpipe.recipes.recipe import Recipe


def prepare(
    datasets: Sequence[DatasetOptions],
    recipes: Sequence[Recipe],
    store: str,
    dispatcher: Dispatcher,
    *,
    target: str | None,
    noisy: bool,
    depth: int | None,
) -> tuple[Extractor, Labelled]:
    """If any rows will be `noisy`, the datasets get their `depth`, by default the one that each uses."""
    stage = dispatcher.monitor.stage
    opened, scans = stage(
        "read images",
        lambda: open_and_scan(datasets, store, dispatcher, recipes, redefine=False, labelled=True),
    )
    known, values = targets_of(JoinedScans(scans), target)
    if noisy:
        scans = stage("measure depth", lambda: [with_depth(scan, depth, dispatcher) for scan in scans])
    extractor = Extractor(JoinedScans(scans), opened, dispatcher)
    usable = stage("describe images", lambda: extractor.extract(recipes))
    return extractor, labelled(extractor, usable, known, values)


def fit_on(extractor: Extractor, data: Labelled, method: Fitted, training: Integers) -> Recipe:
    """A descriptor fitted on some samples of the first dataset. In a regression they are all one class."""
    scan, dispatcher = extractor.joined.scans[0], extractor.dispatcher
    work = partial(fit, method, scan, data.rows[training], extractor.store, dispatcher)
    return dispatcher.monitor.stage(f"fit {method.name}", partial(work, by_label=data.samples.values is None))
