"""Student's t in standard form, on bare arrays. With infinite `df` it is the standard normal."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from conjura.core.arrays import Floats
from conjura.probability.numerics.densities import LOG_TWO_PI

_NEARLY_NORMAL = 100  # degrees of freedom from which Hill's expansion has ten digits in the tails
_ROUGHLY_NORMAL = 20


def standard_log_pdf(z: Floats, df: float) -> Floats:
    """The log density of Student's t, which is the standard normal when `df` is infinite."""
    if math.isinf(df):
        return -0.5 * (z * z + LOG_TWO_PI)
    constant = math.log(special.poch(df / 2, 0.5)) - 0.5 * math.log(df * math.pi)
    return constant - (df + 1) / 2 * np.log1p(z * z / df)


def standard_cdf(z: Floats, df: float) -> Floats:
    """The distribution function of Student's t, or of the standard normal."""
    if df < _NEARLY_NORMAL:
        return np.asarray(special.stdtr(df, z))
    return special.ndtr(_hill(z, df))


def quick_cdf(z: Floats, df: float) -> Floats:
    """The same to within 1e-11, which is enough to find a quantile but not for a far tail."""
    return standard_cdf(z, df) if df < _ROUGHLY_NORMAL else special.ndtr(_hill(z, df))


def normal_deviate(z: Floats, df: float) -> Floats:
    """The standard normal value that has the same tail probability as z has under Student's t."""
    if df < _NEARLY_NORMAL:
        return np.copysign(special.ndtri(special.stdtr(df, -np.abs(z))), z)
    return _hill(z, df)


def _hill(z: Floats, df: float) -> Floats:
    """Hill's (1970) expansion of the normal deviate, ten times as quick as scipy's function."""
    if math.isinf(df):
        return z
    y, b = np.minimum((df - 0.5) * np.log1p(z * z / df), 1e4), 48 * (df - 0.5) ** 2
    rest = (((0.4 * y + 3.3) * y + 24) * y + 85.5) / (0.8 * y * y + 100 + b)
    deviate: Floats = np.copysign(np.sqrt(y) * (1 + (y + 3 - rest) / b), z)
    return deviate


def standard_quantile(probability: ArrayLike, df: float) -> Floats:
    """The quantile function of Student's t, or of the standard normal."""
    p = np.asarray(probability, dtype=float)
    if math.isinf(df):
        return special.ndtri(p)
    return np.asarray(np.copysign(special.stdtrit(df, p), p - 0.5))  # stdtrit(df, 0) is +inf
