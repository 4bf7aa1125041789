"""How each value of a series resembles earlier ones."""

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats


def autocorrelations(values: Floats) -> pd.DataFrame:
    """At every lag, two estimates from the pairs in which neither value is missing.

    `autocorrelation` is the usual one, whose divisor is the whole series' sum of squares.
    `correlation` is Pearson's for the pairs alone, and blank where there are fewer than three.
    """
    known = ~np.isnan(values)
    centred = np.where(known, values - np.nanmean(values), 0)
    size = 1 << (2 * len(values)).bit_length()
    one, first, second = np.fft.rfft([known, centred, centred**2], size)

    def lagged_sum(earlier: Floats, later: Floats) -> Floats:
        return np.fft.irfft(earlier.conj() * later, size)[: len(values)]

    pairs, products = np.rint(lagged_sum(one, one)), lagged_sum(first, first)
    pairs[pairs < 3] = np.nan
    earlier, later = lagged_sum(first, one), lagged_sum(one, first)
    spreads = (
        lagged_sum(second, one) - earlier**2 / pairs,
        lagged_sum(one, second) - later**2 / pairs,
    )
    divisor = np.where(np.minimum(*spreads) > 1e-12 * products[0], spreads[0] * spreads[1], np.nan)
    return pd.DataFrame(
        {
            "lag": np.arange(len(values)),
            "autocorrelation": products / (products[0] or np.nan),
            "correlation": (products - earlier * later / pairs) / np.sqrt(divisor),
        }
    )
