"""Render the report as one HTML file that needs no other."""

import base64
import shlex
import struct

from jinja2 import Environment, PackageLoader, StrictUndefined

from conjura.core.errors import listing
from conjura.display.digits import count
from conjura.display.outline import Preview
from conjura.report.graph import lay_out
from conjura.report.parts import Report

_PRINTED_WIDTH = 105  # characters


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
    }
    environment.tests["wide"] = _is_wide
    page = environment.get_template("page.html")
    return page.render(report=report, graph=lay_out(report.rule_edges))


def _is_wide(preview: Preview) -> bool:
    """Whether a table fits across a printed page only if its words are broken."""
    columns = zip(preview.header, *preview.rows, strict=True)
    longest = (max(map(len, " ".join(cells).split()), default=0) for cells in columns)
    return sum(length + 2 for length in longest) > _PRINTED_WIDTH
