"""A formula's brackets and operators, checked before formulaic multiplies them out."""

import re
from collections.abc import Sequence
from typing import Protocol

from conjura.core.errors import LimitError, SettingsError
from conjura.core.limits import DESIGN_COLUMNS

_SIGN = re.compile(r""""[^"]*"|'[^']*'|`[^`]*`|\|\||[-+~|(){}]""")
_DEPTH = {"(": 1, "{": 1, ")": -1, "}": -1}
_PRODUCTS = ("*", ":", "/", "%in%")
_MOST_TERMS = 10 * DESIGN_COLUMNS  # counted before repeats are merged
_DEEPEST = 30


class _Named(Protocol):
    @property
    def name(self) -> str: ...


def closing(text: str, opening: int) -> int:
    """The place just past the bracket that closes the one at `opening`."""
    depth = 0
    for sign in _SIGN.finditer(text, opening):
        depth += _DEPTH.get(sign[0], 0)
        if depth == 0:
            return sign.end()
    raise SettingsError("A bracket is not closed.")


def split(text: str, *separators: str) -> list[str]:
    """The parts and the separators between them, for those outside all brackets and quotes."""
    parts, start, depth = [], 0, 0
    for sign in _SIGN.finditer(text):
        depth += _DEPTH.get(sign[0], 0)
        if depth == 0 and sign[0] in separators:
            parts += [text[start : sign.start()].strip(), sign[0]]
            start = sign.end()
    return [*parts, text[start:].strip()]


def inside(text: str, function: str = "") -> str:
    """What is between the brackets if `text` is `function(...)` and no more; otherwise nothing."""
    is_whole = text.startswith(f"{function}(") and closing(text, len(function)) == len(text)
    return text[len(function) + 1 : -1] if is_whole else ""


def check_operators(tokens: Sequence[_Named | str]) -> None:
    """Raise unless the factors and operators make a sum of terms, and not too many of them."""
    reader = _Reader(tokens)
    reader.sum(0)
    if reader.left:
        raise reader.unexpected()


class _Reader:
    """Reads the right-hand side by recursive descent. Each rule bounds its number of terms."""

    def __init__(self, tokens: Sequence[_Named | str]) -> None:
        self.left = list(reversed(tokens))

    def take(self, *symbols: str) -> bool:
        """Pass over the next token if it is one of these, and say whether it was."""
        is_next = bool(self.left) and self.left[-1] in symbols
        if is_next:
            self.left.pop()
        return is_next

    def sum(self, depth: int) -> int:
        self.take("+", "-")
        terms = self.product(depth)
        while self.take("+", "-"):
            self.take("-")
            terms += self.product(depth)
        return terms

    def product(self, depth: int) -> int:
        terms = self.power(depth)
        while self.left and (sign := self.left[-1]) in _PRODUCTS:
            self.left.pop()
            other = self.power(depth)
            terms = _bounded(terms * other + (0 if sign == ":" else terms + other))
        return terms

    def power(self, depth: int) -> int:
        base = self.left[-1] if self.left else None
        terms = self.operand(depth)
        if not self.take("**", "^"):
            return terms
        if terms == 1:
            name = "x" if base is None or isinstance(base, str) else base.name
            raise SettingsError(f"Write a power inside I(), as I({name}**2).")
        exponent = self.left.pop() if self.left else ""
        if not (isinstance(exponent, str) and re.fullmatch("[1-9]", exponent)):
            raise SettingsError("The power of a sum of terms is a whole number from 1 to 9.")
        return _bounded(terms ** int(exponent))

    def operand(self, depth: int) -> int:
        if depth < _DEEPEST and self.take("("):
            terms = self.sum(depth + 1)
            if self.take(")"):
                return terms
        elif self.take("."):
            return 2
        elif self.left and (not isinstance(self.left[-1], str) or self.left[-1] in ("0", "1")):
            self.left.pop()
            return 1
        raise self.unexpected()

    def unexpected(self) -> SettingsError:
        if not self.left:
            return SettingsError("It ends too soon: a term or a closing bracket is missing.")
        token = self.left[-1]
        if token == "|":
            return SettingsError("Add a group term in brackets of its own: y ~ x + (1 + x | g).")
        return SettingsError(
            f"{token if isinstance(token, str) else token.name!r} is not expected there. Join "
            "terms with +, put arithmetic in I(), and a name with spaces or signs in backticks."
        )


def _bounded(terms: int) -> int:
    if terms > _MOST_TERMS:
        raise LimitError(
            f"The formula's interactions multiply out to over {_MOST_TERMS:,} terms; the limit is "
            f"{DESIGN_COLUMNS:,} columns. List the interactions that you need."
        )
    return terms
