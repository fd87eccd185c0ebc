from pathlib import Path
from typing import Annotated

from typer import Argument

from texpipe.catalog.project import CATALOG
from texpipe.cli.options import AsJson
from texpipe.cli.output import print_json
from texpipe.errors import InputError
from texpipe.text import visible


def init(
    folder: Annotated[Path, Argument(help="Where to write it.", metavar="[DIR]")] = Path(),
    as_json: AsJson = False,
) -> None:
    """Write a catalog.yaml to start from. An existing one is left alone."""
    from importlib.resources import files

    path = folder / CATALOG
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(files("texpipe.catalog").joinpath("starter.yaml").read_bytes())
    except FileExistsError as error:
        raise InputError(f"{error.filename} already exists; edit it, or name another folder") from None
    if as_json:
        print_json({"catalog": str(path.absolute())})
    else:
        print(f"Wrote {visible(str(path))}. Point its dataset at your images, then: texpipe run compare")
