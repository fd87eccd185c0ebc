"""Accuracy against a level of noise, or against a parameter that the specs vary."""

from collections.abc import Iterator
from dataclasses import dataclass

from texpipe import specs
from texpipe.noise.kinds import KINDS
from texpipe.report.summary import Row, Standings, grouped, levels, standings_title


@dataclass(frozen=True)
class Curves:
    title: str
    axis: str
    steps: list[str]  # the ticks, evenly spaced
    lines: dict[str, dict[str, Row]]  # for each label, the result at each step that it has


def noise_curves(standings: Standings, kind: str) -> Curves:
    lines = {row["method"]: {"clean": row} for row in standings.ranking}
    for row in standings.sweeps[kind]:
        lines.setdefault(row["method"], {})[f"{row['level']:g}"] = row
    steps = ["clean", *(f"{level:g}" for level in levels(standings.sweeps[kind]))]
    return Curves(f"{kind} ({standings.title})", f"Level: {KINDS[kind].unit}", steps, lines)


def parameter_curves(rows: list[Row]) -> Iterator[Curves]:
    """A figure for each parameter that is the only difference between some of these clean results."""
    for column in ("spec", "classifier", "protocol"):
        single = (row for row in rows if " + " not in row[column])  # fused descriptors have no one spec
        families = grouped(single, lambda row: specs.split(row[column])[0])  # noqa: B023
        for name, family in families.items():
            for key in dict.fromkeys(key for row in family for key in specs.split(row[column])[1]):
                if lines := _lines(family, column, key):
                    steps = _in_order([step for line in lines.values() for step in line])
                    yield Curves(f"{name}: {key}", key, steps, lines)


def _lines(family: list[Row], column: str, key: str) -> dict[str, dict[str, Row]]:
    def value(row: Row) -> str:
        return specs.split(row[column])[1].get(key, "none")

    def the_rest(row: Row) -> tuple[str, ...]:
        parameters = [f"{k}={v}" for k, v in specs.split(row[column])[1].items() if k != key]
        if column == "spec":
            return (*parameters, row["classifier"], standings_title(row))
        if column == "classifier":
            return (row["descriptor"], *parameters, standings_title(row))
        return (row["method"], *parameters, *([f"problem {row['problem']}"] if row["problem"] else []))

    lines = {rest: {value(row): row for row in rows} for rest, rows in grouped(family, the_rest).items()}
    lines = {rest: line for rest, line in lines.items() if len(line) > 1}
    # A label names only what sets its line apart from the others.
    shared = {part for rest in lines for part in rest if all(part in other for other in lines)}
    return {
        ", ".join(part for part in rest if part not in shared) or rest[-1 if column == "spec" else 0]: line
        for rest, line in lines.items()
    }


def _in_order(steps: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(steps))
    try:
        return sorted(distinct, key=float)
    except ValueError:
        return distinct
