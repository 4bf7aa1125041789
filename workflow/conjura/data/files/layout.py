"""Find the table among the titles, units, totals and footnotes around it."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, takewhile

from conjura.core.errors import DataError
from conjura.data.cells.missing import MARKS, WEAK_MARK

Row = list[str]

HEAD_ROWS = 120
TAIL_ROWS = 30
_COLUMNS_TO_JUDGE_BY = 40
TOTALS_NOTE = "left out the last row of totals"

_VALUE = re.compile(
    r"(?i)[-+−(<>?$€£ ]*[.,]?\d[-+\d.,:/'%()\se€$tz]*[kmb]?|true|false|-?inf"
    r"|(\d\d?\W)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W+\d[\d, :-]*"
)
_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|%|°.?|[$€£]|[kmµc]?(g|m|l|s|w|wh|pa)[23²³]?(/\w+)?|usd|eur|gbp|vnd|pp[mb]"
    r"|years?|days?|h|min|units?|count|pcs|mmhg|bpm|deg ?[cf]?"
)
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|tổng( cộng| số)?)\W*")
_FOOTNOTE = re.compile(r"(?i)(sources?|notes?|nguồn|ghi chú|quelle)\s*:|[*#©] |```|\x1a")


@dataclass(frozen=True)
class Header:
    names: Row
    end: int
    """How many rows come before the first row of data."""
    notes: list[str]


def filled(row: Row) -> int:
    return len(row) - row.count("")


def find_header(rows: list[Row], given: int | None) -> Header:
    """The column names among a file's first rows; `given` counts from 1, and 0 means none."""
    rows = [list(map(str.strip, row)) for row in rows]
    if not any(map(any, rows)):
        raise DataError("it is empty.")
    if given is not None and (given > len(rows) or (given and not any(rows[given - 1]))):
        raise DataError(f"header is {given}, but that line holds nothing.")
    body = [row for row in rows if any(row)]
    body = [row for row in body if not row[0].startswith("# ")] or body
    body = body[len(body) // 3 :]
    width = Counter(map(len, body)).most_common(1)[0][0]
    valued = _value_columns(body, width)
    at = _guess(rows, body, width, valued) if given is None else given - 1
    is_data = given is None and _is_data(rows[at], rows[at + 1 :], valued)
    if is_data and at and filled(rows[at - 1]) > 1 and not is_comment(rows[at - 1]):
        at -= 1  # names that are too few for the rows are a fault to report, not a title
    elif is_data or given == 0:
        note = f"no header, so the columns are column1 to column{width}"
        note += f" and the rows start on line {at + 1}" * (at > 0)
        return Header([f"column{place + 1}" for place in range(width)], max(at, 0), [note])

    notes = [f"the header is on line {at + 1}"] if any(map(any, rows[:at])) else []
    names = rows[at]
    if given is None and valued and not _words_over_values(names, valued) and names[0]:
        notes.append(f"the values on line {at + 1} are taken as names; if not, set `header` to 0")
    if not any(names[width:]) and all(len(row) <= width for row in rows[at + 1 :]):
        names = names[:width]  # a separator ends the header, and no other line
    if at + 2 < len(rows) and _holds_units(rows[at + 1], valued):
        return Header(names, at + 2, [*notes, f"left out the units on line {at + 2}"])
    return Header(names, at + 1, notes)


def is_comment(row: Row) -> bool:
    """Whether a row of the wrong width is a remark; `#ff0000,3` is a row that lacks a cell."""
    first, *others = row or [""]
    return first.startswith("# ") or (first[:1] == "#" and not any(map(_VALUE.fullmatch, others)))


def _is_word(cell: str) -> bool:
    return bool(cell) and not (cell in MARKS or _VALUE.fullmatch(cell) or re.match(WEAK_MARK, cell))


def _value_columns(body: list[Row], width: int) -> list[int]:
    """The places of the columns that hold mostly numbers or dates."""
    rows = [row[:_COLUMNS_TO_JUDGE_BY] for row in body if len(row) == width and any(row)]
    columns = zip(*rows[:: len(rows) // 8 + 1], strict=True)
    return [
        place
        for place, cells in enumerate(columns)
        if sum(1 if _VALUE.fullmatch(cell) else -_is_word(cell) for cell in cells) > 0
    ]


def _words_over_values(row: Row, valued: list[int]) -> int:
    return sum(_is_word(row[place]) for place in valued if place < len(row))


def _guess(rows: list[Row], body: list[Row], width: int, valued: list[int]) -> int:
    def names_values(at: int) -> bool:
        return 2 * _words_over_values(rows[at], valued) > len(valued)

    def lacks_first_names(at: int) -> bool:
        """As pandas writes the header above row labels that have no names."""
        row = rows[at]
        is_placed = len(row) == width and bool(row[-1]) and not row[0]
        return is_placed and (width == 2 or names_values(at))

    usual = sorted(map(filled, body))[len(body) // 2]
    full = [
        at
        for at, row in enumerate(rows)
        if len(row) >= width - 1
        and (2 * filled(row) > usual or lacks_first_names(at))
        and (filled(row) > 1 or len(row) == width)
    ] or [next(at for at, row in enumerate(rows) if any(row))]
    plain = [at for at in full if not re.match(r"#(\s|#|$)|```", rows[at][0]) or rows[at][0] == "#"]
    if plain and (names_values(plain[0]) or not valued):
        full = plain
    # Details of an export may be as wide as the table, but an empty row sets them apart.
    for earlier, at in enumerate(full[1:-1][:20], 1):
        if any(rows[at - 1]):
            continue
        before = [rows[other] for other in full[:earlier]]
        are_pairs = max(map(filled, before)) <= 2 < filled(rows[at]) and _is_word(rows[at][0])
        are_words = all(_words_over_values(row, valued) for row in before[1:])
        has_names = 0 < len(valued) == _words_over_values(rows[at], valued)
        if are_pairs or (are_words and has_names):
            full = full[earlier:]
            break
    # Group names above the header repeat or leave gaps, and so do units below it.
    candidates = list(takewhile(names_values, full[:4])) or full[:1]
    return max(candidates, key=lambda at: len(set(rows[at]) - {""}) + (not rows[at][0]))


def _is_data(row: Row, below: list[Row], valued: list[int]) -> bool:
    """Whether the first row is like the others, rather than names."""
    if not valued or not below or not row[0] or _words_over_values(row, valued):
        return False
    are_years = len(row) > 1 and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in row)
    if are_years or row == [str(place) for place in range(max(2, len(row)))]:
        return False
    columns = [
        [other[place] for other in below if place < len(other)]
        for place in range(min(len(row), _COLUMNS_TO_JUDGE_BY))
    ]
    if all(place in valued or row[place] in cells for place, cells in enumerate(columns)):
        return True
    # A word that is seen once may label a row, or stand over names that are numbers.
    places = [place for place in valued if place < len(row)]
    is_like_others = all(_is_among(row[place], columns[place]) for place in places)
    return is_like_others and not _are_numbered([row[place] for place in places])


def _are_numbered(cells: Row) -> bool:
    """Whether these are whole numbers at even steps, as of visits, doses or hours."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    steps = {int(later) - int(earlier) for earlier, later in pairwise(cells)}
    return len(steps) == 1 and min(steps) > 0 and (len(cells) > 2 or steps == {1})


def _is_among(cell: str, others: Row) -> bool:
    """Whether a value is written as one of the others is, but for its digits."""
    shapes = {re.sub(r"\d", "9", other) for other in others}
    return re.sub(r"\d", "9", cell) in shapes and not re.fullmatch(r"(19|20)\d\d", cell)


def _holds_units(row: Row, valued: list[int]) -> bool:
    cells = [cell for cell in row if cell]
    if len(row) > 1 and cells and all(re.fullmatch(":?-+:?", cell) for cell in cells):  # or a rule
        return True
    cells = [row[place] for place in valued if place < len(row) and row[place] not in ("", "-")]
    units = [cell for cell in cells if _UNIT.fullmatch(cell)]
    return all(map(_is_word, cells)) and 2 * len(units) > len(cells)


def find_footer(tail: list[Row], width: int) -> tuple[int, list[str]]:
    """How many of the last rows are not data, and notes on them."""
    tail = [list(map(str.strip, row)) for row in tail]
    valued = _value_columns(tail, width)
    end, notes = len(tail), []
    while end:
        row = tail[end - 1]
        label = next(filter(None, row), "")
        if not label:
            pass
        elif _is_footnote(label, tail[:end], width, valued):
            notes.append(f"left out the footer {label[:60]!r}")
        elif _is_totals(label, tail[:end], valued):
            notes.append(f"{TOTALS_NOTE}, {label!r}")
        else:
            break
        end -= 1
    return len(tail) - end, notes[::-1]


def _is_footnote(label: str, rows: list[Row], width: int, valued: list[int]) -> bool:
    row = rows[-1]
    if _FOOTNOTE.match(label) and (filled(row) == 1 or len(row) != width):
        return True
    if (
        width == 1
        or not _is_word(label)
        or any(_VALUE.fullmatch(cell) for cell in row[1:] if len(row) == width)
    ):
        return False
    is_set_apart = any(not any(other) for other in rows[-5:-1])
    if len(row) != width:
        return is_set_apart or (len(row) == 1 and " " in label and 0 in valued)
    return filled(row) == 1 and (is_set_apart or (0 in valued and " " in row[0]))


def _is_totals(label: str, rows: list[Row], valued: list[int]) -> bool:
    """A row that is labelled so, is the only such row, and has no other words."""
    is_alone = len(rows) > 2 and not any(label in row for row in rows[:-1])
    return (
        bool(_TOTAL.fullmatch(label) and valued) and is_alone and sum(map(_is_word, rows[-1])) == 1
    )


def tidy_names(names: Row) -> Row:
    """Each name on one line, with its accents composed; a nameless column gets its number."""
    lines = (re.sub(r"\s*[^\S ]\s*", " ", name.strip("\ufeff")) for name in names)
    tidy = (unicodedata.normalize("NFC", name).strip() for name in lines)
    return [name or f"column{place + 1}" for place, name in enumerate(tidy)]
