"""The allow-list that formulas, filters and derived columns are held to.

Checking someone else's project must not run their code, nor let a short expression take all the
memory. Only the standard library is imported here, so that settings can be checked before a run.
"""

from __future__ import annotations

import ast
import keyword
import math
import operator
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from conjura.core.errors import SettingsError, abridged, suggest

MATHS = dict.fromkeys(
    [
        *("log", "log2", "log10", "log1p", "exp", "exp2", "expm1", "sqrt", "cbrt", "square"),
        *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "arcsinh"),
        *("abs", "sign", "floor", "ceil", "reciprocal"),
    ],
    (1,),
) | {"minimum": (2,), "maximum": (2,), "power": (2,), "round": (1, 2), "clip": (3,), "where": (3,)}
"""numpy's functions, written `log` or `np.log`, and how many arguments each takes."""

CONTRASTS = frozenset(
    ["Treatment", "Sum", "Helmert", "Diff", "Poly"]
    + [f"contr.{name}" for name in ("treatment", "SAS", "sum", "helmert", "diff", "poly")]
)
FORMULA_TRANSFORMS = CONTRASTS | {
    *("I", "C", "center", "scale", "standardize", "poly", "bs", "cr", "cs", "cc")
}
"""The transforms of formulaic that a formula may call."""

DATE_PARTS = ("year", "quarter", "month", "day", "weekday", "hour")
CLEANING_TRANSFORMS = frozenset(["I", "blank", *DATE_PARTS])
"""What a filter or a derived column may call, beside `MATHS`."""

ARITHMETIC: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
CONSTANTS = {"np.pi": math.pi, "np.e": math.e, "np.inf": math.inf, "np.nan": math.nan}

# Functions of R, each with an allowed one that marks where the advice applies.
_FROM_R = {
    "factor": ("C", "Write C(x) to take x as a category."),
    "relevel": ("C", "Write C(g, Treatment('b')) to make 'b' the baseline."),
    "ns": ("cr", "Write cr(x, df=4) for a natural spline."),
    "ifelse": ("where", "Write where(x > 0, 1, 0)."),
    "offset": ("C", "An offset is added to a regression as a term of its own: y ~ x + offset(z)."),
}

_LONGEST = 10_000
_DEEPEST = 200
_LARGEST_SIZE = 500
# Arguments that set how many columns a transform makes, by position and by name.
_SIZES = {"poly": (1,), "bs": (1, 3), "cr": (1,), "cs": (1,), "cc": (1,)}
_SIZE_NAMES = ("degree", "df")

# formulaic pairs quotation marks even inside backticks. Doing the same here means that the two
# can never disagree on which part of the text is code.
_QUOTED = r"""(?:"[^"]*"|'[^']*')"""
_BACKTICKS = re.compile(rf"{_QUOTED}|`((?:{_QUOTED}|[^`])*+)`")


@dataclass(frozen=True)
class Expression:
    """A checked expression. Each `ast.Name` in `tree`, other than a function, is a column."""

    tree: ast.expr
    columns: tuple[str, ...]


def check_expression(text: str, transforms: Collection[str] = CLEANING_TRANSFORMS) -> list[str]:
    """The columns that `text` uses, in order; a SettingsError if it is not on the allow-list."""
    return list(parse_expression(text, frozenset(transforms)).columns)


@lru_cache(maxsize=512)
def parse_expression(text: str, transforms: frozenset[str] = CLEANING_TRANSFORMS) -> Expression:
    """Check `text`, in which odd column names are written in backticks or as `Q("name")`."""
    try:
        checker = _Checker(text.strip(), transforms)
        tree = checker.parse()
        checker.kind_of(tree)
    except _RefusalError as refusal:
        raise SettingsError(f"Cannot use {abridged(text)!r}: {refusal}") from None
    return Expression(tree, tuple(checker.columns))


def quote_name(name: str) -> str:
    """A column's name as it is written in a formula, a filter or a derived column."""
    if name.isascii() and name.isidentifier() and not keyword.iskeyword(name):
        return name
    return f"Q({name!r})" if re.search(r"""[`'"\\]""", name) else f"`{name}`"


def dotted_name(node: ast.expr) -> str:
    """`log` or `np.log`; empty for anything else."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name(owner), name):
            return f"{owner}.{name}"
    return ""


class _RefusalError(Exception):
    pass


# A float is a constant whose value is known, "scalar" one that numpy will compute, and "setting"
# is text, a list or a contrast: these may be compared or passed on, but take no part in arithmetic.
_Kind = float | Literal["column", "scalar", "setting"]


class _Checker(ast.NodeTransformer):
    def __init__(self, text: str, transforms: frozenset[str]) -> None:
        self.transforms = transforms
        self.columns: dict[str, None] = {}
        if len(text) > _LONGEST:
            raise _RefusalError(f"it is longer than {_LONGEST:,} characters.")
        if "`" in text and "\\" in text:
            raise _RefusalError('backslashes cannot be mixed with backticks. Write Q("name").')
        self.code = _BACKTICKS.sub(lambda m: m[0] if m[1] is None else f" Q({m[1]!r}) ", text)
        self.code = self.code.strip()

    def parse(self) -> ast.expr:
        try:
            tree = ast.parse(self.code, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise _RefusalError(
                "it is not an expression. Compare with ==, quote text, "
                "and put a name with spaces or signs in backticks: `Body temp`."
            ) from None
        level: list[ast.AST] = [tree]
        for _ in range(_DEEPEST):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
        if level:
            raise _RefusalError(f"it nests more than {_DEEPEST} operations.")
        named: ast.expr = self.visit(tree)
        return named

    def visit_Name(self, node: ast.Name) -> ast.Name:
        # Python normalises identifiers (µ becomes μ); a column keeps its spelling.
        if node.id.isascii():
            return node
        return ast.Name(ast.get_source_segment(self.code, node) or node.id)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name("Q"), [ast.Constant(str(name))], []):
                return ast.Name(name)
            case ast.Call(ast.Name("Q")):
                raise _RefusalError('Q takes one column name in quotes: Q("Body temp").')
            case ast.Call(function) if not dotted_name(function):
                raise _RefusalError("only named functions can be called.")
        return self.generic_visit(node)

    def kind_of(self, node: ast.expr) -> _Kind:
        match node:
            case ast.Name(name):
                self.columns[name] = None
                return "column"
            case ast.Constant(int(value) | float(value)):
                return _finite(lambda: float(value))
            case ast.Constant(str() | None):
                return "setting"
            case ast.Attribute() if dotted_name(node) in CONSTANTS:
                return "scalar"
            case ast.Attribute() if dotted_name(node) in CONTRASTS & self.transforms:
                return "setting"
            case ast.List(items) | ast.Tuple(items):
                if "column" in [self.kind_of(item) for item in items]:
                    raise _RefusalError("a list holds numbers or quoted text, not columns.")
                return "setting"
            case ast.UnaryOp(sign, operand):
                kind = self.operand(operand)
                return -kind if isinstance(kind, float) and isinstance(sign, ast.USub) else kind
            case ast.BinOp(left, ast.BitAnd() | ast.BitOr(), right):
                return self.of_columns([left, right])
            case ast.BinOp(left, sign, right) if type(sign) in ARITHMETIC:
                return self.arithmetic(left, sign, right)
            case ast.BinOp(op=ast.BitXor()):
                raise _RefusalError("write a power as x**2.")
            case ast.BoolOp(values=parts):
                return self.of_columns(parts)
            case ast.Compare(left, signs, others):
                if any(isinstance(sign, ast.Is | ast.IsNot) for sign in signs):
                    raise _RefusalError("compare with == or !=.")
                return self.of_columns([left, *others])
            case ast.Call():
                return self.call(node)
        raise _RefusalError(
            f"{ast.unparse(node)} is not allowed. Only columns, numbers, quoted text, arithmetic, "
            "comparisons and named functions are; put a name with dots or signs in backticks."
        )

    def of_columns(self, parts: list[ast.expr]) -> _Kind:
        if "column" not in [self.kind_of(part) for part in parts]:
            raise _RefusalError("a condition must name a column.")
        return "column"

    def operand(self, node: ast.expr) -> _Kind:
        kind = self.kind_of(node)
        if kind == "setting":
            raise _RefusalError(f"{ast.unparse(node)} is not a number or a column.")
        return kind

    def arithmetic(self, left: ast.expr, sign: ast.operator, right: ast.expr) -> _Kind:
        first, second = self.operand(left), self.operand(right)
        if isinstance(first, float) and isinstance(second, float):
            return _finite(lambda: ARITHMETIC[type(sign)](first, second))
        if isinstance(sign, ast.Pow) and isinstance(second, float) and abs(second) > _LARGEST_SIZE:
            raise _RefusalError(f"a power can be at most {_LARGEST_SIZE}.")
        return "column" if "column" in (first, second) else "scalar"

    def call(self, node: ast.Call) -> _Kind:
        name = dotted_name(node.func)
        plain = name.removeprefix("np.")
        if plain not in MATHS and name not in self.transforms:
            known = [*MATHS, *sorted(self.transforms)]
            counterpart, advice = _FROM_R.get(name, ("", ""))
            advice = advice if counterpart in known else suggest(plain, known)
            raise _RefusalError(f"{name} is not an allowed function. {advice}")

        def kind_of(argument: ast.expr) -> _Kind:
            is_option = name == "C" and argument not in node.args[:1]
            is_contrast = is_option and dotted_name(argument) in CONTRASTS
            return "setting" if is_contrast else self.kind_of(argument)

        kinds = [kind_of(argument) for argument in node.args]
        named = {item.arg or "_": kind_of(item.value) for item in node.keywords}
        if plain in MATHS:
            if named or len(kinds) not in MATHS[plain]:
                counts = " or ".join(map(str, MATHS[plain]))
                raise _RefusalError(f"{name} takes {counts} argument(s), without names.")
            if "column" in kinds:
                return "column"
            if "setting" in kinds or plain in ("abs", "round"):  # Python's own give exact integers
                raise _RefusalError(f"{name} must be given a column.")
            return "scalar"
        if any(key.startswith("_") for key in named):
            raise _RefusalError(f"{name} has no such argument.")
        if name in CLEANING_TRANSFORMS and (named or len(kinds) != 1):
            raise _RefusalError(f"{name} takes one argument, without a name.")
        if name in CONTRASTS:
            return "setting"
        if kinds[:1] != ["column"]:
            raise _RefusalError(f"the first argument of {name} must be a column.")
        sizes = [kinds[at] for at in _SIZES.get(name, ()) if at < len(kinds)]
        for size in sizes + [named[key] for key in _SIZE_NAMES if key in named]:
            if size != "setting" and not (isinstance(size, float) and 0 <= size <= _LARGEST_SIZE):
                raise _RefusalError(f"the degree or df of {name} must be 0 to {_LARGEST_SIZE}.")
        return "column"


def _finite(compute: Callable[[], object]) -> float:
    """Constants are worked out in floats, which overflow at once where integers would grow."""
    try:
        value = compute()
    except ArithmeticError:
        value = None
    if not (isinstance(value, float) and math.isfinite(value)):
        raise _RefusalError("a constant in it is too large, or is not a number.")
    return value
