"""Small helpers that several test modules use."""

import os
import shutil
import socket
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def absent(reason):
    """A missing program or corpus skips a user's test, but fails CI's."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    return shutil.which(name) or absent(f"{name} is not on PATH")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.02)
    return result


def about(expected, rel=1e-3, abs=1e-4):
    """Floats at any depth compare approximately, and all else exactly."""
    if isinstance(expected, dict):
        return {key: about(value, rel, abs) for key, value in expected.items()}
    if isinstance(expected, list):
        return [about(value, rel, abs) for value in expected]
    return pytest.approx(expected, rel=rel, abs=abs) if isinstance(expected, float) else expected
