"""Log densities that keep their digits at counts of 1e9, where log-gamma terms would cancel.

Each is written with the Poisson term k log m − m − log k!, split into its value at m = k and the
deviance from there (the saddle-point form). Counts need not be whole. All broadcast.
"""

from typing import Any

import numpy as np
from scipy import special

LOG_TWO_PI = float(np.log(2 * np.pi))
_STIRLING_FROM = 100.0
_BELOW_ONE = 1 - np.finfo(float).epsneg


def _log_poisson_peak(k: Any) -> Any:
    large = np.maximum(k, _STIRLING_FROM)
    small = 1 / large**2
    series = -(LOG_TWO_PI + np.log(large)) / 2 - (1 / 12 - (1 / 360 - small / 1260) * small) / large
    return np.where(k < _STIRLING_FROM, special.xlogy(k, k) - k - special.gammaln(k + 1), series)


def log_poisson(k: Any, mean: Any) -> Any:
    return _log_poisson_peak(k) - (special.rel_entr(k, mean) + (mean - k))


def log_binomial(successes: Any, failures: Any, p: Any) -> Any:
    n = successes + failures
    return log_poisson(successes, n * p) + log_poisson(failures, n * (1 - p)) - _log_poisson_peak(n)


def log_negative_binomial(k: Any, exposure: Any, shape: Any, rate: Any) -> Any:
    """A Poisson count under a gamma rate, by the same identity as `log_beta_binomial`."""
    after = shape + k
    theta = after / (rate + exposure)
    prior_over_posterior = log_poisson(shape, rate * theta) - _log_poisson_peak(after)
    return log_poisson(k, exposure * theta) + prior_over_posterior + np.log(shape / after)


def log_beta_binomial(successes: Any, failures: Any, alpha: Any, beta: Any) -> Any:
    """Likelihood × prior / posterior, which is the same at every p; taken at the posterior mean."""
    a, b = alpha + successes, beta + failures
    p = np.minimum(a / (a + b), _BELOW_ONE)
    scales = np.log(alpha / a) + np.log(beta / b) + np.log((a + b) / (alpha + beta))
    prior_over_posterior = log_binomial(alpha, beta, p) - log_binomial(a, b, p) + scales
    return log_binomial(successes, failures, p) + prior_over_posterior


def log_normal(x: Any, mean: Any, sd: Any) -> Any:
    return -(LOG_TWO_PI + ((x - mean) / sd) ** 2) / 2 - np.log(sd)
