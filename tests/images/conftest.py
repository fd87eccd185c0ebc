import pytest

from tests.images.samples import put
from texpipe import read_image


@pytest.fixture
def read(tmp_path):
    """`read_image` of a file's content, and of a mask's."""

    def from_content(content, mask=None, **options):
        mask = None if mask is None else put(tmp_path / "mask.png", mask)
        return read_image(put(tmp_path / "image.png", content), mask=mask, **options)

    return from_content
