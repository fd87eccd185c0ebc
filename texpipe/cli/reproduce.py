from typing import Annotated

from typer import Argument, Exit, Option

from texpipe.catalog.project import Project
from texpipe.cli.options import AsJson, Where, command_line, grouped
from texpipe.cli.output import exit_if_failed, print_json, print_table, tell
from texpipe.cli.progress import TerminalMonitor
from texpipe.errors import InputError
from texpipe.text import visible


@grouped
def reproduce(
    paper: Annotated[str, Argument(metavar="PAPER", help="ambp or jslqp.")],
    data: Annotated[str, Option(metavar="DIR", help="The folder that holds the corpora, unpacked.")],
    project: Project,
    where: Where,
    only: Annotated[
        list[str] | None,
        Option(
            "--only",
            "--table",
            metavar="NAME",
            help="One table or figure, as in table2 or figure13; repeats.",
        ),
    ] = None,
    fitted: Annotated[bool, Option(help="Include the methods that learn, which are far slower.")] = True,
    as_json: AsJson = False,
) -> None:
    """Run a paper's tables and figures, and print measured beside published."""
    with where.open(project) as cluster:
        from texpipe.reproduce import run

        found = run.reproduce(
            paper,
            data,
            project.store,
            cluster,
            TerminalMonitor(),
            only=only or (),
            fitted=fitted,
            reports=project.reports,
            command=command_line(),
        )
    if as_json:
        print_json(found.as_json())
    else:
        for part in found.parts:
            table = part.table
            print(visible(table.title), end="\n\n")
            print_table(table.header, table.rows, left=table.text_columns)
            print(*map(visible, ["", *part.notes]), "", sep="\n")
        print(*map(visible, [*found.notes, f"Reports: {found.folder.absolute()}"]), sep="\n")
    if found.refused:
        tell(f"error: {len(found.refused)} of the studies could not be run on this data")
        raise Exit(InputError.exit_status)
    exit_if_failed(found.failures)
