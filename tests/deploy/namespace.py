"""A network with nothing but loopback, for programs that bind every interface."""

import os
import subprocess
from contextlib import contextmanager

import psutil

from tests.support import absent, program

SET_UP = """
set -e
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # or getaddrinfo takes the machine to have no IPv4
echo ready
cat  # until the block ends; the shell stays as process 1, to reap orphans
exit
"""


@contextmanager
def namespace():
    """Gives the words that run a command inside. Whatever they start ends with the block, or with pytest."""
    if not hasattr(os, "unshare") or os.geteuid():
        absent("a network namespace needs Linux and root")
    program("ip")
    private = "--net", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"
    command = [program("unshare"), *private, "bash", "-c", SET_UP]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        if holder.stdout.readline() != "ready\n":
            absent("this machine allows no network namespace")
        [first] = psutil.Process(holder.pid).children()
        yield Inside(str(first.pid))


class Inside:
    def __init__(self, pid):
        self.network = [program("nsenter"), "--target", pid, "--net", "--uts"]
        self._whole = [*self.network, "--pid", "--mount"]

    def start(self, *command, **options):
        """A server, which ends with the namespace."""
        return subprocess.Popen([*self._whole, *map(str, command)], **options)

    def run(self, *command, **options):
        return subprocess.run([*self.network, *map(str, command)], capture_output=True, text=True, **options)
