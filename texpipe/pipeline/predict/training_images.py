"""What a model remembers of its training images: their names, a thumbnail of each, and a hash."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from texpipe.cluster.tasks import Crash
from texpipe.datasets.files import Files
from texpipe.evaluation.samples import Integers
from texpipe.pipeline.evaluate.samples import Labelled
from texpipe.pipeline.extract.extractor import Extractor
from texpipe.pipeline.predict.model import TrainingImages
from texpipe.pipeline.regions import COLUMNS, regions_of
from texpipe.pipeline.thumbnails import thumbnails

MAX_PICTURES = 5000


def training_images(extractor: Extractor, data: Labelled, kept: Integers, pictures: bool) -> TrainingImages:
    """`kept` is the sample of each row that the scorer keeps."""
    snapshot, samples = extractor.joined.scans[0].snapshot, data.samples
    chosen, owners = np.unique(kept, return_inverse=True)
    rows, jpegs = data.rows[chosen], [b""] * len(chosen)
    if pictures:
        files, regions = Files(snapshot.options), snapshot.regions.select(COLUMNS).take(rows)
        shown = np.arange(0, len(rows), -(-len(rows) // MAX_PICTURES))
        for batch, found in extractor.dispatcher.in_batches(
            thumbnails, lambda batch: (files, regions_of(regions.take(batch))), shown
        ):
            for image, jpeg in zip(batch.tolist(), () if isinstance(found, Crash) else found, strict=False):
                jpegs[image] = jpeg
    targets = samples.targets[chosen].tolist()
    return TrainingImages(
        ids=snapshot.region_ids.take(rows).to_pylist(),
        labels=[samples.classes[each] if samples.values is None else f"{each:g}" for each in targets],
        owners=owners,
        jpegs=np.frombuffer(b"".join(jpegs), np.uint8),
        ends=np.cumsum(list(map(len, jpegs))),
        keys=np.unique(short_keys(snapshot.regions["content"].take(data.rows).combine_chunks())),
    )


def short_keys(content: pa.Array) -> NDArray[np.uint64]:
    """The first half of each image's hash."""
    return np.frombuffer(content.buffers()[1], "<u8", 2 * len(content), 16 * content.offset)[::2]
