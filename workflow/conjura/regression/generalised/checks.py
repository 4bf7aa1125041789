"""The checks that suit each family. One fails if its fault is beyond chance and also large."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import listing
from conjura.core.expressions import quote_name
from conjura.design.syntax import INTERCEPT
from conjura.regression.diagnostics.curvature import curve_cure, fit_cure
from conjura.regression.diagnostics.dependence import not_independent
from conjura.regression.diagnostics.extrapolation import extrapolation
from conjura.regression.diagnostics.verdict import ALARM, Verdict, bonferroni, weightiest_first
from conjura.regression.errors.choice import dependent_errors
from conjura.regression.errors.groups import find_groups
from conjura.regression.errors.serial import date_columns
from conjura.regression.generalised.errors import AtMean, can_overdisperse, prior_root_of
from conjura.regression.generalised.loo import FamilyLeftOut
from conjura.regression.generalised.model import GeneralisedModel, Reduced, prior_of
from conjura.regression.inputs.rows import Rows
from conjura.regression.laplace.defaults import ModelPrior
from conjura.regression.laplace.density import Density
from conjura.regression.laplace.newton import newton
from conjura.regression.laplace.observations import Observations
from conjura.regression.laplace.pareto import LARGEST_K

_BINS, _ROWS_IN_A_BIN = 10, 10
_MOST_PREDICTORS = 30
_NOTABLE_SHIFT = 0.1  # of a row's own sd
_NOTABLE_SPREAD = 1.5
_SLIGHT = ": too little to matter."
_FAR = 3.0  # a normal deviate


def check(
    model: GeneralisedModel,
    rows: Rows,
    left_out: FamilyLeftOut,
    level: float,
    new: pd.DataFrame | None,
) -> list[Verdict]:
    checks, family = _Checks(model, rows, left_out), model.specification.family
    verdicts = [checks.calibration(), checks.curvature(), checks.influence(), checks.dependence()]
    if family.is_discrete:
        verdicts += [checks.separation(), *checks.dispersion()]
        verdicts += [checks.zeros()] if family.link == "log" else []
        verdicts += [checks.proportional_odds()] if model.specification.is_ordinal else []
    else:
        verdicts += [checks.coverage(level), checks.spread(), checks.tails()]
    if new is not None and len(new):
        verdicts.append(extrapolation(model.design, model.extent, new))
    return weightiest_first(verdicts)


def bins(values: Floats, most: int = _BINS, rows: float | None = None) -> Integers:
    """Codes of about equal numbers of rows, in order, with equal values together.

    `rows` is how many the values stand for, if that is more than one each.
    """
    count = int(np.clip((rows or len(values)) // _ROWS_IN_A_BIN, 2, most))
    edges = np.unique(np.quantile(values, np.arange(1, count) / count, method="inverted_cdf"))
    return np.unique(edges.searchsorted(values), return_inverse=True)[1]


@dataclass(frozen=True)
class _Checks:
    model: GeneralisedModel
    rows: Rows
    left_out: FamilyLeftOut

    @cached_property
    def at_mean(self) -> AtMean:
        return AtMean.of(self.model.specification, self.model.own, self.rows)

    @cached_property
    def prior(self) -> ModelPrior:
        return prior_of(self.model.specification, Reduced(*self.rows.reduce()))

    @cached_property
    def counts(self) -> Floats:
        """How many rows each stands for."""
        is_discrete = self.model.specification.family.is_discrete
        return self.rows.precisions if is_discrete else np.ones(len(self.rows))

    @cached_property
    def residuals(self) -> Floats:
        """With mean 0 and sd 1 if the model is right. A binary row's score is mostly noise."""
        if self.model.options.family not in ("binomial", "ordinal"):
            return self.left_out.score
        mean, variance = self.left_out.mean, self.left_out.variance
        return (self.rows.y - mean) / np.sqrt(np.maximum(variance, 1e-3))

    @cached_property
    def directions(self) -> dict[str, Integers]:
        table = self.rows.table
        names = self.model.design.numeric_predictors(table)[:_MOST_PREDICTORS]
        return {name: bins(table[name].to_numpy(dtype=float)) for name in names}

    @cached_property
    def by_fit(self) -> Integers:
        """By the part of the fit that owes nothing to a row's group, or to its trials."""
        beta, first = self.model.own.mean(), int(self.model.specification.is_ordinal)
        return bins(np.concatenate([x[:, first:] @ beta for _, x in self.rows.blocks()]).round(9))

    def _shifts(self, codes: Integers, residuals: Floats) -> tuple[float, float]:
        """The chance of bins' means so far apart, and their sd beyond chance, in rows' sds."""
        sizes, centred = (
            np.bincount(codes, self.counts),
            residuals - np.average(residuals, 0, self.counts),
        )
        variance = max(float(np.average(centred**2, 0, self.counts)), 1)
        statistic = float((np.bincount(codes, self.counts * centred) ** 2 / sizes).sum() / variance)
        df = max(len(sizes) - 1, 1)
        return float(special.chdtrc(df, statistic)), math.sqrt(max(statistic - df, 0) / sizes.sum())

    def calibration(self) -> Verdict:
        p_value, shift = self._shifts(self.by_fit, self.residuals)
        if p_value >= ALARM:
            finding = (
                "From the lowest prediction to the highest, the rows average what is predicted."
            )
            return Verdict("calibration", True, finding, p_value)
        finding = f"Rows with like predictions miss them on average, by {shift:.2f} of a row's sd"
        if shift < _NOTABLE_SHIFT:
            return Verdict("calibration", True, finding + _SLIGHT, p_value)
        finding += f". {fit_cure(self.model.design, can_log=False)}"
        return Verdict("calibration", False, finding, p_value, 4 * shift, ("curvature",))

    def curvature(self) -> Verdict:
        found = {
            name: self._shifts(codes, self.residuals) for name, codes in self.directions.items()
        }
        name = min(found, key=lambda one: found[one], default="")
        p_value, shift = found.get(name, (1.0, 0.0))
        p_value = bonferroni(p_value, max(len(found), 1))
        if p_value >= ALARM:
            return Verdict(
                "curvature", True, "No numeric predictor needs more of a curve.", p_value
            )
        finding = f"The residuals bend along {name}, by {shift:.2f} of a row's sd"
        if shift < _NOTABLE_SHIFT:
            return Verdict("curvature", True, finding + _SLIGHT, p_value)
        finding += f". {curve_cure(name, self.rows.table[name])}"
        return Verdict("curvature", False, finding, p_value, 5 * shift)

    def proportional_odds(self) -> Verdict:
        family, predictors = self.model.specification.family, self.at_mean.predictors
        categories = {name: self.rows.codes(name) for name in self.model.design.categories}
        found = []
        for k, value in enumerate(self.model.specification.level_values[:-1], 1):
            chance = family.cdf(np.full((1, 1), k), 1.0, *predictors)[:, 0]
            residuals = ((self.rows.y <= value) - chance) / np.sqrt(chance * (1 - chance) + 1e-3)
            each = (self.directions | categories).items()
            found += [(*self._shifts(codes, residuals), name) for name, codes in each]
        p_value, shift, name = min(found, default=(1.0, 0.0, ""))
        p_value = bonferroni(p_value, max(len(found), 1))
        if p_value >= ALARM:
            finding = "Each predictor has about the same effect at every cutpoint."
            return Verdict("proportional_odds", True, finding, p_value)
        finding = f"The effect of {name} differs between cutpoints"
        if shift < _NOTABLE_SHIFT:
            return Verdict("proportional_odds", True, finding + _SLIGHT, p_value)
        finding += (
            ", so its odds ratio is only an average. Fit a logistic model at each cutpoint that "
            "matters."
        )
        return Verdict("proportional_odds", False, finding, p_value, 4 * shift, ("curvature",))

    def dispersion(self) -> Iterator[Verdict]:
        if not can_overdisperse(self.model.specification):
            return
        ratio, p_value = self.at_mean.dispersion()
        finding = f"The counts' variance is {ratio:.2f} times what the family allows"
        if p_value >= ALARM or ratio < 1.2:
            yield Verdict("dispersion", True, f"{finding}.", p_value)
            return
        is_widened = self.model.dispersion > 1
        harm = "allow for that" if is_widened else "are therefore too narrow"
        cure = "Look for a predictor or a grouping that the formula lacks."
        if self.model.options.family == "poisson":
            cure = 'To model it, use family="negative_binomial".'
        elif not is_widened:
            cure = 'Add errors="robust".'
        finding = f"{finding}. The intervals of the coefficients and of new rows {harm}. {cure}"
        yield Verdict("dispersion", False, finding, p_value, math.sqrt(ratio))

    def zeros(self) -> Verdict:
        specification = self.model.specification
        zero = np.zeros((len(self.rows), 1))
        chance = specification.family.cdf(zero, 1.0, *self.at_mean.predictors)[:, 0]
        seen, expected = self.counts @ (self.rows.y == 0), self.counts @ chance
        gap = abs(seen - expected)
        p_value = float(
            2 * special.ndtr(-gap / math.sqrt(self.counts @ (chance * (1 - chance)) + 1))
        )
        finding = f"{seen:,.0f} rows are zero, and the model expects {expected:,.0f}."
        if p_value >= ALARM or gap < max(0.02 * self.counts.sum(), 0.1 * expected):
            return Verdict("zeros", True, finding, p_value)
        name = self.model.design.response.name
        cure = f" Model whether it is zero, I({name} > 0), apart from how large it is if not."
        return Verdict("zeros", False, finding + cure, p_value, 0.5, ("dispersion",))

    def separation(self) -> Verdict:
        names = [] if self.model.own.computation.method == "normal" else self._runaway_terms()
        if not names:
            return Verdict("separation", True, "The rows bound every coefficient on both sides.")
        finding = (
            f"The rows bound {listing(names, 5)} on one side only, as some responses are predicted "
            "perfectly (separation). The far limit and the mean come from the prior: trust the "
            "sign and the near limit, merge rare levels, or state a prior."
        )
        return Verdict("separation", False, finding, size=2.0)

    def _runaway_terms(self) -> list[str]:
        """Those whose mode keeps moving as the prior fades, so that it has no finite limit."""
        specification, own = self.model.specification, self.model.own
        prior, point = self.prior.parameters()
        whole = Observations.of(specification.observations(self.rows).whole())
        width, modes = own.layout.width, []
        with np.errstate(all="ignore"):
            for fade in (1e-3, 1e-4):
                faded = replace(prior, root=fade * prior.root, centre=fade * prior.centre)
                density = Density(own.layout, faded, whole)
                point = newton(
                    density.expand, point, tolerance=1e-10, longest=density.longest_steps
                ).point
                modes.append(point[:width])
        moves = np.abs(modes[1] - modes[0]) * np.ptp(whole.whole().x, axis=0)
        if not (moves > 1).any():  # the intercept is named only if it runs alone
            moves = np.abs(modes[1] - modes[0]) * (np.array(own.terms) == INTERCEPT)
        is_running = (moves > 1) & (moves > 0.2 * moves.max(initial=0))
        return [term for term, runs in zip(own.terms, is_running, strict=True) if runs]

    def coverage(self, level: float) -> Verdict:
        count, held = len(self.rows), float(self.left_out.is_covered(level).mean())
        p_value = float(
            2 * special.ndtr(-abs(held - level) / math.sqrt(level * (1 - level) / count))
        )
        finding = f"{100 * level:g}% leave-one-out intervals hold {held:.1%} of the rows."
        is_passed = p_value >= ALARM or abs(held - level) < (1 - level) / 2
        finding += "" if is_passed else f" {self._shape_cure()}"
        return Verdict("coverage", is_passed, finding, p_value, 0.4, ("spread", "tails"))

    def _shape_cure(self) -> str:
        """For errors that do not have the family's shape."""
        options, response = self.model.options, self.model.design.response
        if options.family == "gamma":
            return f'Model log({response.name}) with family="student_t".'
        if options.family == "gaussian":
            return 'Add family="student_t".'
        if options.df is not None:
            return "Leave out df, so that it is learned."
        if response.is_plain and self.rows.y.min() > 0:
            return f'Model log({response.name}), or use family="gamma".'
        return "Look for a predictor that the formula lacks."

    def spread(self) -> Verdict:
        sizes = np.abs(self.left_out.score)
        table, names, design = self.rows.table, self.directions, self.model.design
        thirds = {name: bins(table[name].to_numpy(dtype=float), 3) for name in names}
        thirds["the prediction"] = bins(self.left_out.mean, 3)
        for name in design.categories:
            if len(self.rows) >= _ROWS_IN_A_BIN * (self.rows.codes(name).max() + 1):
                thirds[name] = self.rows.codes(name)
        found = {
            name: self._shifts(codes, sizes / sizes.std())[0] for name, codes in thirds.items()
        }
        name = min(found, key=lambda one: found[one])
        means = np.bincount(thirds[name], sizes) / np.bincount(thirds[name])
        p_value, ratio = bonferroni(found[name], len(found)), means.max() / means.min()
        if p_value >= ALARM:
            return Verdict(
                "spread", True, "The residuals have the spread that is modelled.", p_value
            )
        finding = f"The residuals' spread changes {ratio:.1f}-fold with {name}"
        if ratio < _NOTABLE_SPREAD:
            return Verdict("spread", True, finding + _SLIGHT, p_value)
        finding += f". {self._spread_cure([name] if name in table else design.predictors)}"
        return Verdict("spread", False, finding, p_value, ratio / 2, ("curvature",))

    def _spread_cure(self, columns: list[str]) -> str:
        """A spread formula with these columns; one that it has already is given a curve."""
        options = self.model.options
        if not columns:
            return self._shape_cure()
        present = options.named_columns()["spread"]
        absent = [quote_name(name) for name in columns if name not in present]
        if not absent:
            curve = curve_cure(columns[0], self.rows.table[columns[0]])
            return f"Give the spread formula a curve. {curve}"
        spread = f'spread="{" + ".join(filter(None, [options.spread, *absent]))}"'
        if options.family == "gamma":
            return f'Model log({self.model.design.response.name}) with family="gaussian", {spread}.'
        return f"Add {spread}."

    def tails(self) -> Verdict:
        scores, chance = self.left_out.score, float(2 * special.ndtr(-_FAR))
        far = int((np.abs(scores) > _FAR).sum())
        p_value = float(special.bdtrc(far - 1, len(scores), chance)) if far else 1.0
        finding = (
            f"{far:,} of {len(scores):,} rows lie over {_FAR:g} sds from their prediction, where "
            f"{chance * len(scores):.1f} are expected."
        )
        if p_value >= ALARM or far < 3 * chance * len(scores):
            return Verdict("tails", True, finding, p_value)
        finding += f" Look for mistakes in them. {self._shape_cure()}"
        return Verdict("tails", False, finding, p_value, 0.5, ("spread", "curvature"))

    def influence(self) -> Verdict:
        is_high = self.left_out.pareto_k > LARGEST_K
        is_surprising = is_high & (np.abs(self.left_out.score) > _FAR + 0.5)
        if not is_surprising.any():
            return Verdict(
                "influence", True, "No row is both far from its prediction and decisive."
            )
        finding = (
            f"{is_surprising.sum():,} of {len(self.rows):,} rows (labelled "
            f"{listing(self.rows.table.index[is_surprising], 3)}) are far from their prediction "
            "and move the fit much. Check them, and see whether the answer holds without them."
        )
        return Verdict(
            "influence", False, finding, follows=("dispersion", "tails", "spread", "separation")
        )

    def dependence(self) -> Verdict:
        model, design = self.model, self.model.design
        if model.errors.columns:
            return Verdict("dependence", True, f"The errors are {model.errors.name}.")
        found = find_groups(
            self.rows.table,
            self.residuals,
            response=self.rows.y,
            passed_over={*design.response.columns, *design.columns},
        )
        for group in found:
            shift = self._shifts(group.codes, self.residuals)[1]
            # What the likeness within groups does to the variance of a mean.
            growth = 1 + shift**2 * (len(self.rows) / group.count - 1)
            if group.p_value < ALARM and growth > 1.5:
                cluster = "" if design.group_terms else f'cluster="{group.column}", or '
                finding = (
                    f"The rows are not independent: residuals are alike within the {group.count:,} "
                    f"groups of {group.column}. Add {cluster}the term "
                    f"(1 | {quote_name(group.column)})."
                )
                return Verdict("dependence", False, finding, group.p_value, math.sqrt(growth))
        is_unsearched = model.options.has_model_errors and not design.group_terms
        if is_unsearched and any(date_columns(self.rows.table)):
            errors = dependent_errors(self.at_mean.working_fit(prior_root_of(self.prior)))
            if errors and errors.p_value < ALARM:
                return not_independent(errors)
        finding = "No other column groups rows whose residuals are alike enough to matter."
        return Verdict("dependence", True, finding)
