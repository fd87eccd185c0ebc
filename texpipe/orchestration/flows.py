"""The flows. Their parameters are names and paths; each run reads the catalog, so Prefect sees no secret."""

import re
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Literal

from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.exceptions import Abort

from texpipe.catalog.load import load_catalog
from texpipe.catalog.project import Project
from texpipe.cluster.connect import Cluster, open_cluster
from texpipe.errors import InputError, StoreError, TexpipeError
from texpipe.orchestration.gate import check_accuracy, measured
from texpipe.orchestration.monitor import FlowMonitor
from texpipe.orchestration.turns import turn_at
from texpipe.pipeline.evaluate.run import Evaluation, run_experiment
from texpipe.pipeline.evaluate.saving import new_folder, save
from texpipe.pipeline.extract.run import run_extraction
from texpipe.pipeline.maintain.compact import compact
from texpipe.pipeline.maintain.verify import verify
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.predict.inbox import predict_new
from texpipe.pipeline.predict.model import load_model
from texpipe.report.summary import markdown
from texpipe.report.tables import Table, as_markdown, escape_markdown

# The CLI's progress bars and cluster, which cannot travel as flow parameters.
_caller: ContextVar[tuple[Monitor, Cluster] | None] = ContextVar("caller", default=None)


@flow(name="texpipe-refresh", persist_result=False)
def refresh(dataset: str, descriptors: list[str], catalog: str = "catalog.yaml") -> dict[str, Any]:
    """Extract what is new in a dataset of the catalog, verify the store, and compact it when worthwhile."""
    known = load_catalog(catalog)
    project = Project(known)
    options, specs, store = known.datasets.named(dataset), project.descriptors(descriptors), project.store
    with _turn(project, store) as (cluster, monitor):
        extraction = run_extraction(options, specs, store, cluster, monitor)
        counts = {key: getattr(extraction, key) for key in ("computed", "reused", "failed")}
        monitor.note(", ".join(f"{key} {count:,}" for key, count in counts.items()))
        table = Table(dataset, list(counts), [[f"{count:,}" for count in counts.values()]], text_columns=0)
        tables = [table, *_failed(extraction.as_json()["failures"])]
        _publish(f"refresh {dataset}", "\n".join(map(as_markdown, tables)))

        if damaged := verify(store, cluster, monitor).damaged:
            raise StoreError(
                f"{store} has {len(damaged)} damaged objects, the first being {damaged[0].path}; "
                f"run: texpipe verify --repair --store {shlex.quote(store)}"
            )
        compaction = compact(store, cluster, monitor, only_if_worthwhile=True)
    return extraction.as_json() | compaction.as_json()


@flow(name="texpipe-evaluation", persist_result=False)
def evaluation(
    experiment: str,
    catalog: str | None = "catalog.yaml",
    max_drop: float | None = None,
    store: str | None = None,
    report: str | None = None,
) -> tuple[Evaluation, Path]:
    """Run an experiment and write its report. Fail if an accuracy is `max_drop` points below its best."""
    project = Project.load(catalog, store).for_experiment(experiment)
    chosen, known = project.experiment(experiment), project.catalog
    command = ["texpipe", "run", experiment, *(["--catalog", str(known.path)] if known else [])]
    command += ["--store", store] if store else []

    with _turn(project, chosen.store) as (cluster, monitor):
        done = run_experiment(chosen, cluster, monitor, command=shlex.join(command))
        page = _report(done, Path(report) if report else new_folder(project.reports, experiment), monitor)
        if max_drop is not None:
            verdict = monitor.stage(
                "check accuracy",
                lambda: check_accuracy(measured(done), project.reports, experiment, max_drop),
            )
            monitor.note(verdict)
    return done, page


@flow(name="texpipe-prediction", persist_result=False)
def prediction(
    model: str,
    dataset: str,
    output: str,
    max_unknown: float | None = None,
    format: Literal["csv", "parquet"] = "csv",
    catalog: str = "catalog.yaml",
) -> dict[str, Any]:
    """Add a file to `output` with the predictions of new images. Fail if over `max_unknown` are unknown."""
    known = load_catalog(catalog)
    project = Project(known)
    options, trained = known.datasets.named(dataset), load_model(known.beside(model))
    if max_unknown is not None and not 0 <= max_unknown <= 1:
        raise InputError(f"max_unknown is {max_unknown:g}: expected a share from 0 to 1, as in 0.1")
    with _turn(project, project.store) as (cluster, monitor):
        done = predict_new(
            trained, options, Path(known.beside(output)), f".{format}", project.store, cluster, monitor
        )
        lines = [*done.tally.lines(), *done.tally.caveats()] if done.tally else ["There are no images."]
        lines += [f"Wrote {path}" for path in done.files]
        for line in lines:
            monitor.note(line)
        summary: dict[str, Any] = (
            done.tally.as_json() if done.tally else {"rows": 0, "unknown": 0, "failures": []}
        )
        tables = map(as_markdown, _failed(summary["failures"]))
        _publish(f"prediction {dataset}", "\n\n".join([*map(escape_markdown, lines), *tables]))
    if done.tally and max_unknown is not None and done.tally.unknown_share > max_unknown:
        raise TexpipeError(
            f"{done.tally.unknown:,} of {done.tally.rows:,} new rows are unknown, and max_unknown is "
            f"{max_unknown:g}; they are in {done.files[-1]}"
        )
    return summary | {"files": list(map(str, done.files))}


@flow(name="texpipe-reproduction", persist_result=False)
def reproduction(
    paper: Literal["ambp", "jslqp"], data: str, only: list[str] | None = None, catalog: str = "catalog.yaml"
) -> dict[str, Any]:
    """Run a paper's tables, or `only` some, on whichever of its corpora are in the folder `data`."""
    from texpipe.reproduce.run import reproduce

    known = load_catalog(catalog)
    project = Project(known)
    folder, store = known.beside(data), project.store
    command = shlex.join(["texpipe", "reproduce", paper, "--data", folder, "--store", store])
    with _turn(project, store) as (cluster, monitor):
        done = reproduce(
            paper, folder, store, cluster, monitor, only=only or (), reports=project.reports, command=command
        )
        _publish(f"reproduction {paper}", done.markdown())
        monitor.note(f"Reports: {done.folder}")
    if done.refused:
        raise TexpipeError("; ".join(done.refused))
    return done.as_json()


@contextmanager
def called_from(terminal: Monitor, cluster: Cluster) -> Iterator[None]:
    """Flows called in this block also report to `terminal`, and work on `cluster`."""
    token = _caller.set((terminal, cluster))
    try:
        yield
    except Abort as signal:
        raise TexpipeError(str(signal)) from None
    finally:
        _caller.reset(token)


@contextmanager
def _turn(project: Project, store: str) -> Iterator[tuple[Cluster, FlowMonitor]]:
    """A cluster to work on, once no other run is using the store."""
    terminal, given = _caller.get() or (Monitor(), None)
    monitor = FlowMonitor(terminal)
    with monitor.cancellable(), turn_at(store, monitor), ExitStack() as stack:
        cluster = given or stack.enter_context(open_cluster(project.cluster))
        yield cluster, monitor


def _report(done: Evaluation, folder: Path, monitor: Monitor) -> Path:
    page = save(done, folder, monitor, report=True)
    _publish(done.results.provenance["name"], markdown(done.results))
    get_run_logger().info("Report: %s", page)
    return page


def _failed(failures: list[dict[str, str]]) -> list[Table]:
    rows = [[*row.values()] for row in failures]
    return [Table("Failed images", ["Image", "Reason"], rows, 2)] if rows else []


def _publish(name: str, text: str) -> None:
    key = re.sub(r"[^a-z0-9]+", "-", f"texpipe {name}".lower()).strip("-")
    create_markdown_artifact(text, key=key[:200], description="Summary")
