"""Triangular matrices. Small ones stay in numpy, so a usual fit never loads scipy.linalg.

Besides the time of its import, scipy brings a second BLAS, whose threads contend with numpy's.
"""

import numpy as np

from conjura.core.arrays import Floats

_SMALL_CELLS = 1 << 13
_SMALL_SIDE = 128
_PANEL = 512  # columns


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


def inverse_of(r: Floats) -> Floats:
    """R⁻¹ by back substitution, a panel at a time so as to skip the zeros beneath each."""
    inverse = np.eye(len(r))
    for start in range(0, len(r), _PANEL):
        end = start + _PANEL
        inverse[:end, start:end] = back_substitute(r[:end, :end], inverse[:end, start:end])
    return inverse


def symmetric_product(r: Floats, matrix: Floats) -> Floats:
    """R' M for an upper triangular R, if that is known to be symmetric. Half of it is mirrored."""
    lower = np.zeros_like(matrix)
    for start in range(0, len(r), _PANEL):
        end = start + _PANEL
        lower[start:end, :end] = r[:end, start:end].T @ matrix[:end, :end]
    return np.tril(lower) + np.tril(lower, -1).T


def quadratic_forms(rows: Floats, matrix: Floats) -> Floats:
    """b' M b for each row b. Leading zeros, which are most of a triangle's work, are skipped."""
    forms = np.empty(len(rows))
    for start in range(0, len(rows), _PANEL):
        panel = rows[start : start + _PANEL]
        first = int(panel.any(axis=0).argmax())
        panel = panel[:, first:]
        forms[start : start + _PANEL] = np.vecdot(panel @ matrix[first:, first:], panel)
    return forms
