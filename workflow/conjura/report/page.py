"""Render the report as one HTML file that needs no other."""

import base64
import shlex
import struct

from jinja2 import Environment, PackageLoader, StrictUndefined

from conjura.core.errors import listing
from conjura.display.digits import count
from conjura.report.explainer import Explainer
from conjura.report.graph import lay_out
from conjura.report.parts import Report
from conjura.report.published import words_and_address
from conjura.study.outline import Preview

_PRINTED_WIDTH = 105  # characters
_LONGEST_WORD = 32  # a longer one is broken; see `long` in the style sheet


def render(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "base64": lambda content: base64.b64encode(content).decode(),
        "pixels": lambda png: struct.unpack(">II", png[16:24]),
        "shell": shlex.quote,
        "listing": listing,
        "counted": count,
        "cited": words_and_address,
        "printed_blocks": printed_blocks,
    }
    environment.tests["long"] = lambda cell: len(cell) > _LONGEST_WORD
    environment.globals |= {"terms": Explainer(), "studies": report.studies}
    page = environment.get_template("page.html")
    return page.render(report=report, graph=lay_out(report.rule_edges))


def printed_blocks(preview: Preview) -> list[list[int]]:
    """A table's columns, in blocks that fit across a page with no word broken.

    Each block starts with the first column, which names the rows.
    """
    columns = zip(preview.header, *preview.rows, strict=True)
    longest = (max(map(len, " ".join(cells).split()), default=0) for cells in columns)
    widths = [min(length, _LONGEST_WORD) + 2 for length in longest]
    blocks = [[0]] if widths else []
    for column in range(1, len(widths)):
        if sum(widths[place] for place in (*blocks[-1], column)) > _PRINTED_WIDTH:
            blocks.append([0])
        blocks[-1].append(column)
    return blocks
