"""Put a result that already exists under another name."""

from pathlib import Path


def thesis_item(original: str) -> bytes:
    return Path(original).read_bytes()
