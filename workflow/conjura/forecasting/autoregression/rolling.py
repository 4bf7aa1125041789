"""An explicit autoregression refitted at many origins, by adding rows to one running factor."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.linalg import lapack

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import ModelError
from conjura.forecasting.autoregression import forecaster as explicit
from conjura.forecasting.autoregression.equation import Equation
from conjura.forecasting.predictive import Predictions
from conjura.forecasting.recursion import impulse_response, unroll
from conjura.forecasting.series.series import Series
from conjura.forecasting.settings import Forecasting
from conjura.regression.gaussian.posterior import solve
from conjura.regression.priors import Prior

_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class _Estimate:
    """β ~ t(mean, scale matrix) and noise of that scale, with `df` degrees of freedom."""

    mean: Floats
    scale_matrix: Floats
    noise: float
    df: float


def rolling_explicit(
    series: Series, origins: Integers, horizon: int, probabilities: Floats, settings: Forecasting
) -> Predictions:
    """Student t forecasts from each origin: exact one step ahead, and to first order in β beyond.

    The squared scale at step h is σ² Σ ψ[j]² + g' V g, where g is the forecast's gradient in β.
    """
    try:
        first = explicit.fit(series.before(origins[0]), settings, seed=0)
    except ModelError as error:
        raise ModelError(
            f"The backtest's first origin has only {origins[0]:,} steps before it; fewer origins "
            f"would leave more. There: {error}"
        ) from None
    equation = Equation.of(series, settings)
    is_reference = settings.prior == Prior()
    estimates = (_by_reference if is_reference else _by_engine)(equation, first, origins)
    outside, terms = equation.outside(len(series.values)), len(equation.terms)
    size = max(_BLOCK_CELLS // (terms * (terms + horizon) + equation.depth), 1)
    blocks = [
        _ahead(equation, outside, some, [next(estimates) for _ in some], horizon)
        for some in np.split(origins, range(size, len(origins), size))
    ]
    mean, scale, df = map(np.concatenate, zip(*blocks, strict=True))
    # The quantiles of t are slow to find, and symmetric.
    tails, place = np.unique(
        np.minimum(probabilities, 1 - probabilities).round(12), return_inverse=True
    )
    scores = special.stdtrit(df, tails[:, None])[place] * np.sign(0.5 - probabilities)[:, None]
    lower, upper = series.bounds_before(origins)
    quantiles = mean + scores[..., None] * scale
    return Predictions(np.clip(mean, lower, upper), np.clip(quantiles, lower, upper))


def _new_rows(equation: Equation, origins: Integers) -> list[Floats]:
    """The rows that became known since the origin before; none for the first."""
    counts = np.searchsorted(equation.usable, origins)
    return np.split(equation.rows(equation.usable[counts[0] : counts[-1]]), counts - counts[0])[:-1]


def _by_reference(
    equation: Equation, first: explicit.Fitted, origins: Integers
) -> Iterator[_Estimate]:
    """The engine's closed form, read straight from the factor: its checks held at the first."""
    r, df = np.asfortranarray(first.factor.r), first.posterior.components.df
    for rows in _new_rows(equation, origins):
        if len(rows):
            r, df = lapack.dtpqrt(0, min(len(r), 8), r, rows)[0], df + len(rows)
        inverse, noise = lapack.dtrtri(r[:-1, :-1])[0], abs(r[-1, -1]) / df**0.5
        yield _Estimate(inverse @ r[:-1, -1], noise**2 * (inverse @ inverse.T), noise, df)


def _by_engine(
    equation: Equation, first: explicit.Fitted, origins: Integers
) -> Iterator[_Estimate]:
    factor = first.factor
    for origin, rows in zip(origins, _new_rows(equation, origins), strict=True):
        factor = factor.add(rows[:, :-1], rows[:, -1]) if len(rows) else factor
        posterior = solve(factor, explicit.prior_at(equation, origin), equation.terms)
        parts = posterior.components
        noise = float(np.sqrt(parts.weights @ parts.noise**2))
        yield _Estimate(posterior.mean(), posterior.scale_matrix(), noise, parts.df)


def _ahead(
    equation: Equation, outside: Floats, origins: Integers, fits: list[_Estimate], horizon: int
) -> tuple[Floats, Floats, Floats]:
    """The centre and scale (origins, horizon), and the degrees of freedom (origins,)."""
    coefficients, steps = np.array([fit.mean for fit in fits]), np.arange(horizon)
    lags, slopes = equation.on_levels(coefficients)
    past = equation.series.windows(origins, equation.depth)
    rows = np.empty((horizon, *coefficients.shape))
    rows[..., equation.other_columns] = others = outside[origins + steps[:, None]]
    mean = unroll(lags, slopes, (others * coefficients[:, equation.other_columns]).sum(-1), past)
    changes = equation.differenced(np.vstack([past, mean]))
    lagged = changes[equation.depth + steps[:, None] - equation.lags]
    rows[..., equation.lag_columns] = lagged.swapaxes(1, 2)
    gradient = unroll(lags, slopes[..., None], rows).swapaxes(0, 1)
    from_fit = (gradient @ np.array([fit.scale_matrix for fit in fits]) * gradient).sum(-1)
    noise = np.array([fit.noise for fit in fits])
    from_shocks = np.cumsum((noise * impulse_response(lags, slopes, horizon)) ** 2, axis=0).T
    return mean.T, np.sqrt(from_shocks + from_fit.clip(0)), np.array([fit.df for fit in fits])
