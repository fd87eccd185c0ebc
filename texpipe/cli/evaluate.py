from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from texpipe.catalog.experiment import Experiment
from texpipe.catalog.project import Project
from texpipe.cli.options import (
    AsJson,
    Augment,
    Dataset,
    Descriptors,
    Metric,
    NoiseDepth,
    Target,
    Where,
    command_line,
    grouped,
)
from texpipe.cli.progress import TerminalMonitor
from texpipe.cli.reading_options import ReadingOptions
from texpipe.cli.results import finish_evaluation
from texpipe.errors import InputError
from texpipe.locations import check_writable


@grouped
def evaluate(
    dataset: Dataset,
    project: Project,
    reading: ReadingOptions,
    where: Where,
    descriptors: Descriptors = None,
    protocol: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC",
            help="fixed, random, groups, kfold or same-images; repeats. Default: by the dataset.",
        ),
    ] = None,
    test_dataset: Annotated[
        str | None, Option(metavar="DATASET", help="Train on all of DATASET and test on this.")
    ] = None,
    noise: Annotated[
        list[str] | None, Option(metavar="SPEC", help="As in salt-pepper:0.02,0.1; repeats.")
    ] = None,
    noise_on: Annotated[Literal["test", "both"], Option(help="Which images get the noise.")] = "test",
    noise_repeats: Annotated[int, Option(help="Draws of each random noise level.")] = 1,
    noise_depth: NoiseDepth = None,
    seed: Annotated[int, Option(help="The seed of the noise.")] = 0,
    classifier: Annotated[
        list[str] | None, Option(metavar="SPEC", help="knn, kernel or svm; repeats. Default: knn.")
    ] = None,
    fuse: Annotated[bool, Option("--fuse", help="Also test all the descriptors together.")] = False,
    augment: Augment = None,
    target: Target = None,
    k: Annotated[int, Option("-k", help="Neighbours that vote.")] = 1,
    metric: Metric = None,
    report: Annotated[
        Path | None, Option(metavar="DIR", help="Write the HTML report and every table here.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure how well each descriptor and classifier does on held-out images, clean and under noise."""
    check_writable(report or project.reports)
    if test_dataset and (reading.masks or reading.regions):
        raise InputError("--masks and --regions cannot serve two datasets; give each its own in the catalog")
    monitor = TerminalMonitor()
    with where.open(project) as cluster:
        from texpipe.pipeline.evaluate.run import run_experiment
        from texpipe.pipeline.evaluate.saving import new_folder, save

        experiment = Experiment(
            dataset=reading.over(project.dataset(dataset)),
            descriptors=project.descriptors(descriptors),
            protocols=project.protocols(protocol),
            test_dataset=replace(reading, name=None).over(project.dataset(test_dataset))
            if test_dataset
            else None,
            noise=tuple(noise or ()),
            noise_on=noise_on,
            noise_repeats=noise_repeats,
            noise_depth=noise_depth,
            seed=seed,
            classifiers=tuple(classifier or ()),
            fuse=fuse,
            augment=tuple(augment or ()),
            target=target,
            k=k,
            metric=metric,
            store=project.store,
        )
        evaluation = run_experiment(experiment, cluster, monitor, command=command_line())
    folder = report or new_folder(project.reports, evaluation.results.provenance["name"])
    finish_evaluation(
        evaluation, save(evaluation, folder, monitor, report=report is not None), as_json=as_json
    )
