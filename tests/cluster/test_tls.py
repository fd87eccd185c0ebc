import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from texpipe.cluster.private import SharedKey
from texpipe.cluster.tls import Certificates


def connected(security):
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as threads:
        near = socket.create_connection(listener.getsockname())
        server = security.get_listen_args("scheduler")["ssl_context"]
        far = threads.submit(server.wrap_socket, listener.accept()[0], server_side=True)
        return security.get_connection_args("client")["ssl_context"].wrap_socket(near), far.result()


@pytest.mark.parametrize("make", [lambda: SharedKey(bytes(32)), Certificates.temporary])
def test_a_write_to_a_dead_peer_does_not_break_another_connection(make):
    security = make()
    (broken, dead), (sound, alive) = connected(security), connected(security)
    with broken, sound, alive:
        dead.close()
        with pytest.raises(ConnectionError):
            [(broken.send(b"x"), time.sleep(0.01)) for _ in range(1000)]
        sound.setblocking(False)
        with pytest.raises(ssl.SSLWantReadError):
            sound.recv(1)
