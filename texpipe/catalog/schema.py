"""The keys that each kind of catalog entry may have, and their types."""

import re
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

from texpipe.descriptors.registry import DEFAULT

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _seconds(text: Any) -> float:
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) *([smhd]?)", str(text).lower())
    if not match or (seconds := float(match[1]) * _SECONDS[match[2] or "s"]) < 1:
        raise ValueError("expected a second or more, as in 30s, 15m, 6h or 1d")
    return seconds


Texts = Annotated[list[str], BeforeValidator(_as_list), Field(min_length=1)]
Specs = Annotated[list[Any], BeforeValidator(_as_list)]  # text or grids, read one by one


class ClusterEntry(BaseModel):
    kind: Literal["local", "slurm", "kubernetes"] = "local"
    scheduler: str | None = None
    workers: PositiveInt | None = None
    memory_limit: str | None = None
    stall_timeout: str | float | None = None
    batch_timeout: str | float | None = None
    queue_timeout: str | float | None = None
    tls_ca: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
    settings: dict[str, Any] = {}


class GridEntry(BaseModel):
    spec: str
    grid: dict[str, Texts] = {}


class ExperimentEntry(BaseModel):
    dataset: str
    test_dataset: str | None = None
    descriptors: Annotated[Specs, Field(min_length=1)] = [DEFAULT]
    protocols: Specs = []
    noise: Specs = []
    noise_on: Literal["test", "both"] = "test"
    noise_repeats: PositiveInt = 1
    noise_depth: PositiveInt | None = None
    seed: NonNegativeInt = 0
    classifiers: Specs = []
    fuse: bool = False
    augment: Specs = []
    target: str | None = None
    k: PositiveInt = 1
    metric: str | None = None
    store: str | None = None


class ScheduleEntry(BaseModel):
    flow: Literal["refresh", "evaluation", "prediction", "reproduction"]
    cron: str | None = None
    interval: Annotated[float, BeforeValidator(_seconds)] | None = None
    timezone: str = "UTC"

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        if name not in available_timezones():
            raise ValueError("expected a time zone such as Europe/Oslo")
        return name

    @model_validator(mode="after")
    def _one_clock(self) -> Self:
        if (self.cron is None) == (self.interval is None):
            raise ValueError("give either `cron` or `interval`")
        return self


class RefreshEntry(ScheduleEntry):
    dataset: str
    descriptors: Annotated[Specs, Field(min_length=1)] = [DEFAULT]


class EvaluationEntry(ScheduleEntry):
    experiment: str
    max_drop: Annotated[NonNegativeFloat, Field(le=100)] | None = None


class PredictionEntry(ScheduleEntry):
    model: str
    dataset: str
    output: str
    max_unknown: Annotated[NonNegativeFloat, Field(le=1)] | None = None
    format: Literal["csv", "parquet"] = "csv"


class ReproductionEntry(ScheduleEntry):
    paper: Literal["ambp", "jslqp"]
    data: str
    only: Texts | None = None


FLOWS: dict[str, type[ScheduleEntry]] = {
    "refresh": RefreshEntry,
    "evaluation": EvaluationEntry,
    "prediction": PredictionEntry,
    "reproduction": ReproductionEntry,
}
