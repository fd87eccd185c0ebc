"""The container of a model: an uncompressed zip of one JSON text and NumPy arrays. Nothing in it is code."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from texpipe.errors import InputError, TexpipeError
from texpipe.models.interface import Arrays
from texpipe.pipeline.outputs import replacing

FORMAT = 1
ABOUT = "texpipe-model.json"


def write(path: Path, about: dict[str, Any], arrays: Arrays) -> None:
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        text = json.dumps({"format": FORMAT, **about, "arrays": sorted(arrays)}, indent=1)
        archive.writestr(zipfile.ZipInfo(ABOUT), text)
        for name in sorted(arrays):
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, arrays[name], allow_pickle=False)


def is_model(path: Path) -> bool:
    """Whether a file begins as a model does, even if the rest of it is damaged."""
    with path.open("rb") as file:
        start = file.read(30 + len(ABOUT))
    return start.startswith(b"PK\x03\x04") and start.endswith(ABOUT.encode())


def read(path: Path) -> tuple[dict[str, Any], Arrays]:
    if not path.is_file():
        raise InputError(f"{path} is no file; expected a model, as `texpipe train` writes")
    if not is_model(path):
        raise InputError(f"{path} is not a texpipe model, or is damaged; `texpipe train` writes one")
    with damage_explained(path), zipfile.ZipFile(path) as archive:
        if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
            raise ValueError("it was compressed")  # and so could unpack to any size
        about = json.loads(archive.read(ABOUT))
        if about["format"] > FORMAT:
            raise InputError(f"{path} has model format {about['format']}, from a later texpipe; upgrade")
        # Each member is read whole, so that its checksum is checked before its header is believed.
        members = ((name, io.BytesIO(archive.read(f"{name}.npy"))) for name in about["arrays"])
        return about, {name: np.load(member, allow_pickle=False) for name, member in members}


@contextmanager
def damage_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except TexpipeError:
        raise
    except Exception as error:
        raise InputError(f"{path} is damaged ({error}); copy it again, or train the model again") from None
