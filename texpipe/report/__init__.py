"""An evaluation's results as one HTML page, with its tables and figures beside it."""

from texpipe.report.write import write_report

__all__ = ["write_report"]
