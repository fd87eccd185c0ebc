from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from texpipe.catalog.project import Project
from texpipe.cli.options import AsJson, Dataset, OneDescriptor, Where, grouped, one_descriptor
from texpipe.cli.output import exit_if_failed, print_json, print_table
from texpipe.cli.progress import TerminalMonitor
from texpipe.cli.reading_options import ReadingOptions
from texpipe.locations import check_writable
from texpipe.text import visible

if TYPE_CHECKING:
    from texpipe.evaluation.audit import Audit

LISTED_CLASSES = 12


@grouped
def audit(
    dataset: Dataset,
    project: Project,
    reading: ReadingOptions,
    where: Where,
    descriptor: OneDescriptor = None,
    report: Annotated[
        Path | None, Option(metavar="DIR", help="Write the page here. Default: under ./texpipe-reports.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Tell whether a dataset can support a figure: twins, leaks, doubtful labels and shortcuts."""
    check_writable(report or project.reports)
    monitor = TerminalMonitor()
    with where.open(project) as cluster:
        from texpipe.pipeline.audit.run import run_audit
        from texpipe.pipeline.evaluate.saving import new_folder
        from texpipe.report.audit_page import write_audit

        options, spec = reading.over(project.dataset(dataset)), one_descriptor(project, descriptor)
        found = run_audit(options, spec, project.store, cluster, monitor)
    folder = report or new_folder(project.reports, f"{found.provenance['name']}-audit")
    page = monitor.stage("write the report", lambda: write_audit(found, folder)).absolute()
    if as_json:
        print_json(found.as_json() | {"report": str(page)})
    else:
        _print(found)
        print(f"\nReport: {visible(str(page))}")
    exit_if_failed(found.failures, "in failures.csv")


def _print(found: Audit) -> None:
    print(*map(visible, (f"{found.provenance['name']}: {found.summary[0]}", *found.summary[1:])), sep="\n")
    classes = sorted(found.classes, key=lambda each: -each["images"])
    if len(classes) > LISTED_CLASSES:
        print(f"Classes have from {classes[-1]['images']:,} to {classes[0]['images']:,} images.")
    elif classes:
        print()
        print_table(["class", "images", "scenes"], [list(each.values()) for each in classes])
    for number, finding in enumerate(found.findings, 1):
        print(f"\n{number}. {visible(finding.text)}\n   {finding.advice}")
    if not found.findings:
        print("\nNo check found anything.")
