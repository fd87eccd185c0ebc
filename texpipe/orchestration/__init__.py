"""Prefect flows and the servers they run on. Nothing else in texpipe imports Prefect."""

import os
import warnings

# Prefect reports to its makers unless told otherwise, and starts doing so as it is imported.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
# Prefect sends every logger to the console, and Dask's would drown the rest.
os.environ.setdefault("DASK_LOGGING__DISTRIBUTED", "warning")
# texpipe's servers keep their files elsewhere, so a read-only home does no harm.
warnings.filterwarnings("ignore", "Failed to create the Prefect home directory")
