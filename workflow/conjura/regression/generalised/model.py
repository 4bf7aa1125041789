"""A model of any family without its rows, and how it is found from them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.columns import require_columns
from conjura.core.errors import DataError, ModelError, SettingsError, about
from conjura.core.settings import parse
from conjura.core.threads import one_thread
from conjura.design.design import Design, ParsedFormula, learn_design
from conjura.design.response import ResponseCoding
from conjura.design.right_side import RightSide, require_finite
from conjura.regression.errors.choice import ErrorChoice
from conjura.regression.gaussian.statistics import SufficientStatistics
from conjura.regression.generalised import errors as widening
from conjura.regression.generalised.engine import solve
from conjura.regression.generalised.posterior import Draws, FamilyPosterior
from conjura.regression.generalised.specification import Specification
from conjura.regression.inputs.rows import Extent, Rows, Weights, weight_columns
from conjura.regression.inputs.sample import Sample, on_usable_rows
from conjura.regression.laplace.accuracy import Computation
from conjura.regression.laplace.defaults import ModelPrior
from conjura.regression.multilevel.groups import Varying
from conjura.regression.options import RegressionOptions

_LARGEST_LOG = 150.0  # its square must not overflow
_R_SQUARED_ROWS, _R_SQUARED_DRAWS = 5000, 1000


class Reduced(NamedTuple):
    rows: Rows
    statistics: SufficientStatistics
    extent: Extent


@dataclass(frozen=True)
class GeneralisedModel:
    specification: Specification
    own: FamilyPosterior
    """Under the family's own errors."""
    posterior: FamilyPosterior
    """With the errors that were stated or chosen."""
    errors: ErrorChoice
    dispersion: float
    rows: int
    dropped: int
    extent: Extent
    response_total: float
    lengths: list[float]
    """What `lengths_of` gave, by which the fitted rows are known again."""
    weights: str | bool
    note: str
    seed: int
    r_squared: list[float] = field(default_factory=list)
    """Its draws, which a saved fit keeps in place of the rows."""

    @property
    def design(self) -> Design:
        return self.specification.design

    @property
    def options(self) -> RegressionOptions:
        return self.specification.options

    def r_squared_draws(self, rows: Rows, generator: np.random.Generator) -> Floats:
        """var(mean) / (var(mean) + the mean variance) over the rows, or a sample of many."""
        specification = self.specification
        chosen = np.sort(generator.permutation(len(rows))[:_R_SQUARED_ROWS])
        block = specification.block(rows, chosen)
        groups = specification.group_columns(rows.table.iloc[chosen])
        eta, extra, _ = self.posterior.at(block, groups, _R_SQUARED_DRAWS)
        link = specification.family.link
        eta = np.minimum(eta, _LARGEST_LOG) if link == "log" else eta
        means, variances = specification.moments(block.size, eta, extra)
        explained, noise = means.var(axis=0), variances.mean(axis=0)
        return np.asarray(explained / (explained + self.dispersion * noise))

    def to_stored(self) -> dict[str, Any]:
        specification, plain = self.specification, vars(self).copy()
        del plain["specification"], plain["own"], plain["posterior"]
        widened = None if self.posterior is self.own else self.posterior
        return plain | {
            "design": self.design.to_stored(),
            "options": self.options.model_dump(mode="json", exclude_none=True),
            "spread": specification.spread and specification.spread.to_stored(),
            "anchor": specification.anchor,
            "exposure_columns": specification.exposure_columns,
            "varying": [asdict(one) | {"basis": one.basis.tolist()} for one in self.own.varying],
            "draws": self.own.draws.to_stored(),
            "widened": widened and widened.draws.to_stored(),
            "student_df": self.posterior.df if np.isfinite(self.posterior.df) else None,
            "computation": vars(self.posterior.computation),
            "log_evidence": self.posterior.log_evidence,
            "errors": self.errors.to_stored(),
        }

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "GeneralisedModel":
        specification = Specification(
            Design.from_stored(stored["design"]),
            parse(RegressionOptions, stored["options"]),
            stored["spread"] and RightSide.from_stored(stored["spread"]),
            list(stored["exposure_columns"]),
            int(stored["anchor"]),
        )
        varying = [Varying(**one | {"basis": np.array(one["basis"])}) for one in stored["varying"]]

        def posterior(key: str, df: float | None) -> FamilyPosterior:
            draws, computation = (
                Draws.from_stored(stored[key]),
                Computation(**stored["computation"]),
            )
            return FamilyPosterior.of(
                specification.layout,
                varying,
                draws,
                computation,
                stored["log_evidence"],
                df or np.inf,
            )

        own = posterior("draws", None)
        plain = ("dispersion", "rows", "dropped", "response_total", "lengths", "weights", "note")
        return cls(
            specification,
            own,
            posterior("widened", stored["student_df"]) if stored["widened"] else own,
            ErrorChoice.from_stored(stored["errors"], len(specification.design.terms)),
            extent={name: (low, high) for name, (low, high) in stored["extent"].items()},
            **{key: stored[key] for key in (*plain, "seed", "r_squared")},
        )


def learn(
    parsed: ParsedFormula, table: pd.DataFrame, options: RegressionOptions, weights: Weights
) -> tuple[Specification, Reduced]:
    _refuse_conflicts(options, has_groups=bool(parsed.syntax.groups))
    coding: ResponseCoding = "ordinal" if options.family == "ordinal" else "numbers"
    coding = "binary" if options.family == "binomial" and not options.trials else coding

    def make(sample: Sample) -> tuple[Specification, Reduced]:
        design, values, y = learn_design(parsed, sample.table, coding)
        is_flat = options.prior.coefficients == "flat"
        design = design.without_empty_cells(values) if is_flat else design
        design.require_room(len(y))
        require_finite(y[:, None], [design.response.name], sample.table.index)
        with about("spread"):
            spread = RightSide.learn(options.spread, sample.table) if options.spread else None
        anchor = min(int(np.median(y)), int(y.max()) - 1) if coding == "ordinal" else 0
        exposure = weight_columns(options.exposure, sample.table)
        specification = Specification(design, options, spread, exposure, anchor)
        rows = sample.rows(design, values, specification.response(y))
        return specification, Reduced(*rows.reduce())

    return on_usable_rows(make, table, [parsed.response, *parsed.factors], options, weights)


def read(specification: Specification, table: pd.DataFrame, weights: Weights) -> Reduced:
    """Other rows under this specification."""
    design = specification.design
    require_columns(table, [*design.response.columns, *design.columns])

    def make(sample: Sample) -> Reduced:
        y = specification.response(design.outcome(sample.table))
        return Reduced(*sample.rows(design, design.values(sample.table), y).reduce())

    factors = [design.response, *design.factors]
    return on_usable_rows(make, table, factors, specification.options, weights)


def lengths_of(statistics: SufficientStatistics) -> list[float]:
    """Those of the columns of [X y], and of each plus 2y once both have a length of 1."""
    lengths = np.linalg.norm(statistics.r, axis=0)
    unit = statistics.r / np.where(lengths > 0, lengths, 1)
    return [*lengths.tolist(), *np.linalg.norm(unit + 2 * unit[:, -1:], axis=0).tolist()]


def _refuse_conflicts(options: RegressionOptions, *, has_groups: bool) -> None:
    if options.absorb:
        raise SettingsError(
            "absorb is for the Gaussian linear model, without groups or spread. Put "
            f"{options.absorb[0]} in the formula, as a category or as (1 | {options.absorb[0]})."
        )
    can_scale = options.errors != "robust" or options.family == "poisson" or options.trials
    if has_groups and (options.cluster or options.is_survey or options.time or not can_scale):
        raise SettingsError(
            "Group terms state how the rows depend on each other, so a model with them takes no "
            "cluster, time, survey design or robust errors. Add a term such as (1 | cluster), or "
            "leave the group terms out."
        )


def prior_of(specification: Specification, reduced: Reduced) -> ModelPrior:
    observations, first = specification.observations(reduced.rows), int(specification.is_ordinal)
    groups = specification.design.groups.items()
    columns = {name: [at - first for at in its] for name, its in groups if its and its[0] >= first}
    given, layout = specification.options.prior, specification.layout
    prior = ModelPrior(given, layout, observations.rest, reduced.statistics, columns)
    has_groups = bool(specification.group_terms)
    prior.refuse_idle_keys(has_groups=has_groups)
    return prior.shared_out(observations, has_groups=has_groups)


def fit_rows(
    specification: Specification,
    reduced: Reduced,
    table: pd.DataFrame,
    weights: Weights,
    note: str,
    seed: int,
    like: ErrorChoice | None = None,
) -> GeneralisedModel:
    """`table` is as it was given. The errors are of the kind of `like`, if that is given."""
    (rows, statistics, extent), design = reduced, specification.design
    observations = specification.observations(rows)
    if not specification.family.is_discrete and not np.ptp(rows.target):
        raise DataError(f"{design.response.name} is the same in every row, so it has no spread.")
    is_exact = abs(statistics.r[-1, -1]) < 1e-12 * np.linalg.norm(statistics.r[:, -1])
    if is_exact and specification.family.link == "identity" and len(rows) > len(design.terms):
        raise ModelError("The terms give the response exactly, so there is no noise to model.")
    groups = specification.group_designs(rows.table)
    try:
        prior = prior_of(specification, reduced)
        own = solve(prior, observations, groups, seed)
    except ModelError as error:
        raise ModelError(f"{error}{design.suspected_id(len(rows))}") from None
    options = specification.options if like is None else like.stated(specification.options)
    found = widening.Widened(ErrorChoice(), own)
    if widening.may_widen(specification, rows, options):
        with one_thread():
            at_mean = widening.AtMean.of(specification, own, rows)
            if groups:
                again = partial(solve, prior, groupings=groups, seed=seed)
                found = widening.by_quasi_likelihood(at_mean, again, options)
            else:
                found = widening.by_sandwich(at_mean, prior, options, table, like)
    return GeneralisedModel(
        specification,
        own,
        found.posterior,
        found.errors,
        found.dispersion,
        rows=len(rows),
        dropped=len(table) - len(rows),
        extent=extent,
        response_total=float(rows.y.sum()),
        lengths=lengths_of(statistics),
        weights=weights if isinstance(weights, str) else weights is not None,
        note=note,
        seed=seed,
    )
