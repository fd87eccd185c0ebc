"""Generated images for the tests of descriptors and kernels."""

import numpy as np
from hypothesis import strategies as st

DEPTHS = (np.uint8, np.uint16, np.float32, np.float64)


def texture(height, width, seed=0):
    """A uint8 texture made by integer arithmetic alone, so that it is the same everywhere."""
    state = np.arange((height + 2) * (width + 2), dtype=np.uint64) + np.uint64(1_000_003 * (seed + 1))
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        state *= np.uint64(multiplier)
        state ^= state >> np.uint64(29)
    noise = (state % 56).astype(int).reshape(height + 2, width + 2)
    grain = noise[2:, 2:] + noise[1:-1, 2:] + noise[1:-1, 1:-1] + noise[:-2, :-2] // 2
    rows, columns = np.ogrid[:height, :width]
    return (8 + grain + 4 * abs((rows + (seed + 1) * columns) % 22 - 11)).astype(np.uint8)


@st.composite
def images(draw, min_size, spread=12, depths=DEPTHS):
    """From the least size up: noisy, full of ties, flat or saturated. Floats are exact in binary."""
    shape = [min_size + draw(st.integers(0, spread)) for _ in range(2)]
    dtype = draw(st.sampled_from(depths))
    top = 255 if dtype == np.uint8 else 65535
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    values = draw(st.sampled_from([range(top + 1), range(top + 1), range(100, 104), [0, top], [top]]))
    image = rng.choice(values, shape)
    return (image if np.dtype(dtype).kind == "u" else image / 64 - 500).astype(dtype)
