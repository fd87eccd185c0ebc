"""A dataset and a store on MinIO, behind a proxy that makes each request wait as a distant server would."""

import asyncio
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from benchmarks.generated import crops
from benchmarks.processes import TEXPIPE, Cost, fresh
from tests.minio import Minio, upload
from tests.support import free_port

COUNT = 10_000
DELAY = 0.02


def measure() -> Iterator[Cost]:
    extract = *TEXPIPE, "extract", "-d", "robust", "--workers", 2
    fresh(*extract, crops(100, 200))  # compiles
    images = crops(COUNT, 200)
    local = fresh(*extract, images)
    yield Cost(f"{COUNT:,} local files of 200x200", local, f"{COUNT / local.seconds:,.0f} images/s")
    if not shutil.which("minio"):
        return
    with TemporaryDirectory() as folder:
        minio = Minio(Path(folder))
        minio.start()
        try:
            with mock.patch.dict(os.environ, minio.environment):
                uri = upload(images, minio.new_uri())
                for delay in 0, DELAY:
                    os.environ["AWS_ENDPOINT_URL"] = _proxy(minio.address, delay)
                    run = fresh(*extract, uri, "--store", minio.new_uri())
                    work = f"the same on MinIO, {delay * 1000:g} ms added to each request"
                    yield Cost(work, run, f"{COUNT / run.seconds:,.0f} images/s")
        finally:
            minio.stop()


def _proxy(address: str, delay: float) -> str:
    """Relay to `address` until this process ends."""

    async def relay(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while data := await source.read(1 << 20):
                if data.startswith((b"GET /", b"HEAD /", b"PUT /", b"POST /", b"DELETE /")):
                    await asyncio.sleep(delay)
                target.write(data)
                await target.drain()
        target.close()

    async def connect(requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        replies, server = await asyncio.open_connection(*address.split(":"))
        await asyncio.gather(relay(requests, server), relay(replies, client))

    loop, port = asyncio.new_event_loop(), free_port()
    loop.run_until_complete(asyncio.start_server(connect, "127.0.0.1", port))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"http://127.0.0.1:{port}"
