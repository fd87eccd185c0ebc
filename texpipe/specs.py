"""The text `NAME[:key=value,...]`, to and from the frozen dataclass that it names.

A parameter is a dataclass field annotated `bool`, `int`, `float`, `str`, a `Literal` of strings, one
of those `| None`, or a class with a `parse(text)` classmethod and a `__str__` that inverts it.
"""

import dataclasses
import math
from types import NoneType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from texpipe.errors import InputError, unknown

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def split(spec: str) -> tuple[str, dict[str, str]]:
    """The name of a spec and its parameters, still as text."""
    if not isinstance(spec, str):
        raise InputError(f"expected a spec as text, such as a descriptor's .spec, not {type(spec).__name__}")
    name, _, rest = spec.partition(":")
    parameters: dict[str, str] = {}
    for pair in filter(str.strip, rest.split(",")):
        key, _, value = (part.strip() for part in pair.partition("="))
        if not value:
            raise InputError(f"{spec}: {pair.strip()!r} has no value; write NAME:key=value,key=value")
        if key in parameters:
            raise InputError(f"{spec}: {key} is given twice")
        parameters[key] = value
    return name.strip().lower(), parameters


def join(name: str, parameters: dict[str, str]) -> str:
    """The inverse of `split`."""
    return f"{name}:{','.join(f'{k}={v}' for k, v in parameters.items())}" if parameters else name


def build[T](cls: type[T], name: str, parameters: dict[str, str]) -> T:
    """An instance of `cls`, which validates the converted values in its `__post_init__`."""
    types = parameter_types(cls)
    for key in parameters:
        if key not in types:
            raise unknown(f"{name} parameter", key, types)
    return cls(**{key: _convert(key, text, types[key]) for key, text in parameters.items()})


def spell(instance: Any) -> dict[str, str]:
    """Every parameter of a dataclass as text, defaults included."""
    values = {key: getattr(instance, key) for key in parameter_types(type(instance))}
    return {key: _text(value) for key, value in values.items() if value is not None}


def parameter_types(cls: Any) -> dict[str, Any]:
    """The fields that a spec can set: all but those marked `metadata={"spec": False}`."""
    hints = get_type_hints(cls)
    return {f.name: hints[f.name] for f in dataclasses.fields(cls) if f.metadata.get("spec", True)}


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _convert(key: str, text: str, kind: Any) -> object:
    if NoneType in get_args(kind):
        kind = get_args(kind)[0]
    if get_origin(kind) is Literal:
        if text.lower() not in get_args(kind):
            raise InputError(f"{key}={text}: {unknown('value', text, get_args(kind))}")
        return text.lower()
    if kind is bool:
        if text.lower() not in _TRUTH:
            raise InputError(f"{key}={text}: expected true or false")
        return _TRUTH[text.lower()]
    if kind in (int, float):
        try:
            if math.isfinite(number := kind(text)):
                return number
        except ValueError, OverflowError:
            pass
        raise InputError(f"{key}={text}: expected a {'whole' if kind is int else 'finite'} number")
    return text if kind is str else kind.parse(text)
