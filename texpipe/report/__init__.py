"""An evaluation's results as one HTML page, with its tables and figures beside it."""
