"""From two stated quantiles to the parameters of a prior."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from scipy.optimize import brentq

from conjura.core.errors import SettingsError
from conjura.probability.numerics.arguments import finite


def two_quantiles(
    quantiles: Mapping[float, float], low: float = -math.inf, high: float = math.inf
) -> tuple[float, float, float, float]:
    """p, x, q, y from {p: x, q: y}, with p < q and low < x < y < high."""
    if not isinstance(quantiles, Mapping) or len(quantiles) != 2:
        raise SettingsError(
            f"quantiles must map two probabilities to values, such as {{0.05: 0.1, 0.95: 0.4}}, "
            f"not {quantiles!r}."
        )
    (p, x), (q, y) = sorted(
        (finite("quantiles", level), finite("quantiles", value))
        for level, value in quantiles.items()
    )
    if not (0 < p < q < 1 and low < x < y < high):
        raise SettingsError(
            f"quantiles must map probabilities between 0 and 1 to values between {low:g} and "
            f"{high:g} that rise with them, not {dict(quantiles)!r}."
        )
    return p, x, q, y


def positive_root(function: Callable[[float], Any]) -> float:
    """The root of a monotone function of a positive number, sought outwards from 1."""
    at_one = function(1)
    for reach in range(1, 20):
        for end in (2.0 * reach, -0.5 * reach):
            if function(math.exp(end)) * at_one <= 0:
                return math.exp(brentq(lambda log: function(math.exp(log)), 0, end, xtol=1e-14))
    raise SettingsError("No distribution of this family has those quantiles. Choose milder ones.")
