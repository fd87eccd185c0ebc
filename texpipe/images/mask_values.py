"""The values of a mask that a user chooses: numbers, ranges and colours, as in `1,5..9,253/231/36`."""

import re
from typing import NamedTuple

from texpipe.errors import InputError

Colour = tuple[float, ...]

_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER})(?:\.\.({_NUMBER}))?")
_COLOUR = re.compile(rf"{_NUMBER}(?:/{_NUMBER})+")
_HEX = re.compile("#[0-9a-f]{6}")


class MaskValues(NamedTuple):
    ranges: list[tuple[float, float]]  # inclusive; a single number is both ends
    colours: list[Colour]

    @property
    def text(self) -> str:
        """The one way of writing this choice, so that its other spellings share their rows."""
        ranges = ["..".join(dict.fromkeys(map(_number, ends))) for ends in self.ranges]
        return ",".join([*ranges, *map(spelled, self.colours)])


def parse(text: str) -> MaskValues:
    ranges, colours = set(), set[Colour]()
    for item in (item.strip() for item in text.lower().split(",")):
        if (ends := _RANGE.fullmatch(item)) and float(ends[1]) <= float(ends[2] or ends[1]):
            ranges.add((float(ends[1]), float(ends[2] or ends[1])))
        elif _COLOUR.fullmatch(item):
            colours.add(tuple(map(float, item.split("/"))))
        elif _HEX.fullmatch(item):
            colours.add(tuple(bytes.fromhex(item[1:])))
        else:
            raise InputError(
                f"mask_values={text}: {item!r} is no value; expected numbers, rising ranges or colours "
                "between commas, as in 1,5..9 or 253/231/36 or #fde724"
            )
    return MaskValues(sorted(ranges), sorted(colours))


def spelled(bands: Colour) -> str:
    """A pixel of a mask, as `parse` takes it."""
    return "/".join(map(_number, bands))


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
