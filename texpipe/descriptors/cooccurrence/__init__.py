"""Named statistics of grey levels: of pairs of pixels, and of single ones."""
