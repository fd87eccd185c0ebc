"""Whole processes on two cores, from an empty store, through the CLI, Python and the flow."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.generated import crops
from benchmarks.processes import PEERS, TEXPIPE, fresh
from benchmarks.timing import Row, corpus

SCRIPT = "Pillow + scikit-image + joblib + scikit-learn script"


def measure() -> Iterator[Row]:
    yield Row("`texpipe --help`", "a budget of 0.3 s", _best(*TEXPIPE, "--help"), 0.3, 1)
    if outex := corpus("Outex_TC_00012"):
        yield from _outex(outex)
    for spec in "lbp", "robust":
        fresh(*TEXPIPE, "extract", crops(100, 200), "-d", spec)  # compiles
        ours, bare = [], []
        for _ in range(3):  # in turns, each with a warm page cache
            ours.append(fresh(*TEXPIPE, "extract", crops(100_000, 200), "-d", spec, "--workers", 2).seconds)
            bare.append(fresh(PEERS / "bare_loop.py", crops(100_000, 200), spec).seconds)
        work = f"`texpipe extract -d {spec}`, 100,000 PNG files of 200x200"
        yield Row(work, "a bare two-process loop of the same decoder and kernel", min(ours), min(bare), 0.85)


def _outex(suite: Path) -> Iterator[Row]:
    script = fresh(PEERS / "outex.py", suite).seconds
    command = *TEXPIPE, "evaluate", suite, "-d", "lbp", "--workers", 2
    yield Row("`texpipe evaluate -d lbp`, Outex TC12", SCRIPT, _best(*command), script, 12)
    call = f"import texpipe; texpipe.evaluate({str(suite)!r}, 'lbp', workers=2)"
    yield Row("`texpipe.evaluate`, the same", SCRIPT, _best("-c", call), script)
    with TemporaryDirectory() as folder:
        catalog = Path(folder, "catalog.yaml")
        times = []
        for run in range(3):
            experiment = f"{{dataset: '{suite}', descriptors: [lbp], store: store-{run}}}"
            catalog.write_text(f"experiments: {{outex: {experiment}}}")
            times.append(fresh(*TEXPIPE, "run", "outex", "--catalog", catalog, "--workers", 2).seconds)
    yield Row(
        "`texpipe run`, the same with its report",
        "an empty Prefect flow + `texpipe evaluate --report`",
        min(times),
        _best(PEERS / "empty_flow.py") + _best(*command, "--report", "report"),
        1,
    )


def _best(*arguments: object) -> float:
    return min(fresh(*arguments).seconds for _ in range(3))
