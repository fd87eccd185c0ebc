"""The process that is texpipe's own Prefect server.

It reads its password from stdin, prints its port, and ends when its stdin closes.
"""

import asyncio
import base64
import hmac
import os
import shutil
import socket
import sqlite3
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from texpipe.drafts import draft_folder


def authorization(password: str) -> str:
    """The header by which Prefect's clients give a password."""
    return f"Basic {base64.b64encode(password.encode()).decode()}"


def main(port: int, blank_database: Path | None) -> None:
    password = sys.stdin.readline().removesuffix("\n")
    os.environ["PREFECT_SERVER_API_AUTH_STRING"] = password
    # Listening before the slow imports, so that requests queue up instead of being refused.
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        sys.exit(f"port {port}: {os.strerror(error.errno or 0)}; choose another with --port")
    # asyncio sets this only on sockets of its own; without it every reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]
    print(port, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    address = f"http://127.0.0.1:{port}"
    os.environ.update(PREFECT_SERVER_CORS_ALLOWED_ORIGINS=address, PREFECT_SERVER_UI_API_URL="/api")

    import uvicorn
    from prefect.server.api.server import create_app

    if blank_database:
        _create_database(Path(os.environ["PREFECT_HOME"], "prefect.db"), blank_database)
    app = create_app(ephemeral=blank_database is not None, final=True)
    if blank_database:  # a lasting server must show its login page
        app = _only_with(password, app)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3))

    def follow_parent() -> None:
        sys.stdin.read()
        server.should_exit = True

    threading.Thread(target=follow_parent, daemon=True).start()
    server.run([listener])


def _only_with(password: str, app: Any) -> Any:
    """Prefect's own check leaves out its health pages, its UI's settings and the opening of a WebSocket."""
    from starlette.responses import Response

    expected = authorization(password).encode()

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        given = dict(scope.get("headers", ())).get(b"authorization", b"")
        allowed = scope["type"] == "lifespan" or hmac.compare_digest(given, expected)
        await (app if allowed else Response(status_code=401))(scope, receive, send)

    return guarded


def _create_database(database: Path, blank: Path) -> None:
    """Copy an empty database that an earlier run left, since migrating one takes seconds."""
    if blank.is_file():
        shutil.copyfile(blank, database)
        return
    from prefect.server.database import provide_database_interface

    asyncio.run(provide_database_interface().create_db())
    # A read-only home only costs the next run its migration. The rename lets first runs race safely.
    with suppress(OSError, sqlite3.Error), draft_folder("texpipe-blank-", blank.parent) as folder:
        with closing(sqlite3.connect(database)) as source:
            source.execute("VACUUM INTO ?", [str(folder / blank.name)])
        os.replace(folder / blank.name, blank)


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else None)
