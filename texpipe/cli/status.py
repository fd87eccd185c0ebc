from texpipe.catalog.project import Project
from texpipe.cli.options import AsJson, grouped
from texpipe.cli.output import SHOWN_FAILURES, print_json, print_table, size
from texpipe.text import visible


@grouped
def status(project: Project, as_json: AsJson = False) -> None:
    """Show a store's datasets, specs, rows, failures and size."""
    from texpipe.pipeline.maintain import status as reading

    held = reading.status(project.store)
    if as_json:
        print_json(held)
        return
    print(
        visible(
            f"{held['store']}: format {held['format']}, {held['segments']:,} segments, {size(held['bytes'])}"
        )
    )
    for dataset in held["datasets"]:
        counts = f"{dataset['images']:,} images, {dataset['classes']:,} classes"
        print(
            "",
            visible(f"{dataset['name']}: {counts}, at {dataset['location']}"),
            sep="\n",
        )
        print_table(["spec", "rows", "failed", "to do"], [list(spec.values()) for spec in dataset["specs"]])
        failures = list(dict.fromkeys(f"  {row['id']}: {row['reason']}" for row in dataset["failures"]))
        for failure in failures[:SHOWN_FAILURES]:
            print(visible(failure))
        if len(failures) > SHOWN_FAILURES:
            print(f"  … and {len(failures) - SHOWN_FAILURES:,} more, listed by --json")
    print("\nStored features")
    print_table(
        ["spec", "noise", "model", "bins", "rows", "segments", "size"],
        [
            [
                r["spec"],
                r.get("noise"),
                r.get("model", "")[:8] or None,
                r["n_bins"],
                r["rows"],
                r["segments"],
                size(r["bytes"]),
            ]
            for r in held["recipes"]
        ],
        left=3,
    )
