"""Predict the images that are new in a folder or bucket, each exactly once.

An entry point for deploy/prefect.yaml. As a script, it serves this flow's schedules from ./catalog.yaml on
the configured Prefect server; `texpipe serve` serves those of every flow.
"""

from texpipe.orchestration.flows import prediction
from texpipe.orchestration.serving import serve_flow

if __name__ == "__main__":
    serve_flow(prediction, "catalog.yaml")
