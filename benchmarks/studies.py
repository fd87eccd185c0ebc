"""Commands that have no peer: a noise sweep, a paper's table, and the verbs that only print."""

from collections.abc import Iterator

from benchmarks.processes import TEXPIPE, Cost, fresh
from benchmarks.timing import corpus


def measure() -> Iterator[Cost]:
    for verb in "init", "descriptors":
        yield Cost(f"`{verb}`", fresh(*TEXPIPE, verb))
    if (outex := corpus("Outex_TC_00012")) is None:
        return
    commands = {
        "`evaluate` of `robust` on Outex TC12, with a report": ("evaluate", outex, "--report", "report"),
        "the same with three levels each of salt-pepper and Gaussian noise": (
            *("evaluate", outex, "--report", "report"),
            *("--noise", "salt-pepper:0.1,0.3,0.5", "--noise", "gaussian:5,10,20"),
        ),
        "`evaluate` of `vz-joint`, fitting included": ("evaluate", outex, "-d", "vz-joint"),
        "`reproduce jslqp --only table1 --no-fitted`, on Outex TC12": (
            *("reproduce", "jslqp", "--only", "table1", "--no-fitted", "--data", outex),
        ),
    }
    for work, command in commands.items():
        fresh(*TEXPIPE, *command, "--workers", 2)  # compiles
        yield Cost(work, fresh(*TEXPIPE, *command, "--workers", 2))
