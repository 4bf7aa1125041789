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
Target = tuple[str, str]
"""The text of a link, and where it leads."""

CAPTION = (
    "Each value seen in print beside the one computed here, with links to where it was printed "
    "and to our table and figure. The file also argues for each tolerance."
)
_HEADER = ["quantity", "published", "ours", "tolerance", "agrees", "source", "table", "figure"]
_FIRST_LINK = _HEADER.index("source")
_ADDRESS = re.compile(r"https?://\S+$")


def compared(
    exhibit: Exhibit, rows: list[dict[str, str]], note: str, ours: Callable[[Row], list[Target]]
) -> Reproduction:
    """Fill in the exhibit, with any disagreement first. `ours` gives a row's table and figure."""
    totals = Counter(row["source"] for row in rows)
    agreeing = Counter(row["source"] for row in rows if row["agrees"] == "true")
    cells: list[list[str]] = []
    links: dict[tuple[int, int], str] = {}
    for place, row in enumerate(sorted(rows, key=lambda row: row["agrees"] == "true")):
        targets = [_source(row["source"]), *ours(row)]
        cells.append([*_values(row), *(text for text, _ in targets)])
        links |= {(place, at): to for at, (_, to) in enumerate(targets, _FIRST_LINK) if to}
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


def _source(citation: str) -> Target:
    """A citation's author, linked to its address, or else to the list of citations."""
    words, address = words_and_address(citation)
    return words.partition(",")[0], address or "#citations"


def words_and_address(citation: str) -> tuple[str, str]:
    """A citation may end in a web address."""
    found = _ADDRESS.search(citation)
    return (
        (citation[: found.start()].rstrip(", ") or found[0], found[0]) if found else (citation, "")
    )
