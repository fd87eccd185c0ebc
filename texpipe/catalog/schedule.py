"""A schedule: which flow runs when, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Schedule:
    flow: str
    parameters: Mapping[str, Any]  # names and specs; the run itself looks the names up in the catalog
    cron: str | None
    interval: float | None  # seconds
    timezone: str
