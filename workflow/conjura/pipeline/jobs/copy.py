"""Put a result that already exists under another name."""

from pathlib import Path

from conjura.core.bundle import member


def file(bundle: str, name: str) -> bytes:
    return member(bundle, f"files/{name}")


def thesis_item(path: str) -> bytes:
    return Path(path).read_bytes()
