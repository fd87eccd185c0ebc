"""Keep a feature store up to date with a dataset.

An entry point for deploy/prefect.yaml. As a script, it serves this flow's schedules from ./catalog.yaml on
the configured Prefect server; `texpipe serve` serves those of every flow.
"""

from texpipe.orchestration.flows import refresh
from texpipe.orchestration.serving import serve_flow

if __name__ == "__main__":
    serve_flow(refresh, "catalog.yaml")
