"""Draw one of a study's figures."""

from conjura.core.bundle import members
from conjura.display.draw import image
from conjura.display.stored_chart import decode_chart


def figure(bundle: str, name: str, form: str) -> bytes:
    return image(decode_chart(members(bundle, f"charts/{name}")), form)
