"""Cut a text file into cells. Arrow does the bulk; the csv module explains what Arrow refuses."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from conjura.arrays import Integers
from conjura.config.data import Reading
from conjura.data.grid import Grid, how_to_set
from conjura.data.layout import HEAD_ROWS, TAIL_ROWS, Row, filled, find_footer, find_header
from conjura.errors import DataError

_SEPARATORS = "\t;|,"  # ties go to the first, since commas also turn up inside cells
_NONE = "\x1f"
_SAMPLE_BYTES = 1 << 18


def read_delimited(data: bytes, reading: Reading) -> Grid:
    """The cells of UTF-8 text."""
    if b"\r" in data and re.search(rb"\r(?!\n)", data[:_SAMPLE_BYTES]):
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    head = _first_lines(data, HEAD_ROWS + (reading.header or 0))
    separator = "\t" if reading.separator == "tab" else reading.separator or _find_separator(head)
    if separator == " ":
        data = re.sub(rb"(?m)^ +| +(?=\r?$)", b"", data)
        head = _first_lines(data, len(head))
    records = list(_records(head, separator))
    header = find_header([row for _, row in records], reading.header)
    skipped = records[header.end - 1][0] if header.end else 0
    start = sum(len(line.encode()) for line in head[:skipped])
    end, footer_notes = _end_of_table(data, start, separator, len(header.names))

    width = len(header.names)
    is_padded = separator == " " or any(f'{separator} "' in line for line in head)
    found = None if is_padded else _by_arrow(data, start, end, separator, width)
    columns, lines = found or _by_rows(data[start:end], separator, width, skipped, reading.pad)
    notes = header.notes + footer_notes
    return Grid(header.names, columns, skipped + lines, separator=separator, notes=notes)


def _first_lines(data: bytes, most: int) -> list[str]:
    lines, size = [], 0
    for line in islice(io.BytesIO(data), most):
        lines.append(line.decode())
        size += len(line)
        if size > _SAMPLE_BYTES and len(lines) > 30:
            break
    return lines


def _records(
    lines: list[str] | io.StringIO, separator: str, *, strict: bool = False, before: int = 0
) -> Iterator[tuple[int, Row]]:
    """Each row with the number of its last line."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    done = 0
    try:
        for row in reader:
            done = reader.line_num
            yield done, row
    except csv.Error as error:
        raise DataError(
            f"the row that starts on line {before + done + 1} is broken ({error}). "
            "Look there for a quotation mark that is not closed, or a file that is cut short."
        ) from None


def _find_separator(head: list[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""
    lines = [line for line in head if line.strip()]
    lines = [line for line in lines if not line.startswith("# ")] or lines
    if not lines:
        return ","
    if declared := re.fullmatch(r'"?sep=([\t -!#-~])"?\s*', lines[0]):
        return declared[1]
    if "," not in lines[0] and all(re.fullmatch(r"-?[\d.]+(,\d+)?\s*", line) for line in lines[1:]):
        return _NONE  # one column, perhaps with decimal commas

    def agreement(separator: str) -> float:
        if not any(separator in line for line in lines):
            return 0
        try:
            widths = Counter(len(row) for _, row in _records(lines, separator))
        except DataError:
            return 0
        total, alone = widths.total(), widths.pop(1, 0)
        return max(widths.values()) / total if widths.total() >= alone and widths else 0

    if agreement(best := max(_SEPARATORS, key=agreement)):
        return best
    has_numbers = all(re.search(r"(^|\s)[-+.]?\d", line) for line in lines[1:])
    return (
        " "
        if has_numbers
        and len({len(line.split()) for line in lines}) == 1
        and " " in lines[0].strip()
        else _NONE
    )


def _end_of_table(data: bytes, start: int, separator: str, width: int) -> tuple[int, list[str]]:
    """Where the footer begins."""
    end, notes = len(data), []
    while end > start:
        cut = max(start, end - _SAMPLE_BYTES)
        lines = list(io.BytesIO(data[cut:end]))[cut > start :][-TAIL_ROWS:]
        # Lines inside a quoted cell are not rows, so nothing above an odd quote is looked at.
        odd = [at for at, line in enumerate(lines) if line.count(b'"') % 2]
        lines = lines[odd[-1] + 1 :] if odd else lines
        rows = [row for _, row in _records([line.decode() for line in lines], separator)]
        count, found = find_footer(rows, width)
        end -= sum(map(len, lines[len(lines) - count :]))
        notes = found + notes
        if count < TAIL_ROWS:
            break
    return end, notes


def _by_arrow(
    data: bytes, start: int, end: int, separator: str, width: int
) -> tuple[list[pa.ChunkedArray], Integers] | None:
    """The columns and each row's line; None if any row is out of the ordinary."""
    names = [str(place) for place in range(width)]
    has_quotes = data.find(b'"', start, end) >= 0
    if has_quotes and data.count(b'"', max(start, data.rfind(b"\n", start, end - 1)), end) % 2:
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:end]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=max(1 << 22, width << 14)),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    lines = np.arange(1, table.num_rows + 1)
    if has_quotes and data.count(b"\n", start, end - 1) >= table.num_rows:
        # An unclosed quote swallows whole rows, which Arrow takes for one long cell.
        swallowed = rf"\n(?:[^\n]*?{re.escape(separator)}){{{min(width - 1, 20)}}}"
        for cells in table.columns:
            breaks = pc.count_substring(cells, "\n").fill_null(0).to_numpy()
            if breaks.any() and pc.any(pc.match_substring_regex(cells, swallowed)).as_py():
                return None
            lines += breaks.cumsum() - breaks
    return table.columns, lines


def _by_rows(
    body: bytes, separator: str, width: int, before: int, pad: bool
) -> tuple[list[pa.ChunkedArray], Integers]:
    rows, lines, line = [], [], 1
    text = io.StringIO(body.decode(), newline="")
    for last_line, row in _records(text, separator, strict=True, before=before):
        if len(row) == width or not (row and row[0].startswith("#")):
            rows.append(row if len(row) == width else _fitted(row, width, before + line, pad))
            lines.append(line)
        line = last_line + 1
    columns = [pa.array([row[at] or None for row in rows], pa.string()) for at in range(width)]
    return [pa.chunked_array([cells]) for cells in columns], np.array(lines, np.intp)


def _fitted(row: Row, width: int, line: int, pad: bool) -> Row:
    if not filled(row[width:]) and (len(row) > width or pad or not filled(row)):
        return (row + [""] * width)[:width]
    remedy = (
        "Put quotation marks around any cell that holds the separator. If the header is on "
        f"another line or the separator is another, say so, such as {how_to_set('header', 2)}."
        if len(row) > width
        else "The file may be cut short. If rows only leave out their last, empty cells, add "
        "`pad: true` under the study's data, `--pad`, or `pad=True` in read_table."
    )
    raise DataError(f"line {line} has {len(row)} cell(s), but the header has {width}. {remedy}")
