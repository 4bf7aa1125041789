"""From two stated quantiles to the parameters of a prior."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.optimize import elementwise

from conjura.core.arrays import Floats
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


def positive_root(function: Callable[[Floats], Any]) -> float:
    """The root of a monotone function of a positive number, sought in its log."""

    def of_log(log: Floats) -> Any:
        return function(np.exp(log))

    found = elementwise.bracket_root(of_log, -0.5, 2.0, xmin=-9.5, xmax=38)
    root = elementwise.find_root(of_log, found.bracket)
    if not (found.success and root.success):
        raise SettingsError(
            "No distribution of this family has those quantiles. Choose milder ones."
        )
    return math.exp(root.x)
