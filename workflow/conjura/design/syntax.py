"""Split a formula into its factors and the operators between them, and check both.

Only the standard library is imported, so a config is checked before any work. formulaic is
later given the operators and stand-in names alone: it never sees, or runs, a user's code.
"""

import ast
import copy
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache

from conjura.core.errors import SettingsError, abridged
from conjura.core.expressions import (
    CLEANING_TRANSFORMS,
    FORMULA_TRANSFORMS,
    dotted_name,
    parse_expression,
)
from conjura.design.grammar import check_operators, closing, inside, split

INTERCEPT = "Intercept"

# A lag would make a row's prediction depend on the rows around it.
_TRANSFORMS = FORMULA_TRANSFORMS | CLEANING_TRANSFORMS
_RESERVED = ("Intercept", "sigma")
_TOKEN = re.compile(r"\s*(`[^`]+`|[\w.\u0300-\u036f]+|\*\*|%in%|\S)")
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
            if isinstance(node, ast.Name):
                node.id = _as_quoted(node.id, code)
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
class RightSyntax:
    """A sum of terms, as written."""

    tokens: tuple[Factor | str, ...]
    """Factors, and between them operators, brackets and the numbers 0 and 1."""

    def __post_init__(self) -> None:
        check_operators(self.tokens)

    @property
    def factors(self) -> list[Factor]:
        return [token for token in self.tokens if isinstance(token, Factor)]

    @property
    def operators(self) -> list[str]:
        return [token for token in self.tokens if isinstance(token, str)]

    @property
    def columns(self) -> list[str]:
        return columns_of(self.factors)

    @property
    def has_dot(self) -> bool:
        """Whether it uses `.`, which stands for every column that has no other part to play."""
        return "." in self.operators

    def is_covered_by(self, names: Iterable[str]) -> bool:
        """Whether it is a plain sum, each of whose terms is among `names`."""
        signs = "".join(self.operators)
        terms = {spelling(factor.name) for factor in self.factors}
        intercept = set() if "0" in signs or "-1" in signs else {INTERCEPT}
        return set(signs) <= set("+-01") and terms | intercept <= set(map(spelling, names))


@dataclass(frozen=True)
class GroupSyntax:
    """A group term in lme4's notation, `(effects | a:b)`, as written."""

    effects: str
    grouping: tuple[Factor, ...]
    correlated: bool
    """False after `||`."""

    @property
    def name(self) -> str:
        return ":".join(factor.name for factor in self.grouping)

    @property
    def factors(self) -> list[Factor]:
        return [*_right_side(self.effects).factors, *self.grouping]


@dataclass(frozen=True)
class Syntax(RightSyntax):
    """A whole formula. Its `tokens` are those of the terms that make the columns of X."""

    response: Factor
    offsets: tuple[Factor, ...]
    groups: tuple[GroupSyntax, ...]
    """One for each grouping: `(1 | a/b)` gives `(1 | a)` and `(1 | a:b)`."""

    @property
    def extras(self) -> list[Factor]:
        """The factors of the offsets and the group terms."""
        return [*self.offsets, *(factor for group in self.groups for factor in group.factors)]

    @property
    def columns(self) -> list[str]:
        return columns_of([self.response, *self.factors, *self.extras])

    def with_dot(self, columns: Iterable[str]) -> "Syntax":
        """The formula with any `.` written out."""
        if not self.has_dot:
            return self
        others = [token for name in columns for token in ("+", Factor.of_column(name))]
        if not others:
            raise SettingsError("The formula's `.` stands for no column: the table has no others.")
        parts = (["(", *others[1:], ")"] if token == "." else [token] for token in self.tokens)
        return replace(self, tokens=tuple(token for part in parts for token in part))


def check_formula(formula: str, *, extended: bool = True) -> Syntax:
    """Read a formula, or raise a SettingsError if it is malformed or not on the allow-list.

    A model that has no use for offsets and group terms refuses them with `extended=False`.
    """
    with _quoting(formula):
        syntax = _formula(formula)
        if syntax.extras and not extended:
            raise SettingsError("This model takes no offset() and no group term such as (1 | g).")
        return syntax


def check_right_side(formula: str) -> RightSyntax:
    """Read terms that have no response, such as `x + C(g)` or `~ x + C(g)`."""
    with _quoting(formula):
        return _right_side(formula.strip().removeprefix("~"))


def columns_of(factors: Iterable[Factor]) -> list[str]:
    """The columns that the factors read, each once."""
    return list(dict.fromkeys(column for factor in factors for column in factor.columns))


def formula_columns(formula: str, available: Iterable[str] = ()) -> list[str]:
    """The columns that a formula reads, the response's first; `.` reads all of `available`."""
    syntax = check_formula(formula)
    return list(dict.fromkeys([*syntax.columns, *(available if syntax.has_dot else ())]))


def weight_factor(weights: str) -> Factor:
    """Weights are a column's name, or an expression if they hold an operator or a bracket."""
    is_expression = re.search(r"[*/+(`]| - ", weights)
    return Factor.of_code(weights) if is_expression else Factor.of_column(weights)


def function_of(tree: ast.expr) -> str:
    """The name of the outermost function, or nothing if the tree is not a call."""
    return dotted_name(tree.func) if isinstance(tree, ast.Call) else ""


def spelling(name: str) -> str:
    """A term's name without what may differ between two ways of typing it."""
    return "".join(name.split()).replace("`", "").replace('"', "'")


def _as_quoted(column: str, code: str) -> str:
    """A column's name in the backticks or the `Q()` that `code` gives it."""
    if f"`{column}`" in code:
        return f"`{column}`"
    is_in_q = re.search(rf"""Q\(\s*["']{re.escape(column)}["']""", code)
    return f"Q({column!r})" if is_in_q else column


@contextmanager
def _quoting(formula: str) -> Iterator[None]:
    if not isinstance(formula, str):
        raise SettingsError(f"The formula comes first, as text, not {type(formula).__name__}.")
    try:
        yield
    except SettingsError as error:
        raise SettingsError(f"In the formula {abridged(formula)!r}: {error}") from None


@lru_cache(maxsize=256)
def _formula(formula: str) -> Syntax:
    sides = split(formula, "~")
    left = list(_tokens(sides[0]))
    if len(sides) != 3 or not left:
        raise SettingsError("Write the response, then ~, then the predictors: y ~ x + z.")
    if len(left) > 1 or not isinstance(response := left[0], Factor):
        raise SettingsError(
            "The response must be one column or expression. Put a name with spaces or signs "
            "in backticks, as `Body temp`, and arithmetic in I(), as I(y / x)."
        )
    fixed: list[str] = []
    offsets: dict[str, Factor] = {}
    groups: list[GroupSyntax] = []
    parts = ["", *split(sides[2], "+", "-")]
    for sign, term in zip(parts[::2], parts[1::2], strict=True):
        if sign != "-" and (code := inside(term, "offset")):
            offset = Factor.of_code(code)
            offsets[offset.name] = offset
        elif sign != "-" and len(halves := split(inside(term), "|", "||")) == 3:
            groups += _groups(*halves)
        else:
            fixed += [sign, term]
    tokens = tuple(_tokens(" ".join(fixed or ["1"])))
    syntax = Syntax(tokens, response, tuple(offsets.values()), tuple(groups))
    if response.name in [factor.name for factor in (*syntax.factors, *syntax.extras)]:
        raise SettingsError(f"{response.name!r} is on both sides. Take it off the right.")
    return syntax


def _groups(effects: str, bar: str, grouping: str) -> list[GroupSyntax]:
    tokens = list(_tokens(grouping))
    factors = tuple(token for token in tokens[::2] if isinstance(token, Factor))
    signs = [*tokens[1::2], "/"]
    if not effects or 2 * len(factors) != len(tokens) + 1 or set(signs) - {":", "/"}:
        raise SettingsError(
            "Write a group term as (1 | g) or (1 + x | g). Nest groups as (1 | a/b), "
            "and cross them as (1 | a) + (1 | b)."
        )
    ends = (end for end, sign in enumerate(signs, 1) if sign == "/")
    return [GroupSyntax(effects, factors[:end], correlated=bar == "|") for end in ends]


@lru_cache(maxsize=256)
def _right_side(text: str) -> RightSyntax:
    tokens = tuple(_tokens(text))
    if {"~", ".", "|"} & set(tokens):
        raise SettingsError(f"{text.strip()!r} must be terms alone, as x + z, with no ~, . or |.")
    return RightSyntax(tokens)


def _tokens(formula: str) -> Iterator[Factor | str]:
    place = 0
    while found := _TOKEN.match(formula, place):
        text, place = found[1], found.end()
        is_word = bool(re.match(r"[\w.]", text)) and not re.fullmatch(r"[0-9.]+", text)
        if text == "{":
            start, place = place, closing(formula, place - 1)
            yield Factor.of_code(formula[start : place - 1])
        elif is_word and formula.startswith("(", place):
            place = closing(formula, place)
            code = formula[found.start(1) : place]
            # Python cannot parse R's as.factor(x), which deserves the same advice as factor(x).
            yield Factor.of_code(code.removeprefix("as.") if text == "as.factor" else code)
        elif is_word or (text[0] == "`" and len(text) > 1):
            yield Factor.of_column(text.strip("`"))
        else:
            yield text
