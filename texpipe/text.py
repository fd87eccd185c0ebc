"""Users' text on its way to a terminal or a page."""

import re

_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """One line, with the control characters that a file name can hold spelled out."""
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"
