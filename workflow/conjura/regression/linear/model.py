"""A linear model without its rows: all that predicting, updating and saving need."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.columns import require_columns
from conjura.core.errors import ModelError, SettingsError
from conjura.core.settings import parse
from conjura.core.threads import threads_for
from conjura.design.design import Design
from conjura.regression.errors.choice import ErrorChoice
from conjura.regression.errors.posterior import SandwichPosterior
from conjura.regression.errors.working import WorkingFit
from conjura.regression.gaussian.posterior import GaussianPosterior, solve
from conjura.regression.gaussian.statistics import SufficientStatistics
from conjura.regression.inference.posterior import Posterior
from conjura.regression.inference.prediction import weights_for
from conjura.regression.inputs.absorb import Absorbed
from conjura.regression.inputs.rows import Extent, Rows, Weights
from conjura.regression.inputs.sample import Sample, on_usable_rows
from conjura.regression.options import RegressionOptions
from conjura.regression.priors import Prior


@dataclass(frozen=True)
class LinearModel:
    design: Design
    options: RegressionOptions
    statistics: SufficientStatistics
    extent: Extent
    """The range of each numeric predictor, and of the response as it is modelled."""
    response_total: float
    """Its plain sum, by which two fits can tell that they had the same rows."""
    weights: str | bool
    """The weights' column or expression; otherwise, whether numbers were given."""
    dropped: int
    absorbed: Absorbed | None = None
    errors: ErrorChoice = field(default_factory=ErrorChoice)
    judged_on: int | None = None
    """After an update, the number of rows from which the errors were found."""
    note: str = ""
    """What there is to say of the family."""

    @property
    def prior(self) -> Prior:
        return self.options.prior

    @property
    def rows(self) -> int:
        return self.statistics.rows + (self.absorbed.df if self.absorbed else 0)

    @cached_property
    def iid(self) -> GaussianPosterior:
        """The exact posterior, under independent normal errors of one spread."""
        try:
            # Only a prior by term needs the groups, which take a while to list in a wide design.
            groups = self.design.groups if isinstance(self.prior.coefficients, dict) else None
            with self.threads(min(self.rows, len(self.design.terms))):
                return solve(self.statistics, self.prior, self.design.terms, groups)
        except ModelError as error:
            raise ModelError(f"{error}{self.design.suspected_id(self.rows)}") from None

    @cached_property
    def least_squares(self) -> GaussianPosterior:
        """The posterior under the reference prior, whose mean is the least-squares estimate."""
        if self.prior == Prior():
            return self.iid
        return solve(self.statistics, Prior(), self.design.terms)

    @cached_property
    def posterior(self) -> Posterior:
        """With the errors that were stated or chosen."""
        if self.errors.sandwich is None:
            return self.iid
        estimate, basis, s = self._estimate
        posterior = SandwichPosterior.of(
            self.iid, estimate, s * basis, self.errors.sandwich, is_floored=bool(self.errors.reason)
        )
        if self.iid.coefficient_prior.flat.all():
            return posterior
        return posterior.with_prior(*self.iid.whitened_prior())

    @property
    def _estimate(self) -> tuple[Floats, Floats, float]:
        """β̂, R⁻¹ and s. R's diagonal is made positive, so that a meat suits any R of these rows."""
        fit = self.least_squares
        basis = fit.svd.basis * np.sign(fit.svd.basis.diagonal())
        return fit.svd.origin, basis, float(fit.components.noise[0])

    def working_fit(self, rows: Rows) -> WorkingFit | None:
        """What a sandwich is made from; None if the fit is exact, and so has no errors."""
        estimate, basis, s = self._estimate
        if self.least_squares.is_exact:
            return None
        return WorkingFit.of(rows, estimate, basis, s, self.least_squares.df)

    def threads(self, rows: int) -> AbstractContextManager[None]:
        """The BLAS threads that suit work on this many rows of the design."""
        return threads_for(rows, len(self.design.terms) + 1)

    def read(
        self, table: pd.DataFrame, weights: Weights = None
    ) -> tuple[Rows, SufficientStatistics, Extent]:
        """Other rows under this design, and their reduction."""
        design = self.design
        require_columns(table, [*design.response.columns, *design.columns])

        def make(sample: Sample) -> tuple[Rows, SufficientStatistics, Extent]:
            y = design.outcome(sample.table, check=False)
            return sample.rows(design, design.values(sample.table), y).reduce(self.options.absorb)

        factors = [design.response, *design.factors]
        return on_usable_rows(
            make, table, factors, self.options, weights_for(self.weights, weights)
        )

    def update(self, table: pd.DataFrame, weights: Weights = None) -> "LinearModel":
        """The model of the earlier rows and these, with the first fit's design and widening."""
        if self.absorbed or self.options.is_survey:
            raise SettingsError(
                "A fit with absorbed categories or a survey design cannot be updated, as each "
                "row's part depends on all the others. Fit all the rows together."
            )
        rows, statistics, extent = self.read(table, weights)
        for name, (low, high) in self.extent.items():
            new_low, new_high = extent.get(name, (low, high))
            extent[name] = min(low, new_low), max(high, new_high)
        return replace(
            self,
            statistics=self.statistics.merge(statistics),
            extent=extent,
            response_total=self.response_total + float(rows.y.sum()),
            weights=self.weights or weights is not None,
            dropped=self.dropped + len(table) - len(rows),
            judged_on=self.judged_on or self.rows,
        )

    def own_rows(self, table: pd.DataFrame, weights: Weights = None) -> Rows:
        """The table's rows, provided that they are those of the fit, in any order."""
        rows, statistics, _ = self.read(table, weights)
        ours, theirs = (one.r.T @ one.r for one in (self.statistics, statistics))
        lengths = np.sqrt(ours.diagonal())
        is_same = (np.abs(ours - theirs) <= 1e-9 * np.outer(lengths, lengths)).all()
        rows.require_fitted(self.rows, is_same=bool(is_same))
        return rows

    def to_stored(self) -> dict[str, Any]:
        statistics = self.statistics
        triangle = [row[place:].tolist() for place, row in enumerate(statistics.r)]
        return {
            "design": self.design.to_stored(),
            "options": self.options.model_dump(mode="json", exclude_none=True),
            "statistics": vars(statistics) | {"r": triangle, "totals": statistics.totals.tolist()},
            "extent": {name: ends for name, ends in self.extent.items() if np.isfinite(ends).all()},
            "response_total": self.response_total,
            "weights": self.weights,
            "dropped": self.dropped,
            "absorbed": self.absorbed and self.absorbed.to_stored(),
            "errors": self.errors.to_stored(),
            "judged_on": self.judged_on,
            "note": self.note,
        }

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "LinearModel":
        stored = _from_version_1(stored) if stored["version"] == 1 else stored
        design, given = Design.from_stored(stored["design"]), stored["statistics"]
        side = len(design.terms) + 1
        r = np.zeros((side, side))
        r[np.triu_indices(side)] = np.concatenate(given["r"], dtype=float)
        totals = np.array(given["totals"], dtype=float).reshape(side)
        if not np.isfinite(r).all():
            raise ValueError("the statistics are not finite")
        return cls(
            design,
            parse(RegressionOptions, stored["options"]),
            SufficientStatistics(
                r, int(given["rows"]), totals, float(given["weight"]), float(given["log_weight"])
            ),
            {name: (float(low), float(high)) for name, (low, high) in stored["extent"].items()},
            float(stored["response_total"]),
            stored["weights"],
            int(stored["dropped"]),
            stored["absorbed"] and Absorbed.from_stored(stored["absorbed"]),
            ErrorChoice.from_stored(stored["errors"], side - 1),
            stored["judged_on"],
            stored.get("note", ""),
        )


def _from_version_1(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Its errors were always the model's own."""
    return {
        **stored,
        "options": {"prior": stored["prior"], "missing": stored["missing"], "errors": "iid"},
        "statistics": stored["factor"],
        "absorbed": None,
        "errors": ErrorChoice().to_stored(),
        "judged_on": None,
    }
