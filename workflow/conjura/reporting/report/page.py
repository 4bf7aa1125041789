"""Render the report as one HTML file that needs no other."""

import base64
import shlex
import struct

from jinja2 import Environment, PackageLoader, StrictUndefined

from conjura.errors import listing
from conjura.reporting.digits import count
from conjura.reporting.report.graph import lay_out
from conjura.reporting.report.parts import Report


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
    page = environment.get_template("page.html")
    return page.render(report=report, graph=lay_out(report.rule_edges))
