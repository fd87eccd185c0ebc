"""What a worker does with a batch of new files: hash them, and on a first run describe them too."""

import numpy as np
import pyarrow as pa

from texpipe.datasets.files import Files
from texpipe.images.masks import MaskFile
from texpipe.images.objects import find_objects
from texpipe.pipeline.batches import Batch, Order
from texpipe.pipeline.failures import check_access, failure
from texpipe.pipeline.regions import Region, load_from_one_file
from texpipe.recipes.patches import CELL
from texpipe.store.segments import DIGEST
from texpipe.store.snapshots import OBJECTS
from texpipe.store.state import Bundle

HASHED = pa.schema(
    {
        "content": DIGEST,
        "unmasked": DIGEST,
        "version": pa.string(),
        "height": pa.int32(),
        "width": pa.int32(),
        "objects": OBJECTS,
    }
)
IDENTITY = HASHED.append(pa.field("reason", pa.string()))


def identify(order: Order, images: pa.Table, sign: bool) -> tuple[pa.Table, list[Bundle], dict[int, str]]:
    """Each image's hash, with its size and objects if it will be cut up; segments; and who failed.

    With `sign`, each image also gets its signature. Images that fail a recipe, or that need tiling, are
    simply left for the extraction that follows.
    """
    files, colour = Files(order.options), order.colour
    batch, seen = Batch(order, files), set[bytes]()
    rows: list[tuple[object, ...]] = []
    tried: list[object] = []
    paths = list(zip(images["path"].to_pylist(), images["mask"].to_pylist(), strict=True))
    for path, mask in files.ahead.in_turn(paths):
        objects = None
        try:
            identity = files.identify(path, mask)
            shape: tuple[int | None, int | None] = None, None
            if order.options.unit != "images":
                with files.open(path, mask, identity.content) as picture:
                    shape, objects = picture.shape, picture.labels and _objects_of(picture.labels)
        except Exception as error:
            rows.append((*[None] * (len(IDENTITY) - 1), failure(error).reason))
            continue
        rows.append((*identity, *shape, objects, None))
        if (sign or order.recipes) and identity.content not in seen:
            seen.add(identity.content)
            tried.append(identity.content)
            region = Region(path, mask, identity.content, identity.version, 0, 0, 0)
            [image] = load_from_one_file(files, [region], colour=colour)
            batch.add(region, image, range(len(order.recipes)), identity.content, sign=sign)
    if any(row[-1] for row in rows):
        check_access(files)
    described = batch.write()
    reasons = {tried[position]: reason for position, reason in described.reasons.items()}
    table = pa.table([list(column) for column in zip(*rows, strict=True)], schema=IDENTITY)
    by_content = (row[-1] or reasons.get(row[0]) for row in rows)
    return table, described.segments, {i: str(reason) for i, reason in enumerate(by_content) if reason}


def _objects_of(labels: MaskFile) -> pa.ListScalar:
    """In the order of the cells that they start in, so that a run of them needs one modest read."""
    found = find_objects(labels)
    found = found[np.lexsort((found["left"] // CELL, found["top"] // CELL))]
    objects = pa.StructArray.from_arrays(
        [found[each.name] for each in OBJECTS.value_type], fields=OBJECTS.value_type
    )
    return pa.ListArray.from_arrays([0, len(found)], objects)[0]
