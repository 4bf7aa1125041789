"""The algebra of terms, which is formulaic's: what `a * b - 1` means, and how to code it.

formulaic is given stand-in names and two stand-in rows, and its `ModelSpec` says how each term is
coded. A plain sum is spared both, as they take seconds with thousands of columns.
"""

from collections.abc import Sequence
from functools import lru_cache

import pandas as pd

from conjura.core.errors import SettingsError
from conjura.design.syntax import Factor, RightSyntax

Product = tuple[int, ...]
"""The variables that a term multiplies, by number; the intercept has none."""
Coding = tuple[tuple[int, bool], ...]
"""A product of variables, each with whether it leaves out a level that earlier terms span."""


def expand(syntax: RightSyntax) -> tuple[list[Factor], tuple[Product, ...]]:
    """The factors and the terms, in the order of the design."""
    factors = list({factor.name: factor for factor in syntax.factors}.values())
    if set(syntax.operators) <= {"+", "(", ")"}:
        return factors, ((), *((number,) for number in range(len(factors))))
    stand_ins = {factor.name: f"v{number}" for number, factor in enumerate(factors)}
    terms = _terms(" ".join(t if isinstance(t, str) else stand_ins[t.name] for t in syntax.tokens))
    kept = {old: new for new, old in enumerate(dict.fromkeys(v for term in terms for v in term))}
    return [factors[old] for old in kept], tuple(tuple(kept[v] for v in term) for term in terms)


@lru_cache(maxsize=256)
def _terms(skeleton: str) -> tuple[Product, ...]:
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    try:
        terms = list(Formula(skeleton))
    except (FormulaicError, TypeError):
        raise SettingsError("The formula's operators make no sense together.") from None
    if not terms:
        raise SettingsError("The formula has no terms. For a mean alone, write y ~ 1.")
    return tuple(tuple(int(f.expr[1:]) for f in term.factors if f.expr != "1") for term in terms)


@lru_cache(maxsize=256)
def codings(terms: tuple[Product, ...], spanning: tuple[bool, ...]) -> Sequence[Sequence[Coding]]:
    """For each term, products that span it without repeating what earlier terms span.

    A variable is `spanning` if its columns add up to the intercept, as a category's do.
    """
    if all(not spanning[v] or (len(term) == 1 and () in terms) for term in terms for v in term):
        return [[tuple((v, spanning[v]) for v in term)] for term in terms]
    from formulaic import Formula

    stand_ins = pd.DataFrame(
        {
            f"v{number}": pd.Categorical(["a", "b"]) if spans else [0.0, 1.0]
            for number, spans in enumerate(spanning)
        }
    )
    written = [":".join(f"v{v}" for v in term) or "1" for term in terms]
    matrix = Formula(written, _ordering="none").get_model_matrix(stand_ins, output="numpy")
    return [
        [
            tuple((int(part.factor.expr[1:]), part.reduced) for part in scoped.factors)
            for scoped in term.scoped_terms
        ]
        for term in matrix.model_spec.structure
    ]
