"""Draw one of a study's figures."""

from conjura.core.bundle import members
from conjura.display.draw import image
from conjura.display.stored_chart import decode_chart


def figure(findings: str, name: str, form: str) -> bytes:
    return image(decode_chart(members(findings, f"charts/{name}")), form)
