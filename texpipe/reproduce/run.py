"""Running each of a paper's studies on each of its corpora that a folder holds."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from texpipe.catalog.experiment import DEFAULT_REPORTS, Experiment
from texpipe.cluster.connect import Cluster
from texpipe.datasets.manifest import find_manifest
from texpipe.datasets.options import DatasetOptions
from texpipe.descriptors.fitted import Fitted
from texpipe.descriptors.registry import descriptor
from texpipe.errors import InputError
from texpipe.locations import absolute, is_remote
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.evaluate.run import run_experiment
from texpipe.pipeline.evaluate.saving import new_folder, save
from texpipe.pipeline.monitor import Monitor
from texpipe.report.tables import write_csv
from texpipe.reproduce.choices import count_choices
from texpipe.reproduce.corpora import CORPORA, find_corpora
from texpipe.reproduce.papers import Column, Method, Study, studies
from texpipe.reproduce.results import SCHEMA, Part, Reproduction
from texpipe.store.state import Json


@dataclass(frozen=True)
class Job:
    study: Study
    corpus: str  # one of CORPORA, or the name of the user's own dataset
    dataset: DatasetOptions

    @property
    def title(self) -> str:
        return f"{self.study.title}, on {self.corpus}"

    def row(self, method: Method, **values: object) -> Json:
        reconstruction = descriptor(method.spec).reconstruction
        about = {
            "table": self.study.name,
            "corpus": self.corpus,
            "method": method.name + " (reconstruction)" * reconstruction,
            "descriptor": method.spec,
            "reconstruction": reconstruction,
            "citation": self.study.citation,
        }
        return dict.fromkeys(SCHEMA.names) | about | values

    def caveats(self, images: int) -> tuple[str, ...]:
        if self.corpus not in self.study.corpora:
            return (f"The paper did not use {self.corpus}.",)
        if images == (whole := CORPORA[self.corpus].images):
            return ()
        return (f"Not comparable with the paper: {images:,} images were used, and the corpus has {whole:,}.",)


def reproduce(
    paper: str,
    data: str,
    store: str,
    cluster: Cluster,
    monitor: Monitor,
    *,
    only: Sequence[str] = (),
    fitted: bool = True,
    reports: Path = Path(DEFAULT_REPORTS),
    command: str,
) -> Reproduction:
    """Run `only` these tables and figures, or all; without `fitted`, only their training-free rows."""
    chosen = [study if fitted else _training_free(study) for study in studies(paper, only)]
    jobs, missing = _jobs(chosen, absolute(data), named=bool(only))
    folder, parts, refused = new_folder(reports, f"reproduce-{paper}"), [], []
    for job in jobs:
        monitor.note(job.title)
        try:
            if job.study.counts:
                parts.append(_count(job, store, Dispatcher(cluster, monitor)))
            else:
                parts.append(_classify(job, store, cluster, monitor, folder, command))
        except InputError as error:  # one corpus that is too small must not cost the others their tables
            refused.append(f"{job.title}, could not be run: {error}")
    if not parts:
        folder.rmdir()
        raise InputError("\n".join(refused))
    reproduction = Reproduction(chosen[0].citation, parts, missing, refused, folder)
    (folder / "reproduction.md").write_text(reproduction.markdown(), encoding="utf-8")
    write_csv(reproduction.rows, folder / "reproduction.csv")
    return reproduction


def _training_free(study: Study) -> Study:
    return replace(
        study, methods=tuple(m for m in study.methods if not isinstance(descriptor(m.spec), Fitted))
    )


def _jobs(chosen: list[Study], data: str, *, named: bool) -> tuple[list[Job], dict[str, str]]:
    """A figure that is asked for by name runs on whatever `data` holds, if its own corpus is missing."""
    if not (is_remote(data) or os.path.exists(data)):
        raise InputError(f"{data}: no such folder")
    found = {name: DatasetOptions(location=str(path)) for name, path in find_corpora(Path(data)).items()}
    jobs, lacking = list[Job](), dict[str, list[str]]()
    for study in chosen:
        datasets = {corpus: found[corpus] for corpus in study.corpora if corpus in found}
        if not datasets and named and study.anywhere:
            own = DatasetOptions(location=data)
            datasets = found or {f"the dataset {find_manifest(own).name}": own}
        jobs += [Job(study, corpus, dataset) for corpus, dataset in datasets.items()]
        for corpus in study.corpora:
            if corpus not in found and corpus not in study.also:
                lacking.setdefault(corpus, []).append(study.name)
    missing = {
        corpus: f"{corpus}, for {', '.join(names)}, was not found; {CORPORA[corpus].publisher}"
        for corpus, names in lacking.items()
    }
    if not jobs:
        figures = [study.name for study in chosen if study.anywhere]
        advice = (
            [f"To run a figure on a dataset of your own, name it, as in --only {figures[-1]}"]
            if figures
            else []
        )
        raise InputError(
            "\n".join([f"{data} holds none of the corpora that are needed.", *missing.values(), *advice])
        )
    return jobs, missing


def _classify(job: Job, store: str, cluster: Cluster, monitor: Monitor, folder: Path, command: str) -> Part:
    study = job.study
    experiment = Experiment(
        dataset=job.dataset,
        descriptors=tuple(method.spec for method in study.methods),
        protocols=study.protocols(job.corpus),
        noise=(study.noise,) if study.noise else (),
        store=store,
        name=job.title,
    )
    evaluation = run_experiment(experiment, cluster, monitor, command=command)
    results, methods = evaluation.results, {method.spec: method for method in study.methods}
    rows = []
    for found in results.summary.to_pylist():
        method = methods[found["descriptor"]]
        published = method.published.get(Column(job.corpus, found["protocol"], found["problem"]))
        condition = {key: found[key] for key in ("protocol", "problem", "noise", "level")}
        rows.append(job.row(method, published=published, measured=found["accuracy"], **condition))
    notes = job.caveats(results.provenance["images"])
    quoted = [
        row | {"table": " ".join([job.title, *(f"({note})" for note in notes)])}
        for row in rows
        if row["published"] is not None
    ]
    if study.noise:
        notes += (
            "The test images are noisy copies of the training images: this measures re-identification.",
        )
    beside = pa.Table.from_pylist(quoted, SCHEMA) if quoted else None
    page = save(
        evaluation, new_folder(folder, f"{study.name} {job.corpus}"), monitor, report=True, published=beside
    )
    return Part(f"{job.title}: accuracy (%)", rows, notes, results.failures, page)


def _count(job: Job, store: str, dispatcher: Dispatcher) -> Part:
    [method] = job.study.methods
    choices = dispatcher.monitor.stage(
        "count choices", lambda: count_choices(job.dataset, method.spec, store, dispatcher)
    )
    shares = choices.window if job.study.counts == "window" else choices.threshold
    rows = [job.row(method, choice=choice, measured=share) for choice, share in shares.items()]
    return Part(
        f"{job.title}: share of pixels (%)", rows, job.caveats(choices.images), choices.failures, None
    )
