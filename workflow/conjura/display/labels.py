"""A column's label in a sentence."""

import re
from collections.abc import Mapping

_WITH_UNIT = re.compile(r"(.*\S)\s+\(([^()]+)\)")


def split_label(label: str) -> tuple[str, str]:
    """A label's words, and the unit in brackets at its end. `log(x)` has no unit."""
    parts = _WITH_UNIT.fullmatch(label)
    return (parts[1], parts[2]) if parts else (label, "")


def name_and_unit(column: str, labels: Mapping[str, str]) -> tuple[str, str]:
    """The label `Minimum temperature (°C)` as `minimum temperature` and `°C`.

    A column without a label keeps its own name, and has no unit.
    """
    if column not in labels:
        return column, ""
    name, unit = split_label(labels[column])
    first = name.partition(" ")[0]
    return name[:1].lower() + name[1:] if first[1:].islower() else name, unit


def sentence(text: str) -> str:
    """With a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]


def with_unit(digits: str, unit: str) -> str:
    """`10.6 °C`, `8.5%`."""
    return digits + unit if unit in ("", "%") else f"{digits} {unit}"
