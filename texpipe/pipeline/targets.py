"""The numbers in a column of a dataset, for regression."""

import re

import numpy as np
import pyarrow as pa

from texpipe.errors import InputError, unknown
from texpipe.evaluation.statistics import Floats
from texpipe.store.snapshots import Snapshot

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_MISSING = {"", "na", "n/a", "nan", "#n/a", "-", "null", "none"}


def columns_of(snapshot: Snapshot) -> dict[str, pa.ChunkedArray]:
    """The columns that a target can be, with a row for each image."""
    images = snapshot.images
    own = (
        pa.Table.from_struct_array(images["attributes"])
        if "attributes" in images.column_names
        else pa.table({})
    )
    standard = {name: images[name] for name in ("label", "group") if images[name].null_count < len(images)}
    return {name: own[name] for name in own.column_names} | standard


def find_column(snapshot: Snapshot, name: str) -> pa.ChunkedArray | None:
    """Whatever its case."""
    columns = columns_of(snapshot)
    alike = [each for each in columns if each.casefold() == name.strip().casefold()]
    return columns[name] if name in columns else columns[alike[0]] if len(alike) == 1 else None


def values_of(snapshot: Snapshot, name: str) -> Floats:
    """For each region; NaN where the cell is empty."""
    if (column := find_column(snapshot, name)) is None:
        raise unknown(f"column of {snapshot.name}", name, columns_of(snapshot))
    coded = column.cast(pa.string()).fill_null("").combine_chunks().dictionary_encode()
    texts = [text.strip().replace("−", "-") for text in coded.dictionary.to_pylist()]
    codes = coded.indices.to_numpy()

    def fault(text: str, problem: str) -> InputError:
        image = snapshot.images["id"][int(np.argmax(codes == texts.index(text)))]
        return InputError(f"the {name} of {image} is {text!r}, {problem}")

    given = [text for text in texts if text.lower() not in _MISSING]
    for text in given:
        if not (_NUMBER.fullmatch(text) and abs(float(text.replace(",", "."))) < 1e100):
            raise fault(text, "but a target must be a plain number, as in 12.5, or empty")
    commas = [text for text in given if "," in text]
    if commas and (any("." in text for text in given) or all(map(_THOUSANDS.fullmatch, commas))):
        raise fault(commas[0], "whose comma may mark thousands or decimals; write all as in 1234.5")
    numbers = [np.nan if text.lower() in _MISSING else float(text.replace(",", ".")) for text in texts]
    return np.asarray(np.take(numbers, codes[snapshot.layout[0]]))
