"""Names that no other writer picks."""

import re
import time
import uuid


def unique_name() -> str:
    """It starts with the writer's time, which only helps people: clocks can be wrong."""
    return f"{time.time_ns() // 1_000_000:013d}-{uuid.uuid4().hex[:16]}"


def is_unique_name(name: str) -> bool:
    return bool(re.fullmatch(r"\d{13}-[0-9a-f]{16}", name))
