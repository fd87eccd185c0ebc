"""Scan a dataset, find its twins, and run every check."""

import shlex
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from texpipe.cluster.connect import Cluster
from texpipe.datasets.options import DatasetOptions
from texpipe.descriptors.interface import Describer
from texpipe.descriptors.registry import descriptor
from texpipe.errors import InputError
from texpipe.evaluation.audit import Audit, Finding
from texpipe.evaluation.samples import Integers
from texpipe.pipeline.audit import checks, sampled
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.evaluate.provenance import versions
from texpipe.pipeline.evaluate.samples import samples_of
from texpipe.pipeline.extract.extractor import Extractor
from texpipe.pipeline.failures import Hopeless, failed_only, failure_table
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.scan.joined import JoinedScans
from texpipe.pipeline.scan.run import open_and_scan
from texpipe.pipeline.twins.find import find_twins


def run_audit(dataset: DatasetOptions, spec: str, store: str, cluster: Cluster, monitor: Monitor) -> Audit:
    """Images are audited whole, even if the dataset is cut into patches or objects."""
    method, dispatcher = descriptor(spec), Dispatcher(cluster, monitor)
    whole = replace(dataset, patch=None, stride=None)
    whole = replace(whole, regions=None, mask_values=None) if dataset.regions else whole
    opened, [scan] = monitor.stage(
        "read images",
        lambda: open_and_scan([whole], store, dispatcher, redefine=False, labelled=True, sign=True),
    )
    extractor = Extractor(joined := JoinedScans([scan]), opened, dispatcher)
    readable = extractor.extract([])
    twins = monitor.stage("find twins", lambda: find_twins(extractor))
    unreadable = failed_only(extractor.reasons | twins.unreadable)
    readable[list(unreadable)] = False
    if not len(rows := np.flatnonzero(readable)):
        raise InputError(f"no image of {dataset.location} can be read; {joined.ids[0]}: {unreadable[0]}")
    subject = checks.Subject(joined, rows, samples_of(joined, rows, twins.sets))
    found = monitor.stage(
        "check labels and splits",
        lambda: [
            *checks.of_the_split(subject),
            *checks.of_twins(subject),
            *checks.of_labels(subject, scan.reading),
            *checks.of_images(subject, twins.blank, sorted(unreadable)),
        ],
    )
    scenes = sampled.scenes(subject, twins.blank)
    sample, summary = sampled.drawn(scenes, subject.samples.labels), scan.reading.lines()
    if len(sample) < len(scenes):
        summary += (
            f"Neighbours and shortcuts were checked on a random sample of {len(sample):,} of the "
            f"{len(scenes):,} different labelled images, as even across the classes as can be.",
        )
    if len(np.unique(subject.samples.labels[sample])) > 1:
        found += sampled.of_shortcuts(subject, sample, twins.facts)
        found += _by_texture(subject, sample, method, extractor)
    return Audit(
        provenance={
            "name": scan.snapshot.name,
            "command": shlex.join(["texpipe", "audit", *dataset.arguments(), "-d", spec, "--store", store]),
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "versions": versions(),
        },
        reading=scan.reading.as_json(),
        summary=summary,
        images=pa.table({"id": joined.ids, "label": joined.column("label")}),
        classes=[
            {"label": label, "images": int(images), "scenes": int(different)}
            for label, images, different in zip(subject.samples.classes, *subject.sizes, strict=True)
        ],
        twins=subject.twins,
        sample=len(sample) if len(sample) < len(scenes) else None,
        findings=found,
        failures=failure_table(joined.ids, unreadable),
        picture=joined.picture,
    )


def _by_texture(
    subject: checks.Subject, sample: Integers, method: Describer, extractor: Extractor
) -> list[Finding]:
    stage, before = extractor.dispatcher.monitor.stage, set(extractor.reasons)
    advice = "Choose another descriptor with -d, or leave them out with --exclude."
    try:
        recipe = stage("describe images", lambda: sampled.described(subject, sample, method, extractor))
    except Hopeless as error:
        return [Finding("undescribed", f"The check of neighbours with {method.name} {error}", advice)]
    found = stage("compare neighbours", lambda: [*sampled.of_neighbours(subject, sample, recipe, extractor)])
    if failed := sorted(failed_only(extractor.reasons).keys() - before):
        first = f"{subject.joined.ids[failed[0]]}: {extractor.reasons[failed[0]].partition('\n')[0]}"
        text = f"Images that {method.name} cannot describe: {len(failed):,}, such as {first}"
        found.append(Finding("undescribed", text, advice, [*np.c_[failed]]))
    return found
