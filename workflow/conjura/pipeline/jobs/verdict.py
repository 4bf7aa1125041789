"""Fail the run for a fault that a finished result shows, while that result stays for reading."""

import csv
from collections.abc import Sequence
from pathlib import Path

from conjura.core.errors import ModelError, listing
from conjura.study.outline import read_outline


def read_reproduction(path: str) -> list[dict[str, str]]:
    with Path(path).open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def agreement(reproduction: str) -> bytes:
    rows = read_reproduction(reproduction)
    if differing := [row["quantity"] for row in rows if row["agrees"] != "true"]:
        raise ModelError(
            f"{len(differing)} of {len(rows)} published values disagree with ours: "
            f"{listing(differing, 5)}. See {reproduction}."
        )
    return f"All {len(rows)} published values agree with ours.\n".encode()


def delivery(studies: Sequence[str] = (), findings: Sequence[str] = ()) -> bytes:
    failures = {
        name: read_outline(bundle).failures for name, bundle in zip(studies, findings, strict=True)
    }
    lines = [
        f"Study {name!r} is delivered only in part: {' '.join(parts[:5])}"
        + (f" The report lists all {len(parts):,}." if len(parts) > 5 else "")
        for name, parts in failures.items()
        if parts
    ]
    if lines:
        raise ModelError("\n".join(lines))
    return "".join(f"{name}: delivered whole\n" for name in sorted(studies)).encode()
