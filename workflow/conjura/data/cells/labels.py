"""Columns of words: true and false, and the slips that would make a category of their own."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from conjura.core.arrays import Integers
from conjura.data.grid import Converted, Unclear, how_to_set, matches

_MOST_CATEGORIES = 200
_MOST_BANDS = 30
_MOST_SINGLES = 12
_BOUND = r"[$€£]?-?\d[\d.,]*[kKM%]?"
_RANGE = rf"{_BOUND} ?(-|–|to) ?<?{_BOUND}"
_OPEN = rf"([<>]=?|[≤≥]|under|over|(less|more) than) ?{_BOUND}|{_BOUND} ?(\+|(or|and) [a-z]+)"
_BAND = rf"(?i)^({_RANGE}|{_OPEN})( ?[a-z]+)?$"
_ALL_LABELS = r"^(\d*[05]-|\d+\. \PN.*|\(\d\))$"  # such as 1935-, 1. Married or (1)


def read_booleans(cells: pa.Array) -> Converted | None:
    if matches(cells, "(?i)^(true|false)$").all():
        return Converted(pc.equal(pc.utf8_lower(cells), "true"))
    return None


def are_bands(cells: pa.Array) -> bool:
    """Whether distinct cells are bands such as <25, 25-29 and 50+, or a short count as in 0, 1, 2+.

    Among measurements, <0.5 is a detection limit and no band.
    """
    if len(cells) > _MOST_BANDS:
        return False
    if not (is_band := matches(cells, _BAND)).any():
        return bool(matches(cells, _ALL_LABELS).all())
    singles = cells.filter(matches(cells, r"^[-+]?[\d.,]+$"))
    if len(singles) > _MOST_SINGLES or not matches(singles, r"^\d{1,4}$").all():
        return False
    counts = sorted(set(map(int, singles.to_pylist())))
    if not counts:
        return True
    bands = cells.filter(is_band).to_pylist()
    bounds = [int(bound) for band in bands for bound in re.findall(r"\d+", band)]
    goes_on = not {counts[-1], counts[-1] + 1}.isdisjoint(bounds)
    is_unbroken = counts[-1] - counts[0] < len(counts)
    return goes_on and is_unbroken and not any(counts[0] < bound < counts[-1] for bound in bounds)


def unclear_code(cells: pa.Array) -> Unclear | None:
    """Among two-letter codes, NA may be Namibia or North America."""
    at = pc.index(cells, "NA").as_py()
    if at < 0 or len(cells) < 3 or not matches(cells, "^([A-Z]{2}|APAC|EMEA|LATAM|)$").all():
        return None
    return Unclear(
        at,
        f"among other short codes. If it is one of them, add {how_to_set('keep', ['NA'])}. "
        "If it means missing, give it to `na` instead.",
        "NA",
    )


def unclear_spelling(cells: pa.Array, counts: Integers, name: str) -> Unclear | None:
    """Two categories that differ only in letter case, letter width or a final stop."""
    if len(cells) > min(_MOST_CATEGORIES, counts.sum() / 2):
        return None
    words = cells.to_pylist()
    usual: dict[str, str] = {}
    slips = {}
    for at in (-counts).argsort(kind="stable").tolist():
        folded = unicodedata.normalize("NFKC", words[at]).casefold().rstrip(".")
        # Short codes such as the genotypes Aa and AA do differ by case.
        if len(folded) > 2 and usual.setdefault(folded, words[at]) != words[at]:
            slips[at] = usual[folded]
    if not slips:
        return None
    at = min(slips)
    return Unclear(
        at,
        f"and {slips[at]!r} elsewhere. If they are one category, correct the file or add the step "
        f"`recode: {{{name!r}: {{{words[at]!r}: {slips[at]!r}}}}}`. If they differ, "
        f"add {how_to_set('text', [name])}.",
        [words[at] for at in slips],
    )
