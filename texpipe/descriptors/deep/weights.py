"""Where a network's files are, and their digest. Once they are on disk, this needs no torch or network."""

import hashlib
import os
import re
from difflib import get_close_matches
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from texpipe.errors import InputError, TexpipeError

# The hub's client reads this as it is imported, which timm does too.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

CONFIG, TENSORS = "config.json", "model.safetensors"
_NO_PICKLE = "texpipe reads no other format, since loading a .bin or .pth file can run code"


class Weights(NamedTuple):
    folder: Path
    digest: str  # of both files, as the configuration decides the rows too


def canonical(model: str) -> str:
    """A folder by its whole path, so that workers and saved models find it; else a name on the hub."""
    if model.startswith((".", "~")) or os.path.isabs(model) or os.path.isfile(Path(model, CONFIG)):
        if "," in (folder := os.path.abspath(os.path.expanduser(model))):
            raise InputError(f"model={model}: a spec cannot hold the comma in {folder}; move the folder")
        return folder
    name = model.removeprefix("hf-hub:").removeprefix("timm/")
    if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*(@[\w.-]+)?", name, re.ASCII):
        raise InputError(
            f"model={model}: expected a timm name such as resnet18.a1_in1k, OWNER/NAME on the Hugging Face "
            f"hub, or a folder with {CONFIG} and {TENSORS}"
        )
    return name


def weights_of(model: str) -> Weights:
    """The files of a `canonical` model, which are downloaded if they never were."""
    _check_extra()
    folder = Path(model) if os.path.isabs(model) else _from_hub(model)
    try:
        stats = [(folder / name).stat() for name in (CONFIG, TENSORS)]
        return Weights(folder, _digest(folder, *((s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats)))
    except OSError as error:
        raise InputError(
            f"model={model}: cannot read {error.filename} ({error.strerror}); expected a folder with "
            f"{CONFIG} and {TENSORS}, as timm saves it. {_NO_PICKLE}"
        ) from None


@cache
def _check_extra() -> None:
    if not all(map(find_spec, ("torch", "timm", "huggingface_hub", "safetensors"))):
        raise InputError('deep needs the extra "deep"; install it with: pip install ".[deep]"')


@cache
def _digest(folder: Path, *_versions: object) -> str:
    both = hashlib.sha256()
    for name in (CONFIG, TENSORS):
        with (folder / name).open("rb") as file:
            both.update(hashlib.file_digest(file, "sha256").digest())
    return both.hexdigest()[:32]


@cache
def _from_hub(model: str) -> Path:
    """What is in the cache is never refreshed, so rows do not change under a store when the hub does."""
    from huggingface_hub import constants, errors

    # A timeout of more than 24 days, set to mean none, overflows in the client's wait for a connection.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 3600)
    name, _, revision = model.partition("@")
    try:
        return _fetched(name if "/" in name else f"timm/{name}", revision, offline=True)
    except errors.LocalEntryNotFoundError, errors.HFValidationError:
        repository = name if "/" in name else _repository(name)
    try:
        try:
            return _fetched(repository, revision, offline=True)
        except errors.LocalEntryNotFoundError:
            return _fetched(repository, revision, offline=False)
    except errors.RemoteEntryNotFoundError:
        raise InputError(f"model={model}: {repository} lacks {CONFIG} or {TENSORS}. {_NO_PICKLE}") from None
    except errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.HFValidationError:
        raise InputError(
            f"model={model} is neither a folder with a {CONFIG}, nor open to you on the Hugging Face hub; "
            "check the name, or for a private or gated model set HF_TOKEN"
        ) from None
    except Exception as error:  # those of the disk and of the HTTP client share no base
        raise TexpipeError(
            f"model={model}: cannot download {repository} from the Hugging Face hub "
            f"({error.__cause__ or error}). Without access to it, put the model's {CONFIG} and {TENSORS} "
            "in a folder, and name that as the model"
        ) from None


def _fetched(repository: str, revision: str, *, offline: bool) -> Path:
    from huggingface_hub import hf_hub_download

    config: str = hf_hub_download(repository, CONFIG, revision=revision or None, local_files_only=offline)
    folder = Path(config).parent  # named by its commit
    hf_hub_download(repository, TENSORS, revision=folder.name, local_files_only=offline)
    return folder


def _repository(name: str) -> str:
    import timm

    known = timm.list_pretrained()
    known += sorted({each.partition(".")[0] for each in known})
    if name not in known:
        hint = "".join(f"; did you mean {close!r}?" for close in get_close_matches(name.lower(), known, n=1))
        raise InputError(
            f"model={name}: timm has no pretrained model of that name{hint or '.'} "
            f"Write a folder as ./{name}, and another model of the Hugging Face hub as OWNER/NAME"
        )
    if not (repository := getattr(timm.get_pretrained_cfg(name), "hf_hub_id", None)):
        raise InputError(f"model={name} has no {TENSORS} on the Hugging Face hub. {_NO_PICKLE}")
    return str(repository)
