"""Split a formula into its variables and the operators between them, and check both.

Only the standard library is imported, so a config is checked before any work. formulaic is
later given the operators and stand-in names alone: it never sees, or runs, a user's code.
"""

import ast
import copy
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from conjura.core.errors import LimitError, SettingsError
from conjura.core.expressions import (
    CLEANING_TRANSFORMS,
    FORMULA_TRANSFORMS,
    dotted_name,
    parse_expression,
    quote_name,
)
from conjura.core.limits import DESIGN_COLUMNS

INTERCEPT = "Intercept"

# A lag would make a row's prediction depend on the rows around it.
_TRANSFORMS = FORMULA_TRANSFORMS | CLEANING_TRANSFORMS
_RESERVED = ("Intercept", "sigma")
_TOKEN = re.compile(r"\s*(`[^`]+`|[\w.\u0300-\u036f]+|\*\*|%in%|\S)")
_BRACKET = re.compile(r""""[^"]*"|'[^']*'|`[^`]*`|[(){}]""")
_PRODUCTS = ("*", ":", "/", "%in%")
_MOST_TERMS = 10 * DESIGN_COLUMNS  # counted before repeats are merged
_DEEPEST = 30
_RATES = {"log": 1.0, "log1p": 1.0, "log2": math.log(2), "log10": math.log(10)}


@dataclass(frozen=True)
class Factor:
    """A column, or an expression of columns, that a formula uses as one variable."""

    name: str
    """As formulaic prints it."""
    tree: ast.expr
    columns: tuple[str, ...]

    @property
    def is_plain(self) -> bool:
        """Whether it is a column as it stands, or that column taken as a category."""
        match self.tree:
            case ast.Name() | ast.Call(ast.Name("C"), [ast.Name(), *_]):
                return True
        return False

    @classmethod
    def of_column(cls, column: str) -> "Factor":
        return cls(f"`{column}`" if column in _RESERVED else column, ast.Name(column), (column,))

    @classmethod
    def of_code(cls, code: str) -> "Factor":
        expression = parse_expression(code, _TRANSFORMS)
        if not expression.columns:
            raise SettingsError(f"Cannot use {code!r}: it names no column.")
        shown = copy.deepcopy(expression.tree)
        for node in ast.walk(shown):
            if isinstance(node, ast.Name) and f"`{node.id}`" in code:
                node.id = f"`{node.id}`"
            elif isinstance(node, ast.Name) and re.search(
                rf"""Q\(\s*["']{re.escape(node.id)}["']""", code
            ):
                node.id = f"Q({node.id!r})"
        return cls(ast.unparse(shown), expression.tree, expression.columns)


@dataclass(frozen=True)
class Logarithm:
    """A response u = log(y + shift) / rate."""

    rate: float
    shift: float

    @classmethod
    def of(cls, response: Factor) -> "Logarithm | None":
        name = function_of(response.tree).removeprefix("np.")
        if name not in _RATES:
            return None
        match response.tree:
            case ast.Call(args=[ast.Name()]):
                return cls(_RATES[name], float(name == "log1p"))
            case ast.Call(
                args=[
                    ast.BinOp(ast.Name(), ast.Add(), ast.Constant(int(shift) | float(shift)))
                    | ast.BinOp(ast.Constant(int(shift) | float(shift)), ast.Add(), ast.Name())
                ]
            ):
                return cls(_RATES[name], shift + float(name == "log1p"))
        return None


@dataclass(frozen=True)
class Syntax:
    response: Factor
    right: tuple[Factor | str, ...]
    """Variables, and between them operators, brackets and the numbers 0 and 1."""

    @property
    def columns(self) -> list[str]:
        atoms = [self.response, *(token for token in self.right if isinstance(token, Factor))]
        return list(dict.fromkeys(column for atom in atoms for column in atom.columns))

    @property
    def has_dot(self) -> bool:
        """Whether it uses `.`, which stands for every column that the response does not use."""
        return "." in self.right

    def is_covered_by(self, names: Iterable[str]) -> bool:
        """Whether the formula is a plain sum, each of whose terms is among `names`."""
        signs = "".join(token for token in self.right if isinstance(token, str))
        terms = {spelling(token.name) for token in self.right if isinstance(token, Factor)}
        intercept = set() if "0" in signs or "-1" in signs else {"Intercept"}
        return set(signs) <= set("+-01") and terms | intercept <= set(map(spelling, names))

    def with_dot(self, columns: Iterable[str]) -> "Syntax":
        """The formula with `.` written out."""
        others = [token for name in columns for token in ("+", Factor.of_column(name))]
        if not others:
            raise SettingsError("The formula's `.` stands for no column: the table has no others.")
        right = [
            part
            for token in self.right
            for part in (["(", *others[1:], ")"] if token == "." else [token])
        ]
        _Grammar(right).check()
        return Syntax(self.response, tuple(right))


@lru_cache(maxsize=256)
def _read(formula: str) -> Syntax:
    tokens = list(_tokens(formula))
    if tokens.count("~") != 1 or tokens[0] == "~":
        raise SettingsError("Write the response, then ~, then the predictors: y ~ x + z.")
    if not isinstance(tokens[0], Factor) or tokens[1] != "~":
        raise SettingsError(
            "The response must be one column or expression. Put a name with spaces or signs "
            "in backticks, as `Body temp`, and arithmetic in I(), as I(y / x)."
        )
    if any(isinstance(token, Factor) and token.name == tokens[0].name for token in tokens[2:]):
        raise SettingsError(f"{tokens[0].name!r} is on both sides. Take it off the right.")
    _Grammar(tokens[2:]).check()
    return Syntax(tokens[0], tuple(tokens[2:]))


def check_formula(formula: str) -> Syntax:
    """Read a formula, or raise a SettingsError if it is malformed or not on the allow-list."""
    if not isinstance(formula, str):
        raise SettingsError(f"The formula comes first, as text, not {type(formula).__name__}.")
    try:
        return _read(formula)
    except SettingsError as error:
        shown = formula if len(formula) <= 200 else f"{formula[:200]}…"
        raise SettingsError(f"In the formula {shown!r}: {error}") from None


def formula_columns(formula: str, available: Iterable[str] = ()) -> list[str]:
    """The columns that a formula reads, the response's first; `.` reads all of `available`."""
    syntax = check_formula(formula)
    return list(dict.fromkeys([*syntax.columns, *(available if syntax.has_dot else ())]))


def weight_atom(weights: str) -> Factor:
    """Weights are a column's name, or an expression if they hold an operator or a bracket."""
    is_expression = re.search(r"[*/+(`]| - ", weights)
    return Factor.of_code(weights) if is_expression else Factor.of_column(weights)


def function_of(tree: ast.expr) -> str:
    """The name of the outermost function, or nothing if the tree is not a call."""
    return dotted_name(tree.func) if isinstance(tree, ast.Call) else ""


def spelling(name: str) -> str:
    """A term's name without what may differ between two ways of typing it."""
    return "".join(name.split()).replace("`", "").replace('"', "'")


def source_of(tree: ast.expr, columns: Iterable[str]) -> str:
    """Text that reads back as `tree`."""
    tree, names = copy.deepcopy(tree), set(columns)
    functions = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in names and node not in functions:
            node.id = node.id if quote_name(node.id) == node.id else f"Q({node.id!r})"
    return ast.unparse(tree)


def _tokens(formula: str) -> Iterator[Factor | str]:
    place = 0
    while found := _TOKEN.match(formula, place):
        text, place = found[1], found.end()
        is_word = bool(re.match(r"[\w.]", text)) and not re.fullmatch(r"[0-9.]+", text)
        if text == "{":
            start, place = place, _closing(formula, place - 1)
            yield Factor.of_code(formula[start : place - 1])
        elif is_word and formula.startswith("(", place):
            place = _closing(formula, place)
            yield Factor.of_code(formula[found.start(1) : place])
        elif is_word or (text[0] == "`" and len(text) > 1):
            yield Factor.of_column(text.strip("`"))
        else:
            yield text


def _closing(formula: str, opening: int) -> int:
    depth = 0
    for bracket in _BRACKET.finditer(formula, opening):
        depth += (bracket[0] in "({") - (bracket[0] in ")}")
        if depth == 0:
            return bracket.end()
    raise SettingsError("A bracket is not closed.")


class _Grammar:
    """Reads the right-hand side by recursive descent. Each rule bounds its number of terms."""

    def __init__(self, tokens: list[Factor | str]) -> None:
        self.left = tokens[::-1]

    def check(self) -> None:
        self.sum(0)
        if self.left:
            raise self.unexpected()

    def take(self, *symbols: str) -> bool:
        return bool(self.left and self.left[-1] in symbols and self.left.pop())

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
            name = base.name if isinstance(base, Factor) else "x"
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
        elif self.left and (isinstance(self.left[-1], Factor) or self.left[-1] in ("0", "1")):
            self.left.pop()
            return 1
        raise self.unexpected()

    def unexpected(self) -> SettingsError:
        if not self.left:
            return SettingsError("It ends too soon: a term or a closing bracket is missing.")
        token = self.left[-1]
        if token == "|":
            return SettingsError("There are no random effects. Use the group as a term: C(group).")
        return SettingsError(
            f"{token.name if isinstance(token, Factor) else token!r} is not expected there. Join "
            "terms with +, put arithmetic in I(), and a name with spaces or signs in backticks."
        )


def _bounded(terms: int) -> int:
    if terms > _MOST_TERMS:
        raise LimitError(
            f"The formula's interactions multiply out to over {_MOST_TERMS:,} terms; the limit is "
            f"{DESIGN_COLUMNS:,} columns. List the interactions that you need."
        )
    return terms
