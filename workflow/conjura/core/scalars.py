"""What a word that was typed in a config or a command can stand for."""

import re
from collections.abc import Iterable
from numbers import Real

SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_TRUTHS = SWITCHES | {"1": True, "1.0": True, "0": False, "0.0": False}


def number(text: str) -> int | float | None:
    """The number that `text` spells, if any. 026 is 26, and .inf is YAML's infinity."""
    text = re.sub(r"^([-+]?)\.(?=inf$|nan$)", r"\1", text.lower())
    try:
        return int(text, 16 if "0x" in text else 10)
    except ValueError:
        try:
            return float(text)
        except ValueError:
            return None


def as_cell(typed: object, cells: Iterable[object]) -> object:
    """The value that `typed` stands for in a column whose distinct values are `cells`.

    The column decides: 010 is the label "010" among labels and 10 among numbers, and no is the
    label "no", or else whatever the column holds for false. What matches nothing is returned.
    """
    by_text = {str(cell): cell for cell in cells}
    text = str(typed)
    if text in by_text:
        return by_text[text]
    if (truth := _TRUTHS.get(text.lower())) is not None:
        for word, cell in by_text.items():
            if _TRUTHS.get(word.lower()) is truth:
                return cell
    if (value := number(text)) is None:
        return typed
    if all(isinstance(cell, Real) for cell in by_text.values()):
        return value
    # Numbers that were made categories are spelled as Python prints them.
    return by_text.get(str(value), by_text.get(str(value).removesuffix(".0"), typed))
