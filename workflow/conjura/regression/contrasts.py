"""Statements about the coefficients, such as `price < 0` or `g[T.b] - g[T.c] > 2`."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import SettingsError, suggest
from conjura.design.syntax import spelling
from conjura.probability.numerics.arguments import finite
from conjura.probability.numerics.intervals import equal_tail
from conjura.regression.gaussian.posterior import SIGMA, Posterior
from conjura.regression.gaussian.prior import columns_by_name

Contrast = str | Mapping[str, float]
"""A statement, or a multiplier by term. Without `<` or `>`, it is compared with zero."""

_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def summarise(posterior: Posterior, contrast: Contrast, level: float) -> "pd.Series[float]":
    """Mean, sd and limits of the left-hand side, and the probability of the whole statement.

    Terms on the right are first moved to the left.
    """
    names = [*posterior.terms, SIGMA]
    multipliers, threshold, is_above = _read(contrast, names)
    slopes, of_sigma = multipliers[:-1], multipliers[-1]
    if of_sigma:
        if slopes.any() or of_sigma != 1:
            raise SettingsError(f"In {contrast!r}: sigma must stand alone, as in sigma > 2.")
        sigma = posterior.sigma
        below = float(sigma.cdf(threshold)) if threshold > 0 else 0.0
        values = [sigma.mean(), sigma.sd(), *equal_tail(sigma.quantile, level)]
        probability = 1 - below if is_above else below
    else:
        line = posterior.linear(slopes[None])[0]
        sd = np.inf if posterior.unbounded[slopes != 0].any() else line.sd()
        values = [line.mean(), sd, *line.interval(level)]
        probability = float(line.sf(threshold) if is_above else line.cdf(threshold))
    index = ["mean", "sd", "lower", "upper", "probability"]
    return pd.Series(np.array([*values, probability], dtype=float), index, name=str(contrast))


def _read(contrast: Contrast, names: Sequence[str]) -> tuple[Floats, float, bool]:
    from formulaic.errors import FormulaicError
    from formulaic.utils.constraints import LinearConstraints

    if isinstance(contrast, Mapping):
        contrast = "+".join(
            f"({finite(f'The multiplier of {name!r}', factor):.17g})*{name}"
            for name, factor in contrast.items()
        )
    text = _with_stand_ins(str(contrast), names)
    left, *rest = re.split("([<>])=?", text)
    sign, right = rest[:2] or (">", "0")
    try:
        if len(rest) > 2 or "=" in left + right:
            raise ValueError
        variables = [f"v{number}" for number in range(len(names))]
        linear = LinearConstraints.from_spec(f"({left}) - ({right})", variables)
        multipliers, threshold = linear.constraint_matrix[0], linear.constraint_values[0]
        if not (multipliers.any() and np.isfinite(multipliers).all()):
            raise ValueError
    except (ArithmeticError, FormulaicError, LookupError, RuntimeError, TypeError, ValueError):
        raise SettingsError(
            f"Cannot read the contrast {contrast!r}. Write a sum of terms, each perhaps times a "
            "number, and at most one < or >, as in `2 * a - b > 0`."
        ) from None
    return np.asarray(multipliers, dtype=float), float(threshold), sign == ">"


def _with_stand_ins(contrast: str, names: Sequence[str]) -> str:
    """The statement with v0, v1, ... for its terms, whose own names may hold any sign."""
    known = {spelling(name): columns[0] for name, columns in columns_by_name(names, {}).items()}
    longest_first = sorted(known, key=len, reverse=True)
    text, parts = spelling(contrast), []
    while text:
        name = next((name for name in longest_first if _starts_with(text, name)), None)
        number = _NUMBER.match(text)
        if name is not None:
            parts.append(f"v{known[name]}")
        elif number:
            name = number[0]
            parts.append(np.format_float_positional(float(name), trim="0"))
        elif text[0] in "+-*/()<>=":
            parts.append(name := text[0])
        else:
            word = re.split(r"[-+*/<>=]", text)[0]
            raise SettingsError(
                f"In {contrast!r}: there is no term {word!r}. {suggest(word, names)}"
            )
        text = text[len(name) :]
    return "".join(parts)


def _starts_with(text: str, name: str) -> bool:
    return text.startswith(name) and text[len(name) : len(name) + 1] in "+-*/)<>="
