"""Tables for a reader, rounded and ruled: on a terminal, and as Markdown, LaTeX and HTML."""

import itertools
import math
import re
import textwrap
from html import escape
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_float_dtype, is_numeric_dtype

from conjura.display.digits import number
from conjura.display.tables import csv_text, exact_text, flat

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_LATEX = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break, [ and * would be read as its options
    "*": "{*}",
    "∞": r"$\infty$",
    "σ": r"$\sigma$",
    "β": r"$\beta$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "−": "$-$",
    "²": r"\textsuperscript{2}",
    "\n": " ",
}
_MINUS = re.compile(r"(?<![^ (])-(?=[\d∞])")
_RULE = "1px solid"

LAYOUT = "conjura.layout"
"""Key in `DataFrame.attrs`: the `Arrangement` of a table whose cells are already worded."""


class Arrangement(TypedDict):
    stub: int
    """How many leading columns label the rows. Of two, the first is not repeated."""
    foot: list[str]
    """The labels of the last rows, which a rule sets apart."""
    is_stacked: bool
    """Whether the bracketed part of a cell goes on a line of its own, to save width."""
    note: str


class _Sheet(NamedTuple):
    """A table as a page shows it."""

    header: list[str]
    body: list[list[str]]
    foot: list[list[str]]
    right: list[bool]
    note: str


def cells(frame: pd.DataFrame) -> tuple[list[str], list[list[str]], list[bool]]:
    """The header, the rows of rounded and unescaped cells, and which columns align right."""
    frame = flat(frame)
    columns = [_rounded(column) for _, column in frame.items()]
    right = [is_numeric_dtype(kind) and not is_bool_dtype(kind) for kind in frame.dtypes]
    if layout := frame.attrs.get(LAYOUT):
        right = [place >= layout["stub"] for place in range(len(columns))]
        if layout["stub"] > 1:
            pairs = itertools.pairwise([None, *columns[0]])
            columns[0] = ["" if label == above else str(label) for above, label in pairs]
    rows = [list(row) for row in zip(*columns, strict=True)]
    return [str(name) for name in frame.columns], rows, right


def aligned_text(frame: pd.DataFrame) -> str:
    """Columns padded with spaces, for a terminal. Control characters in cells are not passed on."""
    header, body, foot, right, note = _sheet(frame)
    lines = [[_CONTROL.sub(" ", cell) for cell in row] for row in (header, *body, *foot)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    layout = "  ".join(
        f"{{:{'>' if is_number else '<'}{width or 1}}}"
        for is_number, width in zip(right, widths, strict=True)
    )
    text = [layout.format(*line).rstrip() for line in lines]
    widest = max(map(len, text), default=0)
    if foot:
        text.insert(-len(foot), "-" * widest)
    text += textwrap.wrap(_CONTROL.sub(" ", note), max(widest, 80))
    return "".join(f"{line}\n" for line in text)


def markdown_text(frame: pd.DataFrame) -> str:
    """A pipe table."""

    def plain(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|$&~]", r"\\\g<0>", " ".join(text.splitlines()))

    header, body, foot, right, note = _sheet(frame)
    lines = [list(map(plain, row)) for row in (header, *body, *foot)]
    lines.insert(1, ["---:" if is_number else "---" for is_number in right])
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"{table}\n{plain(note)}\n" if note else table


def latex_text(frame: pd.DataFrame) -> str:
    """A `tabular` with the rules of the booktabs package."""

    def lines(*rows: list[str]) -> list[str]:
        return [" & ".join(map(latex_escaped, row)) + r" \\" for row in rows]

    header, body, foot, right, note = _sheet(frame, minus="−")
    layout = "".join("r" if is_number else "l" for is_number in right)
    text = [rf"\begin{{tabular}}{{{layout}}}", r"\toprule", *lines(header), r"\midrule"]
    text += lines(*body)
    if foot:
        text += [r"\midrule", *lines(*foot)]
    text += [r"\bottomrule", r"\end{tabular}"]
    if note:
        text.append(rf"\par\smallskip{{\footnotesize {latex_escaped(note)}\par}}")
    return "\n".join([*text, ""])


def latex_escaped(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))


def html_text(frame: pd.DataFrame) -> str:
    """A table ruled as in a journal. A word processor keeps only styles that are on the cells.

    It is all ASCII, so it needs no declaration of its encoding.
    """
    header, body, foot, right, note = _sheet(frame, minus="−")
    rows = [header, *body, *foot]
    ruled = {0, len(body), len(rows) - 1}

    def line(place: int) -> str:
        tag, rules = ("td", "") if place else ("th", f"border-top:{_RULE};")
        if place in ruled:
            rules += f"border-bottom:{_RULE};"
        each = (
            f'<{tag} style="{rules}padding:2px 8px;text-align:'
            f'{"right" if is_number else "left"}">{escape(cell)}</{tag}>'
            for cell, is_number in zip(rows[place], right, strict=True)
        )
        return f"<tr>{''.join(each)}</tr>"

    text = ['<table style="border-collapse:collapse">', f"<thead>{line(0)}</thead>", "<tbody>"]
    text += [*map(line, range(1, len(rows))), "</tbody>", "</table>"]
    if note:
        text.append(f'<p style="font-size:85%">{escape(note)}</p>')
    return "\n".join([*text, ""]).encode("ascii", "xmlcharrefreplace").decode()


WRITERS = {"csv": csv_text, "md": markdown_text, "tex": latex_text, "html": html_text}
"""The formats that are text, by extension."""


def with_minus(text: str) -> str:
    """With a true minus sign in place of the hyphen before each negative number."""
    return _MINUS.sub("−", text)


def _sheet(frame: pd.DataFrame, minus: str = "-") -> _Sheet:
    header, rows, right = cells(frame)
    layout: Arrangement | None = frame.attrs.get(LAYOUT)
    if layout is None:
        return _Sheet(header, rows, [], right, "")
    stub = layout["stub"]
    rows = [[*row[:stub], *(_MINUS.sub(minus, cell) for cell in row[stub:])] for row in rows]
    foot = len(list(itertools.takewhile(lambda row: row[0] in layout["foot"], reversed(rows))))
    body = rows[: len(rows) - foot]
    if layout["is_stacked"]:
        body = [line for row in body for line in _stacked(row[:stub], row[stub:])]
    return _Sheet(header, body, rows[len(rows) - foot :], right, layout["note"])


def _stacked(labels: list[str], values: list[str]) -> list[list[str]]:
    parts = [cell.partition(" (") for cell in values]
    above = [*labels, *(first for first, _, _ in parts)]
    below = [*[""] * len(labels), *(rest and f"({rest}" for _, _, rest in parts)]
    return [above, below] if any(below) else [above]


def _rounded(column: "pd.Series[Any]") -> list[str]:
    if is_float_dtype(column):
        values = column.to_numpy(float, na_value=np.nan)
        present = values[~np.isnan(values)]
        # Years and counts arrive as floats when some are blank, and a grid has few decimals.
        for decimals in range(3 if len(present) > 2 else 1):
            fits = (np.abs(present) < (1e4 if decimals else 1e12)).all()
            if fits and np.allclose(present, present.round(decimals), rtol=1e-14, atol=0):
                return ["" if math.isnan(x) else f"{x:z.{decimals}f}" for x in values]
        return [number(value) for value in values]
    exact = exact_text(column).to_pylist()
    return [
        number(cell) if isinstance(cell, float) else text or ""
        for cell, text in zip(column.tolist(), exact, strict=True)
    ]
