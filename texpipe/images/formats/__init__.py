"""Decoders. Each turns one kind of file into a `Raster`."""

import logging

# These libraries log remarks on harmless quirks, which Python would print once for each file.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
