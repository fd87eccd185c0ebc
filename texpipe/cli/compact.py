from typing import Annotated

from typer import Option

from texpipe.cli.options import AsJson, Project, Where, grouped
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
    as_json: AsJson = False,
) -> None:
    """Merge a store's segments, checkpoint its log and remove its garbage."""
    with where.open(project) as cluster:
        from texpipe.pipeline import maintain

        done = maintain.compact(project.store_location, cluster, TerminalMonitor(), grace_hours=grace)
    if as_json:
        print_json(done.as_json())
        return
    print(
        f"{done.segments_before:,} segments became {done.segments_after:,}; {done.rows_dropped:,} rows went."
    )
    print(f"{size(done.bytes_freed)} freed; {size(done.bytes_in_grace)} more can go within {grace:g} hours.")
