"""Draw one of a study's figures."""

from conjura.display.renderer.draw import image
from conjura.study.bundle import members
from conjura.study.stored_chart import decode_chart


def figure(findings: str, name: str, form: str) -> bytes:
    return image(decode_chart(members(findings, f"charts/{name}")), form)
