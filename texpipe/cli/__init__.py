"""The command line. Verb modules import the work inside their function, so that `--help` stays instant."""

import re
import signal
import sys
from importlib import import_module
from itertools import pairwise
from typing import Annotated

import typer

from texpipe.cli.verb import Verb
from texpipe.errors import InputError, TexpipeError
from texpipe.version import __version__

VERBS = [
    "run",
    "extract",
    "audit",
    "evaluate",
    "train",
    "predict",
    "export",
    "search",
    "status",
    "verify",
    "compact",
    "restore",
    "reproduce",
    "serve",
    "init",
    "descriptors",
]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"texpipe {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Texture features, evaluation and prediction for image collections of any size. Try: texpipe run demo"""


def application() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for verb in VERBS:
        app.command(cls=Verb)(getattr(import_module(f"texpipe.cli.{verb}"), verb))
    return app


def main() -> None:
    # Unwind, so that a terminated run cancels its jobs and removes its temporary files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        for before, word in pairwise(sys.argv):
            if not word or re.fullmatch(r"--[\w-]+=", word):  # a path would take it for the current folder
                raise InputError(f"the value after {word or before} is empty; is a shell variable unset?")
        application()(prog_name="texpipe")
    except (TexpipeError, OSError) as error:
        from texpipe.cli.output import tell

        tell(f"error: {error}")
        sys.exit(error.exit_status if isinstance(error, TexpipeError) else 1)
