"""The Prefect server to use: the configured one, else one of texpipe's own.

Prefect's built-in temporary server takes any local request, shares one database between runs and gives up
on a slow start. These listen on loopback, need a password, have a database each and end with their parent.
"""

import os
import secrets
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import prefect
from prefect.settings import (
    PREFECT_API_AUTH_STRING,
    PREFECT_API_URL,
    get_current_settings,
    temporary_settings,
)

from texpipe.drafts import draft_folder
from texpipe.errors import InputError, TexpipeError
from texpipe.orchestration.server_process import authorization

PASSWORD_FILE = "password"
_LOG_FILE = "server.log"

Ready = Callable[[], None]  # returns once the server answers, so that callers can do their imports meanwhile


def configured_url() -> str | None:
    """The configured server's address, without any password in it."""
    if not (url := get_current_settings().api.url):
        return None
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def check_configured() -> None:
    from prefect.client.orchestration import get_client

    try:
        with get_client(httpx_settings={"timeout": 10}, sync_client=True) as client:
            client.read_flows(limit=1)
    except (httpx.HTTPError, httpx.InvalidURL, RuntimeError) as error:
        refused = isinstance(error, httpx.HTTPStatusError) and error.response.status_code in (401, 403)
        problem = "refuses the credentials in PREFECT_API_AUTH_STRING or PREFECT_API_KEY"
        if not refused:
            problem = "does not answer; start it, or unset PREFECT_API_URL to use texpipe's own"
        raise TexpipeError(f"the Prefect server at {configured_url()} {problem}") from None


@contextmanager
def server_for_one_run() -> Iterator[Ready]:
    if configured_url():
        yield check_configured
        return
    blank = get_current_settings().home.absolute() / f"texpipe-blank-{prefect.__version__}.db"
    settings = {"PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false"}
    with (
        draft_folder("texpipe-prefect-") as home,
        _own_server(home, _new_password(), ["0", str(blank)], settings, lasting=False) as ready,
    ):
        yield ready


@contextmanager
def lasting_server(home: Path, port: int) -> Iterator[Ready]:
    """A server that fires schedules, shows Prefect's UI and keeps its history and password in `home`."""
    if configured_url():
        yield check_configured
        return
    try:
        with suppress(FileExistsError):
            home.mkdir(mode=0o700)
            (home / ".gitignore").write_text("*\n")  # it usually lies in a project, and holds the password
        with suppress(FileExistsError), open(home / PASSWORD_FILE, "x", opener=_private) as file:
            file.write(_new_password())
        password = (home / PASSWORD_FILE).read_text().strip()
    except OSError as error:
        raise InputError(f"{home}: {error.strerror}; choose another folder with --state") from None
    if not password:
        raise InputError(f"{home / PASSWORD_FILE} is empty; delete it to get a new password")
    settings = {
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # In memory, a lease would not outlive a crash, and its store's only slot would stay taken for good.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
    }
    with _own_server(home, password, [str(port)], settings, lasting=True) as ready:
        yield ready


@contextmanager
def _own_server(
    home: Path, password: str, arguments: list[str], settings: dict[str, str], *, lasting: bool
) -> Iterator[Ready]:
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PREFECT_")}
    environment |= settings | {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_ANALYTICS_ENABLED": os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"],
        "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    }
    with (home / _LOG_FILE).open("ab") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "texpipe.orchestration.server_process", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            bufsize=0,
            cwd=home,
            env=environment,
            start_new_session=True,  # Ctrl-C must leave it up to record how the run ended
        )
    assert process.stdin
    assert process.stdout
    with suppress(BrokenPipeError):  # its log says why it ended
        process.stdin.write(f"{password}\n".encode())

    def failure() -> TexpipeError:
        lines = (home / _LOG_FILE).read_text(errors="replace").strip().splitlines() or ["no reason given"]
        return TexpipeError(f"the Prefect server did not start: {lines[-1]}")

    def ready() -> None:
        try:
            headers = {"Authorization": authorization(password)}
            httpx.get(f"{url}/health", headers=headers, timeout=None, trust_env=False).raise_for_status()
        except httpx.HTTPError:
            raise failure() from None

    try:
        if not (port := process.stdout.readline().strip()):
            process.wait()
            raise failure()
        url = f"http://127.0.0.1:{int(port)}/api"
        _bypass_proxies()
        with temporary_settings({PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: password}):
            try:
                yield ready
            finally:
                _flush()
    finally:
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=15 if lasting else 0)
        process.kill()
        process.wait()


def _flush() -> None:
    """Send queued logs and events now; at exit Prefect would try, at length, with the server gone."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)


def _bypass_proxies() -> None:
    # A proxy from the environment would be sent the password, and could not reach this machine's loopback.
    known = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if known != "*":
        os.environ["no_proxy"] = f"{known},127.0.0.1" if known else "127.0.0.1"


def _new_password() -> str:
    return f"texpipe:{secrets.token_urlsafe(24)}"


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
