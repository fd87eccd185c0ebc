"""A descriptor from another package: LBP that is slow enough to interrupt, and that a black image crashes."""

import ctypes
import os
import time
from dataclasses import dataclass

from texpipe.descriptors.patterns.lbp import Lbp


@dataclass(frozen=True, kw_only=True)
class Troubled(Lbp):
    name = "troubled"

    def describe(self, image, mask=None):
        if not image.any() and not os.environ.get("TROUBLED_IS_FIXED"):
            ctypes.string_at(0)
        time.sleep(float(os.environ.get("TROUBLED_SECONDS", 0)))
        return super().describe(image, mask)
