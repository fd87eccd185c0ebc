"""Generated scenes, their altered copies, and parts made to a template."""

import io

import numpy as np
from PIL import Image
from scipy import ndimage


def grain(random, shape, blur=0.0):
    field = ndimage.gaussian_filter(random.normal(size=shape), blur)
    return field / field.std()


def eight_bit(values):
    return np.clip(np.round(values), 0, 255).astype(np.uint8)


def recompressed(pixels, quality):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.array(Image.open(file))


def copies(random, shape, blur=0.0):
    """A new scene, and its twins by name."""
    height, width = shape
    scene = eight_bit(128 + 40 * grain(random, (height + 2, width + 2), blur))
    down, across = random.integers(1, 3, 2)
    plain, shifted = scene[:height, :width], scene[down : down + height, across : across + width]
    return {
        "plain": plain,
        "jpeg": recompressed(plain, 70),
        "exposed": eight_bit(1.4 * plain + 10),
        "shifted": shifted,
        "cropped": plain[down:, across:],
        "all at once": recompressed(eight_bit(220 * (shifted / 255) ** 0.7), 85),
    }


def part(random, template, side):
    """One of many parts that share a template, and have each their own grain."""
    y, x = np.mgrid[:side, :side]
    if template == "layout":
        u, v = 128 * x / side, 128 * y / side
        made = 80 + 60 * (np.hypot(u - 60, v - 70) < 30) + 50 * (abs(u - 35) < 15) + 40 * (abs(u - v) < 4)
    elif template == "vignette":
        made = 200 * np.exp(-3 * (np.hypot(x - side / 2, y - side / 2) / side) ** 2)
    elif template == "weave":
        made = 128 + 50 * np.sin(0.8 * x + random.uniform(0, 7)) * np.sin(0.8 * y + random.uniform(0, 7))
    else:
        made = 128 + 35 * grain(np.random.default_rng(0), (side, side), 3)
    return eight_bit(made + 10 * grain(random, (side, side)))


TEMPLATES = ["layout", "vignette", "weave", "print"]
