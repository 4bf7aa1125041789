"""Statements about the coefficients: `price < 0`, `g[b] - g[c] > 2` or `-1 < price < 1`."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.errors import SettingsError, suggest
from conjura.design.design import Design
from conjura.design.levels import Level
from conjura.design.syntax import spelling
from conjura.design.variables import Category
from conjura.probability.numerics.arguments import finite
from conjura.regression.inference.marginals import Marginal, Sampled
from conjura.regression.inference.posterior import Posterior, SampledPosterior, WaldTest, summarise

Contrast = str | Mapping[str, float]
"""A statement, or a multiplier by term. Without `<` or `>`, it is compared with zero."""

_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def evaluate(
    posterior: Posterior, contrast: Contrast, level: float, zeros: Iterable[str] = ()
) -> "pd.Series[float]":
    """Mean, sd and limits of the sum of terms, and the probability of the whole statement.

    Terms on the right are first moved to the left. Each of `zeros` stands for zero.
    """
    auxiliary, count = posterior.auxiliary(), len(posterior.terms)
    multipliers, low, high = _read(contrast, [*posterior.terms, *auxiliary], zeros)
    is_alone = np.count_nonzero(multipliers) == 1 and multipliers.sum() == 1
    if multipliers[count:].any() and isinstance(posterior, SampledPosterior) and not is_alone:
        draws = np.column_stack([posterior.beta, *posterior.others.values()])
        marginal: Marginal = Sampled(draws @ multipliers, posterior.weights)
        probability = float(marginal.cdf(high) - marginal.cdf(low))
    elif multipliers[count:].any():
        name = list(auxiliary)[int(np.flatnonzero(multipliers[count:])[0])]
        if not is_alone:
            raise SettingsError(f"In {contrast!r}: {name} must stand alone, as in {name} > 2.")
        marginal = auxiliary[name]
        least = float(marginal.quantile(1e-300))
        below = [
            float(marginal.cdf(end)) if least <= end < math.inf else float(end > least)
            for end in (low, high)
        ]
        probability = below[1] - below[0]
    else:
        marginal = line = posterior.linear(multipliers[None, :count])[0]
        # The far tails have their digits only on their own side.
        is_upper = low > line.mean()
        outer, inner = (line.sf(low), line.sf(high)) if is_upper else map(line.cdf, (high, low))
        probability = float(outer - inner)
    values = [*summarise(marginal, level)[0], probability]
    return pd.Series(values, ["mean", "sd", "lower", "upper", "probability"], name=str(contrast))


def _read(
    contrast: Contrast, names: Sequence[str], zeros: Iterable[str]
) -> tuple[Floats, float, float]:
    """The multipliers, and the limits between which the statement puts their sum."""
    from formulaic.errors import FormulaicError
    from formulaic.utils.constraints import LinearConstraints

    if isinstance(contrast, Mapping):
        contrast = "+".join(
            f"({finite(f'The multiplier of {name!r}', factor):.17g})*{name}"
            for name, factor in contrast.items()
        )
    text = _with_stand_ins(str(contrast), names, zeros)
    parts = re.split("([<>])=?", text if set(text) & set("<>") else f"{text}>0")
    sides, signs = parts[::2], parts[1::2]
    variables = [f"v{number}" for number in range(len(names) + 1)]

    def difference(left: str, right: str) -> tuple[Floats, float]:
        linear = LinearConstraints.from_spec(f"({left}) - ({right})", variables)
        multipliers = np.asarray(linear.constraint_matrix[0, :-1], dtype=float)
        if not (multipliers.any() and np.isfinite(multipliers).all()):
            raise ValueError
        return multipliers, float(linear.constraint_values[0])

    try:
        if len(signs) > 2 or len(set(signs)) > 1 or "=" in "".join(sides):
            raise ValueError
        multipliers, near = difference(*sides[-2:])
        far = math.inf if signs[0] == ">" else -math.inf
        if len(signs) == 2:
            same, far = difference(sides[1], sides[0])
            if (same != multipliers).any() or (far > near) != (signs[0] == ">"):
                raise ValueError
    except (ArithmeticError, FormulaicError, LookupError, RuntimeError, TypeError, ValueError):
        raise SettingsError(
            f"Cannot read the contrast {contrast!r}. Write a sum of terms, each perhaps times a "
            "number, as in `2 * a - b > 0`; or put one between two numbers, as in `-1 < b < 1`."
        ) from None
    return multipliers, min(near, far), max(near, far)


def _with_stand_ins(contrast: str, names: Sequence[str], zeros: Iterable[str]) -> str:
    """The statement with v0, v1, ... for its terms, whose own names may hold any sign."""
    exact = dict.fromkeys(zeros, len(names)) | {name: at for at, name in enumerate(names)}
    short = {name.replace("[T.", "["): at for name, at in exact.items()}
    known = {spelling(name): at for name, at in (short | exact).items()}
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


def baselines(design: Design) -> dict[str, tuple[str, Level]]:
    """For each category that has a baseline: the name of its absent coefficient, and the level."""
    found, present = {}, set(design.terms)
    for variable in design.variables:
        if isinstance(variable, Category) and variable.factor.is_plain:
            names = {f"{variable.factor.name}[T.{level}]": level for level in variable.levels}
            absent = [pair for pair in names.items() if pair[0] not in present]
            if len(absent) == 1:
                found[variable.factor.columns[0]] = absent[0]
    return found


def baseline_terms(design: Design) -> list[str]:
    """The absent coefficients of baseline levels, alone and in interactions, which are zero."""
    absent = {name.partition("[T.")[0]: name for name, _ in baselines(design).values()}
    found = dict.fromkeys(absent.values())
    for term in design.terms:
        parts = term.split(":")
        for place, part in enumerate(parts):
            if baseline := absent.get(part.partition("[T.")[0]):
                found[":".join([*parts[:place], baseline, *parts[place + 1 :]])] = None
    return list(found)


def joint_test(
    posterior: Posterior, term_columns: Mapping[str, list[int]], terms: str | Sequence[str]
) -> WaldTest:
    """The joint test of these terms or single coefficients."""
    exact = {name: [at] for at, name in enumerate(posterior.terms)} | dict(term_columns)
    known = {spelling(name): columns for name, columns in exact.items()}
    chosen: dict[int, None] = {}
    for term in [terms] if isinstance(terms, str) else terms:
        columns = known.get(spelling(term), known.get(spelling(f"C({term})")))
        if columns is None:
            raise SettingsError(f"There is no term {term!r}. {suggest(term, exact)}")
        chosen |= dict.fromkeys(columns)
    if not chosen:
        raise SettingsError("Name at least one term to test.")
    return posterior.test(list(chosen))


def joint_tests(
    posterior: Posterior, term_columns: Mapping[str, list[int]], sets: Sequence[Sequence[str]]
) -> pd.DataFrame:
    tests = {" + ".join(terms): vars(joint_test(posterior, term_columns, terms)) for terms in sets}
    columns = list(next(iter(tests.values()), WaldTest.__annotations__))[1:]
    return pd.DataFrame(list(tests.values()), pd.Index(list(tests), name="term"), columns)
