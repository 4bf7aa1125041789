"""Fail the run for a fault that a finished result shows, while that result stays for reading."""

import csv
from pathlib import Path

from conjura.core.errors import ModelError, listing
from conjura.display.outline import read_outline
from conjura.pipeline import layout


def read_reproduction() -> list[dict[str, str]]:
    with Path(layout.REPRODUCTION).open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def agreement() -> bytes:
    rows = read_reproduction()
    if differing := [row["quantity"] for row in rows if row["agrees"] != "true"]:
        raise ModelError(
            f"{len(differing)} of {len(rows)} published values disagree with ours: "
            f"{listing(differing, 5)}. See {layout.REPRODUCTION}."
        )
    return f"All {len(rows)} published values agree with ours.\n".encode()


def delivery(findings: dict[str, str]) -> bytes:
    failures = {name: read_outline(bundle).failures for name, bundle in findings.items()}
    lines = [
        f"Study {name!r} is delivered only in part: {' '.join(parts[:5])}"
        + (f" The report lists all {len(parts):,}." if len(parts) > 5 else "")
        for name, parts in failures.items()
        if parts
    ]
    if lines:
        raise ModelError("\n".join(lines))
    return "".join(f"{name}: delivered whole\n" for name in sorted(findings)).encode()
