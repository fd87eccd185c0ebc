import shlex
from typing import Annotated

from typer import Exit, Option

from texpipe.catalog.project import Project
from texpipe.cli.options import AsJson, Where, grouped
from texpipe.cli.output import print_json, tell
from texpipe.cli.progress import TerminalMonitor
from texpipe.text import visible


@grouped
def verify(
    project: Project,
    where: Where,
    repair: Annotated[
        bool, Option("--repair", help="Restore the log, and compute again what is damaged.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check every object of a store against its hash."""
    with where.open(project) as cluster:
        from texpipe.pipeline.maintain import verify as verifying

        found = verifying.verify(project.store, cluster, TerminalMonitor(), repair=repair)
    for reason in found.unreachable:
        tell(f"Run `texpipe extract` once this dataset is back: {reason}")
    if as_json:
        print_json(found.as_json())
    else:
        for damage in found.damaged:
            print(visible(f"{damage.problem}: {found.store}/{damage.path}"))
        if found.repaired:
            print(f"Repaired; {found.recomputed:,} images were computed again.")
        elif found.ok:
            print(f"The log and all {found.objects:,} objects are sound.")
        else:
            print(visible(f"To repair, run: texpipe verify --repair --store {shlex.quote(found.store)}"))
    if not found.ok:
        raise Exit(1)
