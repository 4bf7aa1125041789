"""The algebra of terms, which is formulaic's: what `a * b - 1` means, and how to code it.

A plain sum of variables needs no algebra, and is spared the time that the import takes.
"""

from collections.abc import Sequence
from functools import lru_cache

import pandas as pd

from conjura.core.errors import SettingsError
from conjura.design.syntax import Factor, Syntax

Term = tuple[int, ...]
"""The variables that a term multiplies, by number; the intercept has none."""
Coding = tuple[tuple[int, bool], ...]
"""A product of variables, each with whether it leaves out a level that earlier terms span."""


def expand(syntax: Syntax) -> tuple[list[Factor], tuple[Term, ...]]:
    """The variables and terms of the right-hand side, in the order of the design."""
    atoms = {token.name: token for token in syntax.right if isinstance(token, Factor)}
    numbers = {name: number for number, name in enumerate(atoms)}
    skeleton = (f"v{numbers[t.name]}" if isinstance(t, Factor) else t for t in syntax.right)
    listed = list(atoms.values())
    if {token for token in syntax.right if isinstance(token, str)} <= {"+", "(", ")"}:
        return listed, ((), *((number,) for number in numbers.values()))
    terms = _terms(" ".join(skeleton))
    kept = {old: new for new, old in enumerate(dict.fromkeys(v for term in terms for v in term))}
    return [listed[old] for old in kept], tuple(tuple(kept[v] for v in term) for term in terms)


@lru_cache(maxsize=256)
def _terms(skeleton: str) -> tuple[Term, ...]:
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
def codings(terms: tuple[Term, ...], spanning: tuple[bool, ...]) -> Sequence[Sequence[Coding]]:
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
