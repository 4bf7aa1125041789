"""Find the table among the titles, units and footnotes around it."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, takewhile

from conjura.core.errors import DataError
from conjura.data.cells.missing import MARKS, NOTHING, WEAK_MARK
from conjura.data.grid import how_to_set
from conjura.data.settings import Reading

Row = list[str]

HEAD_ROWS = 120
TAIL_ROWS = 30
_COLUMNS_TO_JUDGE_BY = 40

_VALUE = re.compile(
    r"(?i)[-+−(<>?$€£ ]*[.,]?\d[-+\d.,:/'%()\se€$tz]*[kmb]?|true|false|-?inf"
    r"|(\d\d?\W)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W+\d[\d, :-]*"
)
_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|%|°.?|[$€£]|[kmµc]?(g|m|l|s|w|wh|pa)[23²³]?(/\w+)?|usd|eur|gbp|vnd|pp[mb]"
    r"|years?|days?|h|min|units?|einheit|count|pcs|mmhg|bpm|deg ?[cf]?"
)
_FOOTNOTE = re.compile(r"(?i)(sources?|notes?|nguồn|ghi chú|quelle)\s*:|[*#©] |```|\x1a")


@dataclass(frozen=True)
class Header:
    names: Row
    line: int
    """Where the names are, counting from 1; 0 if there are none."""
    end: int
    """How many rows come before the first row of data."""
    notes: list[str]


def filled(row: Row) -> int:
    return len(row) - row.count("")


def find_header(rows: list[Row], reading: Reading) -> Header:
    """The column names among a file's first rows."""
    given = 1 if reading.all_rows and reading.header is None else reading.header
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
    if len(valued) == min(width, _COLUMNS_TO_JUDGE_BY) and not reading.all_rows:
        _uncomment_names(rows, width)
    at = _guess(rows, body, width, valued) if given is None else given - 1
    is_data = given is None and _is_data(rows[at], rows[at + 1 :], valued, at + 1)
    if is_data and at and filled(rows[at - 1]) > 1 and not is_comment(rows[at - 1]):
        at -= 1  # names that are too few for the rows are a fault to report, not a title
    elif is_data or given == 0:
        note = f"no header, so the columns are column1 to column{width}"
        if at > 0:
            note += f" and the rows start on line {at + 1}"
        return Header([f"column{place + 1}" for place in range(width)], 0, max(at, 0), [note])

    notes = [f"the header is on line {at + 1}"] if any(map(any, rows[:at])) else []
    names = rows[at]
    if given is None and valued and not _words_over_values(names, valued) and names[0]:
        notes.append(f"the values on line {at + 1} are taken as names; if not, set `header` to 0")
    if not any(names[width:]) and all(len(row) <= width for row in rows[at + 1 :]):
        names = names[:width]  # a separator ends the header, and no other line
    if not reading.all_rows and at + 2 < len(rows) and _holds_units(rows[at + 1 :], valued):
        return Header(names, at + 1, at + 2, [*notes, f"left out the units on line {at + 2}"])
    return Header(names, at + 1, at + 1, notes)


def _uncomment_names(rows: list[Row], width: int) -> None:
    """numpy writes the names as a comment, just above the numbers."""
    at = len(list(takewhile(lambda row: row and re.match("#( |$)", row[0]), rows))) - 1
    if 0 <= at < len(rows) - 1 and not any(map(_is_word, rows[at + 1])):
        first, *others = rows[at]
        names = [first[2:], *others] if first[2:] else others
        if len(names) == width and not first.startswith("# of "):
            rows[at] = names


def is_comment(row: Row) -> bool:
    """Whether a row of the wrong width is a remark; `#ff0000,3` is a row that lacks a cell."""
    first, *others = row or [""]
    return first.startswith("# ") or (first[:1] == "#" and not any(map(_VALUE.fullmatch, others)))


def _is_word(cell: str) -> bool:
    return bool(cell) and not (
        cell in MARKS or _VALUE.fullmatch(cell) or re.match(f"{WEAK_MARK}|{NOTHING}", cell)
    )


def _value_columns(body: list[Row], width: int) -> list[int]:
    """The places of the columns that hold mostly numbers or dates."""
    rows = [row[:_COLUMNS_TO_JUDGE_BY] for row in body if len(row) == width and any(row)]
    columns = zip(*rows[:: len(rows) // 8 + 1], strict=True)
    return [
        place
        for place, cells in enumerate(columns)
        if sum(bool(_VALUE.fullmatch(cell)) for cell in cells) > sum(map(_is_word, cells))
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


def _is_data(row: Row, below: list[Row], valued: list[int], line: int) -> bool:
    """Whether the first row is like the others, rather than names; an error if it may be either."""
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
    alike = [_is_among(row[place], columns[place]) for place in places]
    if not all(re.fullmatch(r"-?\d+(\.\d+)?", row[place]) for place in places):
        return all(alike)
    numbers = [float(row[place]) for place in places]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    are_whole = all(number.is_integer() for number in numbers)
    # Names that are numbers, such as doses, visits or years, come in order.
    are_ordered = bool(steps) and (min(steps) > 0 or (are_whole and max(steps) < 0))
    are_numbered = are_whole and (steps == {1} or (len(steps) == 1 and len(numbers) > 2))
    if all(alike) and not are_ordered:
        return True
    if (
        (are_ordered and (are_numbered or not all(alike)))
        or all(re.fullmatch(r"(19|20)\d\d", row[place]) for place in places)
        or (steps and not any(alike))
    ):
        return False
    raise DataError(
        f"line {line} may hold the column names, or data. If names, add "
        f"{how_to_set('header', line)}. If the file has no names, give 0."
    )


def _is_among(cell: str, others: Row) -> bool:
    """Whether a value is written as one of the others is, but for its digits."""
    shapes = {re.sub(r"\d", "9", other) for other in others}
    return re.sub(r"\d", "9", cell) in shapes and not re.fullmatch(r"(19|20)\d\d", cell)


def _holds_units(rows: list[Row], valued: list[int]) -> bool:
    """Whether the first row does. One with a label, or with flags that recur, is data."""
    row, below = rows[0], {cell for other in rows[1:] for cell in other}
    cells = [cell for cell in row if cell]
    if len(row) > 1 and cells and all(re.fullmatch(":?-+:?", cell) for cell in cells):  # or a rule
        return True
    labels = [cell for at, cell in enumerate(row[:_COLUMNS_TO_JUDGE_BY]) if at not in valued]
    if any(_is_word(cell) and not _UNIT.fullmatch(cell) for cell in labels):
        return False
    cells = [row[place] for place in valued if place < len(row) and row[place] not in ("", "-")]
    units = [cell for cell in cells if _UNIT.fullmatch(cell) and cell not in below]
    are_flags = all(re.fullmatch(r"\(?[A-Z]\)?", cell) for cell in cells)
    return all(map(_is_word, cells)) and 2 * len(units) > len(cells) and not are_flags


def find_footer(tail: list[Row], width: int, reading: Reading) -> tuple[int, list[str]]:
    """How many of the last rows are not data, and notes on them."""
    if reading.all_rows:
        return len(list(takewhile(lambda row: not row, tail[::-1]))), []
    tail = [list(map(str.strip, row)) for row in tail]
    valued = _value_columns(tail, width)
    end = len(tail)
    while end:
        label = next(filter(None, tail[end - 1]), "")
        if label and not _is_footnote(label, tail[:end], width, valued):
            break
        end -= 1
    written = sum(map(any, tail[end:]))
    note = f"left out a footer of {written} {'line' if written == 1 else 'lines'}"
    return len(tail) - end, [note] if written else []


def _is_footnote(label: str, rows: list[Row], width: int, valued: list[int]) -> bool:
    row = rows[-1]
    if _FOOTNOTE.match(label) and (filled(row) == 1 or len(row) != width):
        return True
    labels = [other[0] for other in rows[:-1] if len(other) == width and filled(other) > 1]
    if width == 1 or not _is_word(label) or _is_among(label, labels):
        return False
    is_set_apart = any(not any(other) for other in rows[-5:-1])
    if len(row) != width:
        if any(re.fullmatch(r"-?[\d.,]+", cell) for cell in row[1:]) and not label.endswith(":"):
            return False
        return is_set_apart or (len(row) == 1 and " " in label and 0 in valued)
    if filled(row) > 1:
        return False
    if 0 in valued:
        return is_set_apart or " " in row[0]
    # Among labels, one more label with no values is data; a note is a sentence.
    spaces = max([1, *(other.count(" ") for other in labels)])
    return is_set_apart and (label.count(" ") > spaces or bool(re.search(r":|^[*(]|\.$", label)))


def tidy_names(names: Row) -> Row:
    """Each name on one line, with its accents composed; a nameless column gets its number."""
    lines = (re.sub(r"\s*[^\S ]\s*", " ", name.strip("\ufeff")) for name in names)
    tidy = (unicodedata.normalize("NFC", name).strip() for name in lines)
    return [name or f"column{place + 1}" for place, name in enumerate(tidy)]
