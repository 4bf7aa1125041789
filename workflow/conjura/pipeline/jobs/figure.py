"""Draw one of a study's figures."""

from conjura.reporting.bundle import members
from conjura.reporting.draw import image
from conjura.reporting.stored_chart import decode_chart


def figure(bundle: str, name: str, form: str) -> bytes:
    return image(decode_chart(members(bundle, f"charts/{name}")), form)
