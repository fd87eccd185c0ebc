from pathlib import Path
from typing import Annotated

from typer import Option

from texpipe.catalog.project import CATALOG
from texpipe.cli.output import tell

STATE = ".texpipe-server"


def serve(
    catalog: Annotated[Path, Option(metavar="FILE", help="The catalog that holds the schedules.")] = CATALOG,
    port: Annotated[
        int, Option(min=0, max=65535, help="For texpipe's own server; 0 takes a free one.")
    ] = 4200,
    state: Annotated[
        Path | None,
        Option(metavar="DIR", help=f"That server's history and password. Default: {STATE} by the catalog."),
    ] = None,
) -> None:
    """Run the catalog's schedules until stopped, on the configured Prefect server or else on its own."""
    from texpipe.catalog.load import load_catalog

    known = load_catalog(catalog)
    from texpipe.orchestration.server import PASSWORD_FILE, configured_url, lasting_server
    from texpipe.orchestration.serving import deployments, run_schedules

    served = deployments(known)
    home = (state or known.path.parent / STATE).absolute()
    own = configured_url() is None
    with lasting_server(home, port) as ready:
        ready()
        tell(f"Serving {', '.join(known.schedules)} on {configured_url()}; Ctrl-C stops")
        if own:
            tell(f"Its UI is at the same address without /api, and the password is in {home / PASSWORD_FILE}")
        run_schedules(served)
