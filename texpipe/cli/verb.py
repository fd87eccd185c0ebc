"""What holds for every verb: no value is dropped, and the work is never silent."""

from contextlib import nullcontext
from copy import copy
from typing import Any

from typer.core import TyperCommand, TyperOption

from texpipe.cli.progress import signs_of_life
from texpipe.errors import InputError

_CLASSIFIER_OPTIONS = {"k", "metric"}
_IDLE_BY_DESIGN = {"serve"}


class Verb(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # Typer keeps the last value of an option, so the line is first read as if every option repeated.
        single = [p for p in self.params if isinstance(p, TyperOption) and not p.multiple]
        parser = self.make_parser(ctx)
        for option in map(copy, single):
            option.multiple = True
            option.add_to_parser(parser, ctx)
        given, _, _ = parser.parse_args(list(args))
        for option in single:
            if len(values := dict.fromkeys(given.get(option.name or "", ()))) > 1:
                raise self._repeated(option, list(values))
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with nullcontext() if self.name in _IDLE_BY_DESIGN else signs_of_life():
            return super().invoke(ctx)

    def _repeated(self, option: TyperOption, values: list[object]) -> InputError:
        name = "/".join([*option.opts, *option.secondary_opts])
        message = f"{name} takes one value, but was given {' and '.join(map(repr, values))}; keep one of them"
        if option.name in _CLASSIFIER_OPTIONS and self.name == "evaluate":
            message += ". To compare several, repeat --classifier, as in --classifier knn:k=3,metric=l1"
        return InputError(message)
