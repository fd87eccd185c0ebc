"""Folders and URIs as obstore stores. Credentials come from the environment, never from the text."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from texpipe.aws import profile_settings
from texpipe.errors import InputError, NoRoom, TexpipeError, TransientError
from texpipe.stalls import stall_seconds

if TYPE_CHECKING:
    from obstore.store import ObjectStore

_CLOUDS = "AWS_", "GOOGLE_", "AZURE_"
_CLIENT_SETTINGS = """allow_http allow_invalid_certificates connect_timeout default_content_type http1_only
    http2_keep_alive_interval http2_keep_alive_timeout http2_keep_alive_while_idle http2_only
    pool_idle_timeout pool_max_idle_per_host proxy_ca_certificate proxy_excludes proxy_url
    randomize_addresses read_timeout timeout user_agent"""
_process = 0  # the one in which obstore's threads run


def is_remote(location: str) -> bool:
    return "://" in location and not location.startswith("file://")


def absolute(location: str | os.PathLike[str]) -> str:
    """A location that means the same in every process: an absolute path, or a URI without secrets."""
    text = os.fspath(location)
    if is_remote(text):
        # Azure's URIs hold container@account. Elsewhere an @, or a colon with no port, marks credentials.
        scheme, _, rest = text.partition("://")
        authority = rest.partition("/")[0]
        if "?" in rest or not re.fullmatch(
            r"([\w.-]+@)?" * scheme.startswith("abfs") + r"[\w.-]+(:\d+)?", authority
        ):
            raise InputError(
                f"a {scheme}:// location must be {scheme}://BUCKET/PATH, with no password or query; "
                "put credentials in the environment, as in AWS_SECRET_ACCESS_KEY"
            )
        return text.rstrip("/")
    if not text:
        raise InputError("a location is empty; expected a path or a URI")
    if text.startswith("file://"):
        text = unquote(text.removeprefix("file://"))
    return os.path.abspath(os.path.expanduser(text))


def check_writable(folder: Path) -> None:
    """Refuse, before any work, an output folder that can be neither written nor created."""
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise InputError(f"cannot write to {folder}: {existing} is not a folder")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"cannot write to {folder}: no permission for {existing}")


def object_store(uri: str) -> ObjectStore:
    """The objects under a URI."""
    global _process
    if (_process := _process or os.getpid()) != os.getpid():  # a request would wait for threads that are gone
        raise TexpipeError(
            f"{uri} cannot be read in a process that was forked after its parent had used object storage; "
            'use spawn, as in DataLoader(..., multiprocessing_context="spawn")'
        )
    scheme, _, rest = uri.partition("://")
    bucket, slash, key = rest.partition("/")
    # A client keeps the endpoint and keys that it was made with, and a notebook may set others.
    settings = frozenset((name, os.environ[name]) for name in os.environ if name.startswith(_CLOUDS))
    # In a URL, `#`, `?` and `%` would mean something else.
    return _remote_store(f"{scheme}://{bucket}{slash}{quote(key)}", stall_seconds(), settings)


def bucket_and_key(uri: str) -> tuple[ObjectStore, str]:
    """One client serves all the keys of a bucket."""
    scheme, _, rest = uri.partition("://")
    bucket, _, key = rest.partition("/")
    return object_store(f"{scheme}://{bucket}"), key


@lru_cache(maxsize=32)
def _remote_store(uri: str, stall: float, settings: frozenset[tuple[str, str]]) -> ObjectStore:
    from obstore.exceptions import BaseError
    from obstore.store import from_url

    # Long enough to ride out a server's restart, short enough to report a wrong address.
    patience = {"max_retries": 12, "retry_timeout": timedelta(seconds=20)}
    backoff = {"init_backoff": timedelta(seconds=0.1), "max_backoff": timedelta(seconds=4), "base": 3}
    # A transfer may take as long as it moves. An image's read is given up sooner, and fails only that image.
    limits = {"timeout": timedelta(days=1), "read_timeout": timedelta(seconds=max(2 * stall, 30))}
    options = {
        "client_options": limits | _client_settings(uri),
        "retry_config": patience | {"backoff": backoff},
    }
    profile = dict(settings).get("AWS_PROFILE")
    options |= profile_settings(profile) if profile and uri.startswith("s3") else {}
    try:
        return from_url(uri, **options)  # type: ignore[call-overload,no-any-return]
    except (BaseError, ValueError) as error:
        raise InputError(f"{uri}: {_first_line(error)}") from None


def _client_settings(uri: str) -> dict[str, str]:
    """Those in the environment, such as AWS_ALLOW_HTTP, which obstore drops once it is given any other."""
    prefix = {"s3": "AWS", "gs": "GOOGLE", "az": "AZURE", "ab": "AZURE", "ad": "AZURE"}.get(uri[:2], "AWS")
    names = {key: f"{prefix}_{key.upper()}" for key in _CLIENT_SETTINGS.split()}
    return {key: os.environ[name] for key, name in names.items() if name in os.environ}


@contextmanager
def explained(location: str) -> Iterator[None]:
    """Turn obstore's faults, other than a missing or existing object, into messages about `location`."""
    from obstore import exceptions

    try:
        yield
    except exceptions.AlreadyExistsError:
        raise FileExistsError(location) from None
    except exceptions.PermissionDeniedError, exceptions.UnauthenticatedError:
        raise TexpipeError(f"{location}: access denied; check the credentials and permissions") from None
    except (exceptions.BaseError, FileNotFoundError) as error:
        if re.search("<Code>(NoSuchBucket|ContainerNotFound)<", str(error)):
            bucket = location.split("/")[2]
            raise InputError(
                f"{location}: there is no bucket {bucket!r}; check its name, or create it"
            ) from None
        if isinstance(error, FileNotFoundError):
            raise
        kind = NoRoom if "507 Insufficient Storage" in str(error) else TransientError
        raise kind(f"{location}: {_first_line(error)}") from None


def _first_line(error: Exception) -> str:
    # What follows is a debug dump, and a server's XML reply, which can echo the access key.
    return str(error).partition("\n")[0].partition("<?xml")[0].rstrip(": ")
