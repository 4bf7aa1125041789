"""Gibbs sampling of regressions whose missing responses and predictors are unknowns.

Every step is a conjugate draw, made for all chains at once. A Student t prior is a normal whose
precision has a gamma prior, and a half t on σ is σ² | a ~ InvGamma(ν/2, ν/a) with
a ~ InvGamma(1/2, 1/scale²).
"""

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats, Integers, Mask
from conjura.core.columns import require_columns
from conjura.core.errors import DataError, ModelError, SettingsError, listing
from conjura.core.limits import require_memory
from conjura.core.seeds import stream
from conjura.design.design import Design
from conjura.design.syntax import formula_columns
from conjura.imputation.joint.settings import InterceptPrior, JointEquation, JointModel
from conjura.imputation.planning.variables import floats, holds_numbers
from conjura.regression.batched import Regressions
from conjura.regression.gaussian.posterior import solve
from conjura.regression.gaussian.statistics import SufficientStatistics
from conjura.regression.priors import Prior, Sigma

_ROWS_IN_ALL_CHAINS = 4096
_KEPT_FILLS = 4000  # draws of each missing value

Responses = dict[str, Floats]
"""Chains × rows values of each response."""


@dataclass(frozen=True)
class JointDraws:
    """The posterior, by response."""

    chains: int
    designs: dict[str, Design]
    parameters: dict[str, Floats]
    """Chains × iterations × (coefficients, then σ)."""
    blanks: dict[str, Integers]
    fills: dict[str, Floats]
    """Draws × blanks."""


class _Regression:
    """One equation, whose design is `base` times the unknowns that each column involves."""

    def __init__(
        self,
        equation: JointEquation,
        design: Design,
        start: pd.DataFrame,
        unknown: list[str],
        rows: Mask,
    ) -> None:
        self.equation, self.name, self.rows = equation, equation.response, np.flatnonzero(rows)
        self.informative = rows
        self.involves = {
            name: np.array(
                [name in term.columns for term in design.formula_terms for _ in term.names]
            )
            for name in unknown
            if name in design.predictors
        }
        ones = {name: 1.0 for name in self.involves if name not in design.categories}
        self.base = design.matrix(start.assign(**ones), check=False)
        x = design.matrix(start)
        state = {name: start[name].to_numpy()[None] for name in self.involves}
        if not np.allclose(self.matrix(state, np.arange(len(x))), x, rtol=1e-9, atol=0):
            raise SettingsError(
                f"In {equation.formula!r}, a column with blanks ({listing(self.involves)}) is "
                "transformed. A joint model takes such columns alone or in interactions; for "
                "curves, give the formula to impute."
            )
        varies = np.any([np.zeros(x.shape[1], bool), *self.involves.values()], axis=0)
        self.centre = np.where(varies, 0, self.base.mean(axis=0))
        if equation.intercept != "flat" and "Intercept" not in design.terms:
            raise SettingsError(f"{equation.formula!r} has no intercept to take that prior.")
        first = solve(
            SufficientStatistics.of(x[rows], design.outcome(start)[rows]), Prior(), design.terms
        )
        self.beta, self.variance = first.mean()[None], np.array([first.median_sigma() ** 2])
        if not self.variance.all():
            raise ModelError(f"{equation.formula!r} fits exactly, so there is no noise to sample.")

    def matrix(self, state: Responses, rows: Integers, without: str | None = None) -> Floats:
        """Chains × rows × coefficients, with the unknown `without` set to 1."""
        x = self.base[None, rows]
        for name, columns in self.involves.items():
            if name != without:
                x = x * np.where(columns, state[name][:, rows, None], 1)
        return x

    def mean(self, state: Responses, rows: Integers) -> Floats:
        return (self.matrix(state, rows) @ self.beta[..., None])[..., 0]

    def draw(self, state: Responses, rng: np.random.Generator) -> None:
        """β given σ, then σ given β."""
        x, y = self.matrix(state, self.rows), state[self.name][:, self.rows, None]
        chains, weight = len(y), 1 / self.variance[:, None, None]
        precision, pull = weight * (x.mT @ x), weight * (x.mT @ y)
        if isinstance(prior := self.equation.intercept, InterceptPrior):
            rate = (prior.df * prior.scale**2 + (self.beta @ self.centre - prior.mean) ** 2) / 2
            strength = (rng.standard_gamma((prior.df + 1) / 2, chains) / rate)[:, None, None]
            precision = precision + strength * np.outer(self.centre, self.centre)
            pull = pull + strength * prior.mean * self.centre[:, None]
        # The corner need only leave a positive residual. These columns are the user's own and
        # may be far from centred, so they get no jitter.
        precision = np.broadcast_to(precision, (chains, *precision.shape[1:]))
        gram = np.block([[precision, pull], [pull.mT, np.full((chains, 1, 1), 1e300)]])
        beta = Regressions(np.linalg.cholesky(gram).astype(float)).draw(1.0, rng)[..., None]
        shape, rate = len(self.rows) / 2, ((y - x @ beta) ** 2).sum(axis=(1, 2)) / 2
        if isinstance(sigma := self.equation.sigma, Sigma) and sigma.df:
            inverse = rng.standard_gamma((sigma.df + 1) / 2, chains)
            shape += sigma.df / 2
            rate += sigma.df * inverse / (sigma.df / self.variance + sigma.scale**-2)
        self.beta = beta[..., 0].astype(float)
        self.variance = rate / rng.standard_gamma(shape, chains)

    def evidence(self, name: str, state: Responses, rows: Integers) -> tuple[Floats, Floats]:
        """What the response says of its predictor `name`: a precision, and that times a mean."""
        parts = self.matrix(state, rows, without=name) * self.beta[:, None]
        slope, rest = parts @ self.involves[name], parts @ ~self.involves[name]
        weight = self.informative[rows] * slope / self.variance[:, None]
        return weight * slope, weight * (state[self.name][:, rows] - rest)


def sample_joint(table: pd.DataFrame, model: JointModel) -> JointDraws:
    equations = {equation.response: equation for equation in model.equations}
    order = _causal_order(table, equations)
    known = {name: floats(name, table[name]) for name in equations}
    blanks = {name: np.flatnonzero(np.isnan(values)) for name, values in known.items()}
    chains = model.chains or min(max(_ROWS_IN_ALL_CHAINS // len(table), 4), 64)
    rng, state = stream(model.seed, "joint"), {}
    for name, values in known.items():
        state[name] = np.tile(values, (chains, 1))
        state[name][:, blanks[name]] = rng.choice(
            values[~np.isnan(values)], (chains, len(blanks[name]))
        )
    start = table.assign(**{name: values[0] for name, values in state.items()})
    designs = {name: Design.learn(equation.formula, start) for name, equation in equations.items()}
    unknown = [name for name in order if len(blanks[name])]
    regressions = {}
    for name, design in designs.items():
        if not design.response.is_plain:
            raise SettingsError(f"The left of {equations[name].formula!r} must be a bare column.")
        # A blank that predicts nothing tells nothing; leaving its row out speeds the mixing.
        predicts = any(name in other.predictors for other in designs.values())
        rows = predicts | ~np.isnan(known[name])
        regressions[name] = _Regression(equations[name], design, start, unknown, rows)

    width = sum(len(design.terms) + 1 for design in designs.values())
    cells = chains * width * (model.iterations + 3 * len(table))
    cells += 2 * _KEPT_FILLS * sum(map(len, blanks.values()))
    require_memory(cells, "The joint model's draws", "Use impute for a table of this size.")
    parameters: dict[str, list[Floats]] = {name: [] for name in equations}
    fills: dict[str, list[Floats]] = {name: [] for name in equations}
    every = -(-chains * model.iterations // _KEPT_FILLS)
    for iteration in range(-(model.iterations // 2), model.iterations):
        for regression in regressions.values():
            regression.draw(state, rng)
        for name in unknown:
            _draw_blanks(name, blanks[name], regressions, state, rng)
        for name, regression in regressions.items() if iteration >= 0 else ():
            parameters[name].append(np.column_stack([regression.beta, regression.variance**0.5]))
            if iteration % every == 0:
                fills[name].append(state[name][:, blanks[name]])
    return JointDraws(
        chains,
        designs,
        {name: np.stack(draws, axis=1) for name, draws in parameters.items()},
        blanks,
        {name: np.concatenate(draws) for name, draws in fills.items()},
    )


def _draw_blanks(
    name: str,
    rows: Integers,
    regressions: dict[str, _Regression],
    state: Responses,
    rng: np.random.Generator,
) -> None:
    """Each equation is linear in the value, so together they make its conditional normal."""
    own = regressions[name]
    precision = 1 / own.variance[:, None]
    pull = precision * own.mean(state, rows)
    for other in regressions.values():
        if name in other.involves:
            more_precision, more_pull = other.evidence(name, state, rows)
            precision, pull = precision + more_precision, pull + more_pull
    state[name][:, rows] = (pull + np.sqrt(precision) * rng.standard_normal(pull.shape)) / precision


def _causal_order(table: pd.DataFrame, equations: dict[str, JointEquation]) -> list[str]:
    """The responses, each after those that predict it; an error if the model is not whole."""
    require_columns(table, equations)
    predictors = {}
    for name, equation in equations.items():
        if not table[name].count():
            raise DataError(f"Column {name!r} is wholly blank, so it cannot be modelled.")
        if not holds_numbers(table[name]):
            raise DataError(f"Column {name!r} must hold numbers. For categories, use impute.")
        used = formula_columns(equation.formula, table.columns)
        require_columns(table, used)
        predictors[name] = [other for other in used if other != name]
        for other in used:
            if other not in equations and table[other].isna().any():
                raise DataError(
                    f"Column {other!r} has blanks and no equation. Add one, such as '{other} ~ 1'."
                )
    try:
        return [name for name in TopologicalSorter(predictors).static_order() if name in equations]
    except CycleError as error:
        raise SettingsError(
            f"The equations of {listing(error.args[1][1:])} predict each other in a circle, "
            "which is no joint distribution. Take one out of the other's formula."
        ) from None
