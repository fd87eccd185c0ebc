"""From bytes to pixels, and which of them are valid."""
