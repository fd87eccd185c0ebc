from typing import Annotated

from typer import Argument, Option

from texpipe.catalog.project import Project
from texpipe.cli.options import AsJson, Metric, OneDescriptor, StoredDataset, Where, grouped, one_descriptor
from texpipe.cli.output import print_json, print_table
from texpipe.cli.progress import TerminalMonitor


@grouped
def search(
    image: Annotated[str, Argument(metavar="IMAGE", help="A file or URI.")],
    project: Project,
    where: Where,
    descriptor: OneDescriptor = None,
    dataset: StoredDataset = None,
    k: Annotated[int, Option("-k", min=1, help="How many neighbours.")] = 5,
    mask: Annotated[str | None, Option(metavar="FILE", help="A mask for IMAGE.")] = None,
    metric: Metric = None,
    as_json: AsJson = False,
) -> None:
    """List an image's nearest neighbours in a store."""
    with where.open(project) as cluster:
        from texpipe.pipeline.export.stored import open_store
        from texpipe.pipeline.search import run as searching

        spec = one_descriptor(project, descriptor)
        features = open_store(project.store).features(spec, dataset)
        query = searching.describe_query(image, features, mask)
        found = searching.search(query, features, k, metric, cluster, TerminalMonitor()).to_pylist()
    if as_json:
        print_json({"neighbours": found, "dataset": features.dataset, "spec": features.recipe["spec"]})
    else:
        header = ["id", "label", "top", "left"]
        print_table(
            [*header, "distance"],
            [[*map(row.get, header), f"{row['distance']:.6f}"] for row in found],
            left=2,
        )
