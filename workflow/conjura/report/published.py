"""The table of published values beside ours, with links to their sources and figures."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

from conjura.display.certainty import telling
from conjura.display.digits import number
from conjura.report.parts import Exhibit, Reproduction
from conjura.study.outline import Preview

Row = Mapping[str, str]

CAPTION = (
    "Each value seen in print, linked to its source, beside the one computed here, linked to its "
    "table. The file also gives each source in words, and argues for each tolerance."
)
_HEADER = ["quantity", "published", "ours", "tolerance", "agrees", "compare"]
_ADDRESS = re.compile(r"https?://\S+$")


def compared(
    exhibit: Exhibit,
    rows: list[dict[str, str]],
    note: str,
    ours: Callable[[Row], tuple[Exhibit | None, Exhibit | None]],
) -> Reproduction:
    """Fill in the exhibit, with any disagreement first. `ours` gives a row's table and figure."""
    totals = Counter(row["source"] for row in rows)
    agreeing = Counter(row["source"] for row in rows if row["agrees"] == "true")
    cells: list[list[str]] = []
    links: dict[tuple[int, int], str] = {}
    for place, row in enumerate(sorted(rows, key=lambda row: row["agrees"] == "true")):
        table, figure = ours(row)
        cells.append([*_values(row), figure.label if figure else ""])
        links[place, _HEADER.index("published")] = (
            words_and_address(row["source"])[1] or "#citations"
        )
        for name, target in (("ours", table), ("compare", figure)):
            if target:
                links[place, _HEADER.index(name)] = f"#{target.anchor}"
    right = [name in ("published", "ours", "tolerance") for name in _HEADER]
    preview = Preview(_HEADER, cells, right, len(cells), len(_HEADER))
    filled = replace(exhibit, preview=preview, links=links)
    return Reproduction(filled, note, {key: (agreeing[key], n) for key, n in totals.items()})


def _values(row: Row) -> list[str]:
    return [
        row["quantity"],
        f"{float(row['published']):.15g}",  # as printed, with no added zeros
        telling(float(row["recomputed"] or "nan"), float(row["tolerance"])),
        number(float(row["tolerance"]), 2),
        "yes" if row["agrees"] == "true" else "NO",
    ]


def words_and_address(citation: str) -> tuple[str, str]:
    """A citation may end in a web address."""
    found = _ADDRESS.search(citation)
    return (
        (citation[: found.start()].rstrip(", ") or found[0], found[0]) if found else (citation, "")
    )
