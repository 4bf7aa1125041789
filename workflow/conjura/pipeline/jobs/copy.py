"""Put a result that already exists under another name."""

from pathlib import Path

from conjura.study.bundle import member


def file(findings: str, name: str) -> bytes:
    return member(findings, f"files/{name}")


def thesis_item(original: str) -> bytes:
    return Path(original).read_bytes()
