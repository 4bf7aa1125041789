"""A design with hundreds of indicators is nearly all zeros, which its products can skip."""

from typing import Any

import numpy as np

from conjura.core.arrays import Floats

WIDE = 200
"""With fewer columns than this, a dense product costs less than finding the zeros."""

_MOST_FILLED = 0.03


def is_sparse(x: Floats) -> bool:
    return x.shape[1] >= WIDE and bool(np.count_nonzero(x != 0) < _MOST_FILLED * x.size)


def sparse_rows(x: Floats) -> Any:
    """x as a compressed array. The search runs down its columns, as they lie in memory."""
    from scipy import sparse

    columns, rows = np.divmod(np.flatnonzero(x.T != 0), len(x))
    return sparse.csr_array((x[rows, columns], (rows, columns)), shape=x.shape)
