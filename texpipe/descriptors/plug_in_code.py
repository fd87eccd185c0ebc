"""A digest of a plug-in's code, so that its rows are computed again when it changes."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import all_suffixes
from pathlib import Path


@cache
def code_digest(cls: type) -> str | None:
    """None for a built-in descriptor, which goes by its revision alone.

    It covers the packages that define the class and its bases, and the user's own modules beside them that
    they import. Other installed libraries are left out.
    """
    tops = {base.__module__.partition(".")[0] for base in cls.__mro__} - {"texpipe", *sys.stdlib_module_names}
    homes = [getattr(sys.modules.get(top), "__path__", None) or _file_of(top) for top in tops]
    waiting, digests = [Path(place) for home in homes for place in home], dict[Path, list[bytes]]()
    while waiting:
        if (home := waiting.pop()) not in digests:
            files = [home] if home.is_file() else sorted(filter(_is_code, home.rglob("*")))
            digests[home] = [hashlib.sha256(file.read_bytes()).digest() for file in files]
            if str(home.parent) != sysconfig.get_path("purelib"):
                waiting += _beside(home.parent, {name for file in files for name in _imported(file)})
    return hashlib.sha256(repr(sorted(digests.values())).encode()).hexdigest()[:32] if digests else None


def _file_of(module: str) -> list[str]:
    return [*filter(None, [getattr(sys.modules.get(module), "__file__", None)])]


def _is_code(path: Path) -> bool:
    return path.name.endswith(tuple(all_suffixes())) and path.suffix != ".pyc" and path.is_file()


def _beside(folder: Path, names: set[str]) -> list[Path]:
    places = (folder / f"{name}{suffix}" for name in names - {"texpipe"} for suffix in ("", ".py"))
    return [place for place in places if place.is_dir() or _is_code(place)]


def _imported(file: Path) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # compiled, or not meant to be imported
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]
