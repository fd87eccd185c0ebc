"""Which recipes a dataset was last extracted with, and which of its regions failed."""

from dataclasses import dataclass, field

import pyarrow as pa

from texpipe.store.state import Json
from texpipe.store.store import Store, parquet

FAILURES = "failures.parquet"
FAILURE_SCHEMA = pa.schema({"id": pa.string(), "spec": pa.string(), "reason": pa.string()})


@dataclass(frozen=True)
class Record:
    recipes: dict[str, Json] = field(default_factory=dict)  # canonical spec -> {"key", "terms"}
    failures: pa.Table = field(default_factory=FAILURE_SCHEMA.empty_table)


def load_record(store: Store, dataset: str) -> Record:
    bundle = store.state.named("extractions", dataset)
    return Record(bundle.meta["recipes"], store.read_table(bundle, FAILURES)) if bundle else Record()


def commit_record(store: Store, dataset: str, record: Record, generation: int | None) -> None:
    bundle = store.write(
        "extractions", dataset, {FAILURES: parquet(record.failures)}, {"recipes": record.recipes}
    )
    store.log.commit([bundle], generation=generation)
