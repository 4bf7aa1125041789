"""Cut a text file into cells. Arrow does the bulk; the csv module explains what Arrow refuses."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from conjura.core.arrays import Integers
from conjura.core.errors import DataError
from conjura.core.limits import require_memory
from conjura.core.spreadsheets import unguard
from conjura.data.cells.numbers import marks_in, shows_decimals
from conjura.data.files.contents import Bytes, arrow_buffer
from conjura.data.files.layout import (
    HEAD_ROWS,
    TAIL_ROWS,
    Row,
    find_footer,
    find_header,
    is_comment,
    tidy_names,
)
from conjura.data.grid import Grid, empty_rows, how_to_set, is_text, matches
from conjura.data.settings import Reading

_SEPARATORS = "\t;|,"  # ties go to the first, since commas also turn up inside cells
_NONE = "\x1f"
_SAMPLE_BYTES = 1 << 18
_LARGE_BYTES = 1 << 23
_LONG_HEAD_ROWS = 20  # enough, where they take more than the sample's bytes
_NOT_A_TABLE = re.compile(rb'(?i)\s*(<!doctype|<html|<\?xml|%pdf|\[\s*[{\[]|\{\s*")')
_QUOTED = re.compile(rb'(?s)(?<!\\)"(?:[^"\\]|\\.)*+"')
_ESCAPE = re.compile(rb'\\([\\"])')
_STAMPS = re.compile(r"(?:(?:\d{4}-\d\d-\d\d(?:[T ][\d:.]+)?|NA|)\n)++")
_INTEGERS = re.compile(r"(?:(?:-?[1-9]\d{0,17}|0|NA|)\n)++")


def read_delimited(data: Bytes, reading: Reading, *, as_text: bool) -> Grid:
    """The cells of UTF-8 text; unless `as_text`, plain numbers are converted on the way."""
    data = data[3:] if data[:3] == codecs.BOM_UTF8 else data
    if _NOT_A_TABLE.match(data[:200]):
        raise DataError("it is a web page, PDF, XML or JSON. Save the table as CSV or xlsx.")
    if re.search(rb"\r[^\n]", data[:_SAMPLE_BYTES]):
        data = data[:].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    head = _first_lines(data, reading.header or 0)
    separator = reading.separator or _find_separator(head)
    if separator == " ":
        data = re.sub(rb"(?m)^ +| +(?=\r?$)", b"", data)
    if data.find(b"\\") >= 0 and _escapes_quotes(data, separator):
        data = _QUOTED.sub(lambda cell: _ESCAPE.sub(_unescaped, cell[0]), data)
    head = _first_lines(data, reading.header or 0)
    records = list(_records(head, separator))
    header = find_header([row for _, row in records], reading)
    skipped = records[header.end - 1][0] if header.end else 0
    names = header.names
    if _has_row_labels(head[skipped - 1 :], [row for _, row in records[header.end :]], len(names)):
        names = ["row", *names]
    width = len(names)
    start = sum(len(line.encode()) for line in head[:skipped])
    end, footer_notes = _end_of_table(data, start, separator, width, reading)

    body = arrow_buffer(memoryview(data)[start:end])
    found, decimal = None, None
    if separator != " " and not any(f'{separator} "' in line for line in head):
        has_quotes = data.find(b'"', start, end) >= 0
        sample = [row for _, row in records[header.end :] if len(row) == width]
        is_large = len(body) > _LARGE_BYTES
        decimal, numbers = _number_columns(
            sample, tidy_names(names), reading, separator, is_large=is_large
        )
        if numbers and not as_text:
            found = _by_arrow(body, separator, width, has_quotes, decimal, numbers)
        found = found or _by_arrow(body, separator, width, has_quotes, None, {})
    columns, lines = found or _by_rows(body, separator, width, skipped, reading)
    if data.find(b"'") >= 0:
        names = unguard(pa.array(names, pa.string())).to_pylist()
        columns = [unguard(cells) if is_text(cells) else cells for cells in columns]
    notes = header.notes + footer_notes
    return Grid(names, columns, skipped + lines, "line", separator, decimal, notes=notes)


def _escapes_quotes(data: Bytes, separator: str) -> bool:
    r"""Whether the file has \" and does not make sense unless that is an escaped quote."""
    end = rb"[%b\r\n]|\Z" % re.escape(separator.encode())
    cell = rb'(?:"(?:[^"]|"")*+"|(?!")[^%b\r\n]*+)(?:%b)' % (re.escape(separator.encode()), end)
    return data.find(b'\\"') >= 0 and not re.fullmatch(rb"(?:%b)*+" % cell, data)


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return b'""' if escape[1] == b'"' else escape[1]


def _first_lines(data: Bytes, at_least: int) -> list[str]:
    """Enough lines to find the header in, however many comments come first."""
    lines: list[str] = []
    start = 0
    while start < len(data):
        rows = _LONG_HEAD_ROWS if start > _SAMPLE_BYTES else HEAD_ROWS
        if len(lines) >= at_least + rows:
            break
        end = data.find(b"\n", start) + 1 or len(data)
        if end - start > _LARGE_BYTES:
            raise DataError(f"line {len(lines) + 1} is over 8 MB long. Is it a table?")
        lines.append(data[start:end].decode())
        if lines[-1].startswith("#") and start < _SAMPLE_BYTES:
            at_least += 1
        start = end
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
            "Look there for a quotation mark that is not closed or not doubled, or a file that "
            "is cut short."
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
    return " " if _is_aligned(lines) else _NONE


def _is_aligned(lines: list[str]) -> bool:
    """Whether spaces part the cells. R quotes its header, and gives its row labels no name."""
    names, widths = len(lines[0].split()), {len(line.split()) for line in lines[1:]}
    fits = widths == {names} or (widths == {names + 1} and '" "' in lines[0])
    return names > 1 and fits and all(re.search(r"(^|\s)[-+.]?\d", line) for line in lines[1:])


def _has_row_labels(lines: list[str], rows: list[Row], width: int) -> bool:
    """R's write.table starts each row with a quoted label, for which the header has no name."""
    is_quoted = all(line.startswith('"') for line in lines[:3])
    is_longer = all(len(row) == width + 1 for row in rows) and any(row[-1] for row in rows)
    return is_quoted and is_longer and len({row[0] for row in rows}) == len(rows)


def _end_of_table(
    data: Bytes, start: int, separator: str, width: int, reading: Reading
) -> tuple[int, list[str]]:
    """Where the footer begins."""
    end = len(data)
    notes: list[str] = []
    while end > start:
        cut = max(start, end - _SAMPLE_BYTES)
        lines = list(io.BytesIO(data[cut:end]))
        whole = lines[1:] if cut > start else lines
        lines = whole[-TAIL_ROWS:]
        # Lines inside a quoted cell are not rows, so nothing above an odd quote is looked at.
        odd = [at for at, line in enumerate(lines) if line.count(b'"') % 2]
        lines = lines[odd[-1] + 1 :] if odd else lines
        texts = [line.decode().replace("\r", " ") for line in lines]
        rows = [row for _, row in _records(texts, separator)]
        if len(rows) != len(lines):
            break
        count, found = find_footer(rows, width, reading)
        end -= sum(map(len, lines[len(lines) - count :]))
        notes = found + notes
        if count < TAIL_ROWS:
            break
    return end, notes


def _number_columns(
    sample: list[Row], names: list[str], reading: Reading, separator: str, *, is_large: bool
) -> tuple[str | None, dict[int, pa.DataType]]:
    """The decimal mark of the first rows, and the types of the columns of plain numbers or dates.

    Converting those while the text is cut saves a copy of most of a large file.
    """
    marks = marks_in(pa.array(list(islice(chain.from_iterable(sample), 1_000)), pa.string()))
    if not marks and is_large and separator == ",":
        marks = frozenset(".")
    mark = next(iter(marks)) if len(marks) == 1 and reading.decimal in (None, *marks) else None
    floats = re.compile(rf"(?:(?:-?\d*+[{mark}]?\d*+(?:[eE][-+]?\d+)?|NA)\n)++")
    if reading.date_format:
        return mark, {}
    types = {}
    for place, cells in enumerate(zip(*sample[:30], strict=True)):
        text = "\n".join([*cells, ""])
        if names[place] in reading.text:
            continue
        is_fixed = is_large and mark and all(mark in cell and cell[0] != "0" for cell in cells)
        if mark and floats.fullmatch(text) and (is_fixed or shows_decimals(text, mark)):
            types[place] = pa.float64()
        elif _STAMPS.fullmatch(text) and "-" in text:
            types[place] = pa.timestamp("us")
        elif is_large and _INTEGERS.fullmatch(text):
            # Codes of one width may have leading zeros further down, which must not be lost.
            widths = {len(cell) for cell in cells if cell}
            if len(widths) > 1 or widths in ({1}, {2}):
                types[place] = pa.int64()
    return mark, types


def _by_arrow(
    body: pa.Buffer,
    separator: str,
    width: int,
    has_quotes: bool,
    decimal: str | None,
    numbers: dict[int, pa.DataType],
) -> tuple[list[pa.ChunkedArray], Integers] | None:
    """The columns and each row's line; None if any row is out of the ordinary."""
    names = [str(place) for place in range(width)]
    types = {name: numbers.get(place, pa.large_string()) for place, name in enumerate(names)}
    # Large blocks cost less each, but every core needs several.
    block = max(1 << 20, width << 13, min(_LARGE_BYTES, len(body) // (8 * pa.cpu_count())))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, block_size=block),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char=has_quotes and '"',
                newlines_in_values=has_quotes and not numbers,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                decimal_point=decimal or ".",
                null_values=["", "NA"],  # in numbers only
            ),
        )
    except pa.ArrowInvalid:
        return None
    if numbers and empty_rows(table.columns) is not None:
        return None  # a row of NA is not an empty row, and only its text can tell
    lines = np.arange(1, table.num_rows + 1)
    if not has_quotes:
        return table.columns, lines
    last_line = bytes(body[max(0, len(body) - _SAMPLE_BYTES) :]).rstrip().rpartition(b"\n")[2]
    if last_line.count(b'"') % 2:
        return None
    if _line_ends(body) < table.num_rows:
        return table.columns, lines
    if numbers:
        return None
    # An unclosed quote swallows whole rows, which Arrow takes for one long cell.
    swallowed = rf"\n(?:[^\n]*?{re.escape(separator)}){{{min(width - 1, 20)}}}"
    for cells in table.columns:
        breaks = pc.count_substring(cells, "\n").to_numpy()
        if breaks.any() and matches(cells, swallowed).any():
            return None
        lines += breaks.cumsum() - breaks
    return table.columns, lines


def _line_ends(body: pa.Buffer) -> int:
    signs = np.frombuffer(body, np.uint8)[:-1]
    blocks = (signs[at : at + _SAMPLE_BYTES] for at in range(0, len(signs), _SAMPLE_BYTES))
    return sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)


def _by_rows(
    body: pa.Buffer, separator: str, width: int, before: int, reading: Reading
) -> tuple[list[pa.ChunkedArray], Integers]:
    text = str(body, "utf-8")
    require_memory(2 * len(body), "A file with uneven rows", "Give every row the same cells.")
    rows, lines, line = [], [], 1
    records = _records(io.StringIO(text, newline=""), separator, strict=True, before=before)
    for last_line, row in records:
        is_left_out = before + line in reading.skip or (is_comment(row) and not reading.all_rows)
        if len(row) == width or not is_left_out:
            rows.append(_fitted(row, width, before + line, reading.pad))
            lines.append(line)
        line = last_line + 1
    columns = [pa.array([row[at] for row in rows], pa.string()) for at in range(width)]
    return [pa.chunked_array([cells]) for cells in columns], np.array(lines, np.intp)


def _fitted(row: Row, width: int, line: int, pad: bool) -> Row:
    """The row with as many cells as the header, if that loses none and invents none unasked."""
    if len(row) == width:
        return row
    is_blank, has_surplus = not "".join(row).strip(), "".join(row[width:]).strip()
    if not has_surplus and (len(row) > width or pad or is_blank):
        return (row + [""] * width)[:width]
    remedy = (
        "Put quotation marks around any cell that holds the separator. If the header is on "
        f"another line or the separator is another, say so, such as {how_to_set('header', 2)}."
        if len(row) > width
        else "The file may be cut short. If rows only leave out their last, empty cells, add "
        "`pad: true` under the study's data, `--pad`, or `pad=True` in read_table."
    )
    raise DataError(f"line {line} has {len(row)} cell(s), but the header has {width}. {remedy}")
