"""Time texpipe beside its peers, print the tables, and with --write put them in docs/benchmarks.md."""

import argparse
import os
import pickle
import subprocess
import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from benchmarks.processes import Cost
from benchmarks.timing import Row

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
ONE_CORE = ["rings", "filters", "textons", "neighbours", "decoding"]
GROUPS = [*ONE_CORE, "verbs", "studies", "regions", "scale", "growth", "slide", "remote"]

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
WITHOUT_AVX512 = {
    "NUMBA_CPU_NAME": "x86-64-v3",
    "NUMBA_CPU_FEATURES": "",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
}


def in_new_process(group: str, environment: dict[str, str]) -> list[Row]:
    script = f"import pickle, sys, benchmarks.{group} as b; pickle.dump([*b.measure()], sys.stdout.buffer)"
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | environment, stdout=subprocess.PIPE, check=True
    )
    return pickle.loads(done.stdout)


def duration(seconds: float) -> str:
    if seconds >= 100:
        return f"{seconds:,.0f} s"
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def ratio(row: Row) -> str:
    text = f"{row.ratio:.0f}x" if row.ratio >= 20 else f"{row.ratio:.3g}x"
    return f"{text} (missed)" if row.target and row.ratio < row.target else text


def cells(row: Row) -> list[str]:
    target = f"{row.target:g}x" if row.target else ""
    return [row.work, row.peer, duration(row.seconds), duration(row.peer_seconds), target, ratio(row)]


def cost_cells(cost: Cost) -> list[str]:
    memory = (
        f"{size / 1e6:,.0f} MB" if size else "" for size in (cost.run.driver_bytes, cost.run.worker_bytes)
    )
    return [cost.work, duration(cost.run.seconds), *memory, cost.remark]


def markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def table(group: str) -> str:
    header = ["Work", "Peer", "texpipe", "Peer's time", "Target", "Ratio"]
    if group in ONE_CORE:
        pairs = zip(
            in_new_process(group, ONE_THREAD), in_new_process(group, ONE_THREAD | WITHOUT_AVX512), strict=True
        )
        return markdown(
            [*header, "Without AVX-512"], [[*cells(row), ratio(without)] for row, without in pairs]
        )
    rows = list(import_module(f"benchmarks.{group}").measure())
    if isinstance(rows[0], Cost):
        return markdown(["Work", "Time", "Driver's peak", "Largest worker", ""], map(cost_cells, rows))
    return markdown(header, map(cells, rows))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"unknown groups: {', '.join(unknown)}")
    for group in arguments.groups or GROUPS:
        text = table(group)
        print(f"{group}\n\n{text}", flush=True)
        if arguments.write:
            before, marker, rest = PAGE.read_text().partition(f"<!-- {group} -->\n")
            PAGE.write_text(f"{before}{marker}\n{text}\n{rest[rest.index('<!-- end -->') :]}")


if __name__ == "__main__":
    main()
