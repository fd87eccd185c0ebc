from pathlib import Path
from typing import Annotated

from typer import Option

from texpipe.catalog.experiment import Experiment
from texpipe.catalog.project import Project
from texpipe.cli.options import (
    AsJson,
    Augment,
    Dataset,
    Descriptors,
    NoiseDepth,
    Overwrite,
    Target,
    Where,
    command_line,
    grouped,
)
from texpipe.cli.output import exit_if_failed, print_json, size
from texpipe.cli.progress import TerminalMonitor
from texpipe.cli.reading_options import ReadingOptions
from texpipe.cli.results import in_brief
from texpipe.text import visible


@grouped
def train(
    dataset: Dataset,
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The model file to write.")],
    project: Project,
    reading: ReadingOptions,
    where: Where,
    descriptors: Descriptors = None,
    classifier: Annotated[str, Option(metavar="SPEC", help="kernel, svm or knn.")] = "kernel",
    augment: Augment = None,
    noise_depth: NoiseDepth = None,
    target: Target = None,
    unknown_share: Annotated[
        float, Option(metavar="SHARE", help="The share of ordinary images to call unknown.")
    ] = 0.02,
    pictures: Annotated[bool, Option(help="Keep thumbnails of training images, for reports.")] = True,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Learn from labelled images, with all the descriptors together, and write a model file."""
    with where.open(project) as cluster:
        from texpipe.pipeline.failures import LISTED_FAILURES
        from texpipe.pipeline.outputs import check_output
        from texpipe.pipeline.predict.estimate import in_words
        from texpipe.pipeline.predict.model_file import is_model
        from texpipe.pipeline.predict.train import run_training

        check_output(output, is_model, overwrite=overwrite)
        experiment = Experiment(
            dataset=reading.over(project.dataset(dataset)),
            descriptors=project.descriptors(descriptors),
            classifiers=(classifier,),
            augment=tuple(augment or ()),
            noise_depth=noise_depth,
            target=target,
            store=project.store,
        )
        done = run_training(
            experiment,
            cluster,
            TerminalMonitor(),
            command=command_line(),
            unknown_share=unknown_share,
            pictures=pictures,
        )
    model, failures = done.model, done.failures
    model.save(output, overwrite=overwrite)
    if as_json:
        about = {"model": str(output.absolute()), "classes": model.classes, "estimate": model.estimate}
        about |= {"caveats": model.provenance["findings"], "provenance": model.provenance}
        print_json(about | {"failed": len(failures), "failures": failures[:LISTED_FAILURES].to_pylist()})
    else:
        print(visible(in_brief(model.provenance, model.classes)))
        if figures := model.estimate:
            print(f"Cross-validated estimate, on held-out {figures['held_out']}: {in_words(figures)}")
        for caveat in model.provenance["findings"]:
            print(f"\n{visible(caveat)}")
        held = ", with thumbnails of training images" if len(model.training.jpegs) else ""
        print(f"\nModel: {visible(str(output.absolute()))} ({size(output.stat().st_size)}{held})")
    exit_if_failed(failures, "by --json")
