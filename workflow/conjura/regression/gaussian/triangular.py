"""Triangular matrices. Small ones stay in numpy, so a usual fit never loads scipy.linalg.

Besides the time of its import, scipy brings a second BLAS, whose threads contend with numpy's.
"""

import numpy as np

from conjura.core.arrays import Floats

_SMALL_CELLS = 1 << 13
_SMALL_SIDE = 128


def triangle(matrix: Floats) -> Floats:
    """The square R of a QR decomposition, with zero rows if the matrix is wide."""
    rows, side = min(matrix.shape), matrix.shape[1]
    r = np.zeros((side, side))
    if matrix.size <= _SMALL_CELLS:
        r[:rows] = np.linalg.qr(matrix, mode="r")
    elif 2 * rows <= side:
        q, r[:rows, :rows] = np.linalg.qr(matrix[:, :rows])
        r[:rows, rows:] = q.T @ matrix[:, rows:]
    else:
        from scipy.linalg import lapack

        r[:rows] = np.triu(lapack.dgeqrt(min(rows, 32), matrix)[0][:rows])
    return r


def extended(r: Floats, block: Floats) -> Floats:
    """The triangle of `r` with more rows beneath it. Both are overwritten."""
    from scipy.linalg import lapack

    inner = min(len(r), 16)
    result: Floats = lapack.dtpqrt(0, inner, r, block, overwrite_a=True, overwrite_b=True)[0]
    return result


def back_substitute(r: Floats, b: Floats) -> Floats:
    """R⁻¹ b for an upper triangular R with no zero on its diagonal."""
    if len(r) <= _SMALL_SIDE:
        # Elimination finds nothing below the diagonal, so this is back substitution too.
        return np.asarray(np.linalg.solve(r, b))
    from scipy.linalg import solve_triangular

    return np.asarray(solve_triangular(r, b, check_finite=False))
