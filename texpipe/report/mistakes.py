"""What went wrong: confusion matrices, and the images that were misclassified most."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.report.pictures import png_uri

MAX_CLASSES = 200  # in one matrix; past that, those with the most mistakes are drawn
_SHOWN_PAIRS = 8
_RIGHT, _WRONG = np.array([0, 114, 178]), np.array([213, 94, 0])


@dataclass(frozen=True)
class ConfusionMatrix:
    classes: list[str]
    n_classes: int  # more than len(classes) if some are not drawn
    image: str  # a pixel for each cell
    cells: list[tuple[int, int, float]]  # row, column and percentage of the row, for those that are not zero
    pairs: list[tuple[str, str, float]]  # the commonest confusions: true class, predicted class, percentage


def confusion_matrix(confusion: pa.Table, outcome: int) -> ConfusionMatrix:
    table = confusion.filter(pc.field("outcome") == outcome)
    ends = [name for key in ("label", "predicted") for name in table[key].cast(pa.string()).to_pylist()]
    names = sorted(set(ends))
    number = {name: index for index, name in enumerate(names)}
    true, predicted = np.array([number[name] for name in ends]).reshape(2, -1)
    counts = np.array(table["count"].to_pylist())
    share = counts / np.bincount(true, counts)[true]
    wrong = true != predicted
    commonest = np.flatnonzero(wrong)[np.argsort(-share[wrong], kind="stable")[:_SHOWN_PAIRS]]
    pairs = [(names[true[cell]], names[predicted[cell]], 100 * share[cell]) for cell in commonest]

    trouble = np.bincount(true, share * wrong, len(names)) + np.bincount(predicted, share * wrong, len(names))
    drawn = np.sort(np.argsort(-trouble, kind="stable")[:MAX_CLASSES])
    kept = np.isin(true, drawn) & np.isin(predicted, drawn)
    row, column, share = (
        np.searchsorted(drawn, true[kept]),
        np.searchsorted(drawn, predicted[kept]),
        share[kept],
    )
    pixels = np.full((len(drawn), len(drawn), 3), 255, np.uint8)
    # The square root and the floor keep a single mistake visible beside a full diagonal.
    depth = 0.12 + 0.88 * np.sqrt(share)[:, None]
    pixels[row, column] = 255 + depth * (np.where(wrong[kept, None], _WRONG, _RIGHT) - 255)
    cells = list(zip(row.tolist(), column.tolist(), (100 * share).tolist(), strict=True))
    return ConfusionMatrix([names[index] for index in drawn], len(names), png_uri(pixels), cells, pairs)


def misclassified(predictions: pa.Table, outcome: int) -> pa.Table:
    """A row for each image and the `times` it was wrong: the most often first, then the closest match.

    A number is wrong by more than twice the mean error, and the largest errors come first.
    """
    own = predictions.filter(pc.field("outcome") == outcome)
    if pa.types.is_floating(own["label"].type):
        errors = np.abs(own["predicted"].to_numpy() - own["label"].to_numpy())
        wrong = own.take(np.argsort(-errors, kind="stable")[: np.count_nonzero(errors > 2 * errors.mean())])
    else:
        wrong = own.filter(pc.not_equal(own["label"].cast(pa.string()), own["predicted"].cast(pa.string())))
        wrong = wrong.sort_by("distance")
    wrong = wrong.drop_columns(["split", "repeat"])
    _, closest, times = np.unique(wrong["row"].to_numpy(), return_index=True, return_counts=True)
    order = np.lexsort((closest, -times))
    return wrong.take(closest[order]).append_column("times", pa.array(times[order], pa.int64()))
