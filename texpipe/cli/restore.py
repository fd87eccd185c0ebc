from typing import Annotated

from typer import Argument

from texpipe.catalog.project import Project
from texpipe.cli.options import AsJson, grouped
from texpipe.cli.output import print_json
from texpipe.text import visible


@grouped
def restore(
    name: Annotated[str, Argument(metavar="NAME", help="A dataset, as `texpipe status` names it.")],
    project: Project,
    as_json: AsJson = False,
) -> None:
    """Undo the last change to a stored dataset, within the grace period."""
    from texpipe.pipeline.maintain import restore as restoring

    done = restoring.restore(project.store, name)
    if as_json:
        print_json(done.as_json())
    else:
        print(
            visible(f"{name}: {done.images:,} images at {done.location}, in place of {done.images_before:,}.")
        )
