from typing import Annotated

from typer import Option

from texpipe.catalog.project import Project
from texpipe.cli.options import AsJson, Where, grouped
from texpipe.cli.output import print_json, size
from texpipe.cli.progress import TerminalMonitor
from texpipe.store import GRACE_HOURS


@grouped
def compact(
    project: Project,
    where: Where,
    grace: Annotated[
        float,
        Option(metavar="HOURS", help="Keep garbage this long, for runs that may still be using it."),
    ] = GRACE_HOURS,
    forget: Annotated[
        list[str] | None, Option(metavar="NAME", help="Remove this dataset first; repeats.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Merge a store's segments, checkpoint its log and remove its garbage."""
    with where.open(project) as cluster:
        from texpipe.pipeline.maintain import compact as compacting

        monitor = TerminalMonitor()
        if forget:
            compacting.forget(project.store, forget, monitor.note)
        done = compacting.compact(project.store, cluster, monitor, grace_hours=grace)
    if as_json:
        print_json(done.as_json())
        return
    print(
        f"Segments: {done.segments_before:,} to {done.segments_after:,}. Rows dropped: {done.rows_dropped:,}."
    )
    print(f"{size(done.bytes_freed)} freed; {size(done.bytes_in_grace)} more can go within {grace:g} hours.")
