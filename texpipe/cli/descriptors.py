from typing import Annotated

from typer import Argument

from texpipe.cli.options import AsJson
from texpipe.cli.output import print_json, print_table
from texpipe.text import visible


def descriptors(
    spec: Annotated[str | None, Argument(metavar="[SPEC]", help="Show one in full.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the descriptors, or show one's parameters and citation."""
    from texpipe.descriptors.fitted import Fitted
    from texpipe.descriptors.registry import descriptor, names

    rows = [
        {"name": each.name, "n_bins": each.known_bins, "fitted": isinstance(each, Fitted)}
        | {
            key: getattr(each, key)
            for key in ("spec", "summary", "metric", "reconstruction", "revision", "citation")
        }
        for each in map(descriptor, [spec] if spec else names())
    ]
    if as_json:
        print_json({"descriptors": rows})
    elif spec:
        for key, value in rows[0].items():
            print(visible(f"{key}: {value}"))
    else:
        notes = (", ".join(kind for kind in ("fitted", "reconstruction") if row[kind]) for row in rows)
        table = [
            [row["name"], f"{row['n_bins'] or '-'}", note, row["summary"]]
            for row, note in zip(rows, notes, strict=True)
        ]
        print_table(["name", "bins", "", "summary"], table, left=4)
