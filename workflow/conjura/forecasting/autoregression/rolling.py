"""An explicit autoregression refitted at many origins, by adding new rows to running sums."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import ModelError
from conjura.forecasting.autoregression.equation import LagEquation
from conjura.forecasting.autoregression.fit import FittedLags, fit, posterior_at
from conjura.forecasting.interface import StepForecasts, variances, with_total
from conjura.forecasting.recursion import impulse_response, unroll
from conjura.forecasting.series.series import Series
from conjura.forecasting.settings import Forecasting
from conjura.regression.batched import Regressions
from conjura.regression.gaussian.triangular import back_substitute
from conjura.regression.priors import Prior

_BLOCK_CELLS = 1 << 20


class _Estimates(NamedTuple):
    """At each origin, β ~ t(mean, scale matrix), with noise of that scale and those df."""

    mean: Floats
    scale_matrix: Floats
    noise: Floats
    df: Floats


def rolling_explicit(
    series: Series, origins: Integers, horizon: int, probabilities: Floats, settings: Forecasting
) -> StepForecasts:
    """Student t forecasts from each origin: exact one step ahead, and to first order in β beyond.

    The squared scale at step h is σ² Σ ψ[j]² + g' V g, where g is the forecast's gradient in β.
    """
    try:
        first = fit(series.before(origins[0]), settings, seed=0)
    except ModelError as error:
        raise ModelError(
            f"The backtest's first origin has only {origins[0]:,} steps before it; fewer origins "
            f"would leave more. There: {error}"
        ) from None
    equation = LagEquation.of(series, settings)
    is_reference = settings.prior == Prior()
    outside, terms = equation.outside(len(series.values)), len(equation.terms)
    size = max(_BLOCK_CELLS // (terms * (terms + horizon) + equation.depth), 1)
    parts = np.split(origins, range(size, len(origins), size))
    estimates = (_by_reference if is_reference else _by_engine)(equation, first, parts)
    blocks = [
        _ahead(equation, outside, some, fits, horizon)
        for some, fits in zip(parts, estimates, strict=True)
    ]
    mean, scale, df = map(np.concatenate, zip(*blocks, strict=True))
    # The quantiles of t are slow to find, and symmetric.
    tails, place = np.unique(
        np.minimum(probabilities, 1 - probabilities).round(12), return_inverse=True
    )
    scores = special.stdtrit(df, tails[:, None])[place] * np.sign(0.5 - probabilities)[:, None]
    sizes = with_total(np.ones(horizon))
    with np.errstate(over="ignore"):
        lower, upper = (bound * sizes for bound in series.bounds_before(origins))
    quantiles = mean + scores[..., None] * scale
    return StepForecasts(np.clip(mean, lower, upper), np.clip(quantiles, lower, upper))


def _new_rows(equation: LagEquation, parts: list[Integers]) -> Iterator[Floats]:
    """For each origin, the rows that became known since the one before; none for the first."""
    counts = np.searchsorted(equation.usable, np.concatenate(parts))
    rows = equation.rows(equation.usable[counts[0] : counts[-1]])
    return iter(np.split(rows, counts - counts[0]))


def _by_reference(
    equation: LagEquation, first: FittedLags, parts: list[Integers]
) -> Iterator[_Estimates]:
    """Regress the first fit's residuals on columns that it whitens, so the Gram matrix is safe."""
    r, start, df = first.factor.r, first.posterior.mean(), first.posterior.df
    whiten = np.eye(len(r))
    whiten[:-1] = np.column_stack([back_substitute(r[:-1, :-1], whiten[:-1, :-1]), -start])
    gram, added = np.diag([*np.ones(len(start)), r[-1, -1] ** 2]), _new_rows(equation, parts)
    for origins in parts:
        rows = [next(added) @ whiten for _ in origins]
        grams = gram + np.cumsum([new.T @ new for new in rows], axis=0)
        dfs = df + np.cumsum([len(new) for new in rows])
        gram, df = grams[-1].copy(), dfs[-1]
        fits, back = Regressions.of(grams), whiten[:-1, :-1].T
        noise = np.sqrt(fits.residual / dfs)
        root = noise[:, None, None] * fits.root @ back
        yield _Estimates(start + fits.mean @ back, root.mT @ root, noise, dfs)


def _by_engine(
    equation: LagEquation, first: FittedLags, parts: list[Integers]
) -> Iterator[_Estimates]:
    factor, added = first.factor, _new_rows(equation, parts)
    for origins in parts:
        fits = []
        for origin, rows in zip(origins, added, strict=False):
            factor = factor.add(rows[:, :-1], rows[:, -1]) if len(rows) else factor
            posterior = posterior_at(equation, factor, origin)
            shock = posterior.predictive(np.zeros((1, len(equation.terms))))[0]
            noise = np.sqrt(shock.weights @ shock.scales**2)
            fits.append((posterior.mean(), posterior.scale_matrix(), noise, posterior.df))
        yield _Estimates(*map(np.array, zip(*fits, strict=True)))


def _ahead(
    equation: LagEquation, outside: Floats, origins: Integers, fits: _Estimates, horizon: int
) -> tuple[Floats, Floats, Floats]:
    """The centre and scale (origins, horizon + 1), and the degrees of freedom (origins,)."""
    coefficients, steps = fits.mean, np.arange(horizon)
    lags, slopes = equation.on_levels(coefficients)
    past = equation.series.windows(origins, equation.depth)
    rows = np.empty((horizon, *coefficients.shape))
    rows[..., equation.other_columns] = others = outside[origins + steps[:, None]]
    mean = unroll(lags, slopes, (others * coefficients[:, equation.other_columns]).sum(-1), past)
    changes = equation.differenced(np.vstack([past, mean]))
    lagged = changes[equation.depth + steps[:, None] - equation.lags]
    rows[..., equation.lag_columns] = lagged.swapaxes(1, 2)
    gradient = unroll(lags, slopes[..., None], rows).swapaxes(0, 1)
    gradient = np.concatenate([gradient, gradient.sum(axis=1, keepdims=True)], axis=1)
    from_fit = (gradient @ fits.scale_matrix * gradient).sum(-1)
    from_shocks = variances((fits.noise * impulse_response(lags, slopes, horizon)).T)
    return with_total(mean.T), np.sqrt(from_shocks + from_fit.clip(0)), fits.df
