"""A YAML file as plain values that remember their lines, so that every error can name its place."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from texpipe.errors import InputError, unknown

Place = tuple[str | int, ...]  # the keys that lead from the top of the file to a value

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000  # aliases of aliases can make a small file enormous

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_FREE_FORM = ("cluster", "settings")
_SYNTAX_HINTS = {
    "character '\\t'": "indent with spaces, not tabs",
    "escape": "put text with backslashes in 'single quotes'",
    "alias": "put text that starts with * in quotes",
    "but got '{'": "put ${...} in quotes inside [ ] and { }",
    "mapping values are not allowed": "check the indentation, and write specs with no space after the colon",
}


class UnsetVariable(InputError):
    """An entry needs an environment variable. That is a fault only when the entry is used."""


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Place, int] = {}
        self._values = 0
        try:
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
            if len(data) > MAX_BYTES:
                raise InputError(f"{path}: a catalog may hold at most {MAX_BYTES:,} bytes")
            node = yaml.compose(data, yaml.SafeLoader)
            self._root = None if node is None else self._plain(node, ())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; `texpipe init` writes a catalog") from None
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(path, data, error) from None
        except yaml.reader.ReaderError as error:
            raise InputError(f"{path}: {error.reason} at byte {error.position}; save it as UTF-8") from None
        except RecursionError:
            raise InputError(f"{path}: nested too deeply, or an alias refers to itself") from None

    def raw(self, place: Place) -> Any:
        """The value as written, or None."""
        value = self._root
        for key in place:
            if isinstance(value, list) and isinstance(key, int):
                value = value[key]
            else:
                value = value.get(key) if isinstance(value, dict) else None
        return value

    def keys(self, place: Place) -> list[str]:
        section = self.raw(place)
        if not isinstance(section, dict | None):
            raise self.error(place, "expected `name: value` lines")
        return list(section or {})

    def text(self, place: Place) -> str:
        value = self._expanded(self.raw(place), place)
        if not isinstance(value, str) or not value:
            raise self.error(place, "expected one line of text, with no space after a spec's colon")
        return value

    def read[Model: BaseModel](self, place: Place, model: type[Model]) -> Model:
        """A validated entry, with environment variables filled in and empty keys left out."""
        self.check_keys(place, list(model.model_fields))
        entry = self._expanded(self.raw(place) or {}, place)
        try:
            return model.model_validate({key: value for key, value in entry.items() if value is not None})
        except ValidationError as errors:
            first = errors.errors()[0]
            place += first["loc"]
            message = first["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
            if first["type"] == "missing":
                message = "this key is required"
            # The text as written, because what a variable holds may be secret.
            elif isinstance(written := self.raw(place), str):
                message += f", not {written!r}"
            raise self.error(place, message) from None

    def check_keys(self, place: Place, known: list[str]) -> None:
        for key in self.keys(place):
            if key not in known:
                raise self.error((*place, key), str(unknown("key", key, known)))

    def error(self, place: Place, message: str, kind: type[InputError] = InputError) -> InputError:
        line = next(
            (self._lines[place[:n]] for n in range(len(place), -1, -1) if place[:n] in self._lines), 1
        )
        keys = ".".join(key for key in place if isinstance(key, str))
        return kind(f"{self.path}, line {line}: {keys + ': ' if keys else ''}{message}")

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Give this place to input errors that have none."""
        try:
            yield
        except InputError as error:
            if str(error).startswith(f"{self.path}, line "):
                raise
            raise self.error(place, str(error)) from None

    def _plain(self, node: yaml.Node, place: Place) -> Any:
        self._lines.setdefault(place, node.start_mark.line + 1)
        self._values += 1
        if self._values > MAX_VALUES:
            raise InputError(f"{self.path}: a catalog may hold at most {MAX_VALUES:,} values")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*place, index)) for index, item in enumerate(node.value)]
        if place[:2] == _FREE_FORM and node.tag.endswith((":int", ":float", ":bool")):
            # Read as a number, Slurm's wall time 12:00:00 would be 43200.
            return node.value if ":" in node.value else yaml.safe_load(node.value)
        # Otherwise scalars stay text: YAML would make 7 of a dataset called 007, and false of `no`.
        return None if node.tag.endswith(":null") else node.value.strip()

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        users_names = place[:2] == _FREE_FORM or (len(place) == 1 and place != ("cluster",))
        for name, value in node.value:
            if not isinstance(name, yaml.ScalarNode):
                raise self.error(place, "a key must be plain text")
            if name.value == "<<":
                if merged:
                    raise self.error(place, "<< is given twice; list the aliases in one, as in <<: [*a, *b]")
                for source in reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(source, yaml.MappingNode):
                        raise self.error(place, "<< takes an alias of `key: value` lines")
                    merged |= self._mapping(source, place)
                continue
            key = name.value.strip() if users_names else re.sub(r"[- ]", "_", name.value.strip().lower())
            first = self._lines.get((*place, key))
            self._lines[*place, key] = name.start_mark.line + 1
            if key in own:
                raise self.error((*place, key), f"already given on line {first}; keep one of them")
            own[key] = self._plain(value, (*place, key))
        return merged | own

    def _expanded(self, value: Any, place: Place) -> Any:
        def fill(match: re.Match[str]) -> str:
            escaped, name, default = match.groups()
            if escaped:
                return match[0][1:]
            # An empty variable counts as unset: ${DATA}/photos must not become /photos.
            found = os.environ.get(name) or default
            if found is None:
                raise self.error(place, f"set the environment variable {name}", UnsetVariable)
            return found

        if isinstance(value, dict):
            return {key: self._expanded(item, (*place, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self._expanded(item, (*place, index)) for index, item in enumerate(value)]
        return _VARIABLE.sub(fill, value) if isinstance(value, str) else value


def _syntax_error(path: Path, data: bytes, error: yaml.MarkedYAMLError) -> InputError:
    # Not str(error), which quotes the line, and a line may hold a secret.
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    problem = ", ".join(filter(None, [error.context, error.problem]))
    hint = next((f"; {hint}" for sign, hint in _SYNTAX_HINTS.items() if sign in problem), "")
    if "\N{NO-BREAK SPACE}".encode() in data:
        hint = "; replace the file's no-break spaces with ordinary ones"
    return InputError(f"{path}, line {line}: not valid YAML: {problem}{hint}")
