"""Tell columns that are dependent from columns that are only badly conditioned."""

from collections.abc import Sequence

import numpy as np

from conjura.core.arrays import Floats
from conjura.core.errors import ModelError, listing
from conjura.regression.gaussian.triangular import back_substitute, inverse_of

DEPENDENT = 1e-13
"""A column is dependent if it lies within this share of its length from the span of others."""

_NAMED_SHARE = 1e-7  # a column with less of a part in a dependence is only rounding


def too_few_rows(rows: int, coefficients: int, needed: int) -> ModelError:
    """The error for a prior that leaves more to the rows than they can settle."""
    return ModelError(
        f"There are too few rows for this prior: n = {rows:,} for p = {coefficients:,} "
        f"coefficients, and it needs at least {needed:,}. Add rows, drop terms, or give a "
        "proper prior, such as `ridge`."
    )


def independent_inverse(r: Floats, terms: Sequence[str], rows: int) -> Floats:
    """The inverse of a triangular factor, or an error that names its dependent columns."""
    if rows < len(terms):
        raise too_few_rows(rows, len(terms), len(terms) + 1)
    if not len(terms):
        return r
    norms = np.linalg.norm(r, axis=0)
    norms[norms == 0] = 1
    unit = r / norms
    is_apart = np.abs(unit.diagonal()) > DEPENDENT
    if is_apart.all():
        # Back substitution, unlike LAPACK's inverse, keeps x · R⁻¹ accurate at a far origin.
        inverse = inverse_of(unit)
        # Row j of the inverse has length 1 / (distance of column j from all the others).
        with np.errstate(over="ignore"):
            involved = ~(np.square(inverse).sum(axis=1) < DEPENDENT**-2)
        if not involved.any():
            return np.asarray(inverse / norms[:, None])
    else:
        last = int(np.argmin(is_apart))
        parts = np.abs(np.append(back_substitute(unit[:last, :last], unit[:last, last]), 1))
        involved = parts > _NAMED_SHARE * parts.max()
    names = [terms[column] for column in np.flatnonzero(involved).tolist()]
    fault = (
        f"The column {listing(names)} is zero in every row, so the rows say nothing of its effect"
        if len(names) == 1
        else f"The columns {listing(names)} are linearly dependent, so the rows cannot tell "
        "their effects apart"
    )
    raise ModelError(f"{fault}. Drop a term, or give a normal or ridge prior.")
