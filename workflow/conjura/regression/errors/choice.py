"""Which errors a fit uses: those that were stated, or the ones that the data call for."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import special

from conjura.core.arrays import Floats, Integers
from conjura.core.errors import DataError, listing
from conjura.design.levels import factorize
from conjura.regression.errors import sandwich as sandwiches
from conjura.regression.errors import serial
from conjura.regression.errors.groups import find_groups, with_blanks_apart
from conjura.regression.errors.sandwich import Sandwich
from conjura.regression.errors.working import ALONE, WorkingFit
from conjura.regression.options import RegressionOptions

Kind = Literal["iid", "robust", "serial", "cluster"]

LEAST_DF = 6
"""With fewer residual degrees of freedom, the residuals say too little to overrule the model."""

LEVERAGE = "some coefficients rest on a few rows of high leverage"

_WIDER = 1.2  # a 95% interval that should be this much wider holds 90%
_SLIGHTLY_WIDER = 1.1
_ALARM = 0.007
_FEW_EFFECTIVE_ROWS, _SMALL_TABLE = 14, 100
_MOST_TRIED, _MOST_RIVALS = 20, 4


@dataclass(frozen=True)
class ErrorChoice:
    kind: Kind = "iid"
    sandwich: Sandwich | None = None
    cluster: list[str] = field(default_factory=list)
    time: str | None = None
    reason: str = ""
    """Why the data called for it; empty if it was stated."""
    widening: float = 1.0
    """The most that any coefficient's 95% interval grew."""
    p_value: float = math.nan

    @property
    def columns(self) -> list[str]:
        return [*self.cluster, *filter(None, [self.time])]

    @property
    def name(self) -> str:
        by = {
            "cluster": f"clustered by {listing(self.cluster)}",
            "serial": f"serial along {self.time!r}",
        }
        return by.get(self.kind, self.kind)

    @property
    def argument(self) -> str:
        """What states this choice."""
        if self.kind == "cluster":
            names = ", ".join(f'"{name}"' for name in self.cluster)
            return f"cluster={names}" if len(self.cluster) == 1 else f"cluster=[{names}]"
        return f'errors="{self.kind}"' + f', time="{self.time}"' * bool(self.time)

    def stated(self, options: RegressionOptions) -> RegressionOptions:
        """The options with this choice stated, if they left it to the data."""
        if options.cluster or options.is_survey:
            return options
        errors = "auto" if self.cluster else self.kind
        return options.model_copy(
            update={"errors": errors, "cluster": self.cluster, "time": self.time}
        )

    def notes(self, options: RegressionOptions) -> list[str]:
        """One line on what was chosen and why, unless the errors are the model's own."""
        if self.sandwich is None:
            return []
        grown = f"coefficients' intervals are up to {self.widening:.2f} times as wide as"
        if self.reason:
            return [
                f"The errors are {self.name}, as {self.reason}: {grown} under "
                'errors="iid", which overrules this choice.'
            ]
        name = "those of the survey's design" if options.is_survey else self.name
        return [f"The errors are {name}: {grown} with independent errors of one spread."]

    def to_stored(self) -> dict[str, Any]:
        stored = vars(self) | {"sandwich": self.sandwich and self.sandwich.to_stored()}
        return {key: value for key, value in stored.items() if key != "p_value"}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], size: int) -> "ErrorChoice":
        sandwich = stored["sandwich"] and Sandwich.from_stored(stored["sandwich"], size)
        return cls(**{**stored, "sandwich": sandwich})


def errors_of(fit: WorkingFit, options: RegressionOptions, sample: pd.DataFrame) -> ErrorChoice:
    """`sample` is the table before any row was dropped, from which a survey counts its units."""
    table = fit.rows.table
    if options.is_survey:
        sandwich = sandwiches.surveyed(fit, *_sampling_units(sample, fit.rows.kept, options))
        choice = ErrorChoice("cluster" if options.cluster else "robust", sandwich, options.cluster)
    elif options.cluster:
        codes = [_cluster_codes(fit, name) for name in options.cluster]
        choice = ErrorChoice("cluster", _clustered(fit, codes), options.cluster)
    elif options.errors == "robust":
        choice = ErrorChoice("robust", sandwiches.robust(fit)[0])
    elif options.chooses_errors:
        return called_for(fit, options.time)
    elif options.errors == "auto" and not any(_by_time(fit, options.time)):
        return ErrorChoice()
    else:
        assert options.time is not None
        sandwich = serial.serial(fit, serial.time_ranks(table[options.time]))
        choice = ErrorChoice("serial", sandwich, time=options.time)
    return _measured(choice, fit)


def called_for(fit: WorkingFit, time: str | None = None) -> ErrorChoice:
    """The errors that the data call for. Dependent errors allow for unequal spread as well."""
    if fit.df < LEAST_DF:
        return ErrorChoice()
    return dependent_errors(fit, time) or by_row(fit)


def dependent_errors(fit: WorkingFit, time: str | None = None) -> ErrorChoice | None:
    """Clustered or serial errors, if the data call for either: those that widen more."""
    found = (_measured(one, fit) for one in (*_by_group(fit), *_by_time(fit, time)))
    return max(found, key=lambda one: one.widening, default=None)


def _measured(choice: ErrorChoice, fit: WorkingFit) -> ErrorChoice:
    assert choice.sandwich is not None
    scales = np.maximum(choice.sandwich.widening(fit.basis), bool(choice.reason))
    limits = special.stdtrit(choice.sandwich.df, 0.975) / special.stdtrit(fit.df, 0.975)
    return replace(choice, widening=float((scales * limits).max()))


def by_row(fit: WorkingFit, kurtosis: float = 3.0) -> ErrorChoice:
    """Robust errors, if they widen an interval and the model's own errors would seldom do so.

    A variance that rests on few rows cannot be tested, so there less evidence is asked for.
    `kurtosis` is that of the residuals under the model's own errors.
    """
    sandwich, leverage = sandwiches.robust(fit)
    ratios = sandwich.widening(fit.basis)
    tried = np.argsort(-ratios)[: min(int((ratios > _SLIGHTLY_WIDER).sum()), _MOST_TRIED)]
    if not len(tried):
        return ErrorChoice()
    # Under the model's own errors each ratio² is about expected · χ²(df) / df.
    kept = 1 - fit.rows.absorbed_leverage(slice(None))
    inflation = np.where(kept - leverage > 1 - ALONE, kept / np.maximum(kept - leverage, 1e-16), 1)
    sums = np.zeros((3, len(tried)))
    for part, moves in fit.influences(tried):
        terms = np.square(moves) * inflation[part]
        sums += np.vecdot(moves, moves), terms.sum(axis=1), np.vecdot(terms, terms)
    expected, df = sums[1] / sums[0], sums[1] ** 2 / sums[2] * 2 / (kurtosis - 1)
    df *= min(fit.df / len(fit.rows), 1) if fit.rows.absorbed else 1
    p_values = special.chdtrc(df, df * ratios[tried] ** 2 / expected)
    is_unequal = p_values * len(ratios) < _ALARM
    doubt = (_FEW_EFFECTIVE_ROWS / df) ** 5 * min(_SMALL_TABLE / len(fit.rows), 1)
    if not (is_unequal | ((ratios[tried] > _WIDER) & (p_values * len(ratios) < doubt))).any():
        return ErrorChoice()
    reason = "the residuals' spread is unequal" if is_unequal.any() else LEVERAGE
    p_value = min(float(p_values.min()) * len(ratios), 1)
    return _measured(ErrorChoice("robust", sandwich, reason=reason, p_value=p_value), fit)


def _by_group(fit: WorkingFit) -> Iterator[ErrorChoice]:
    """The grouping that widens most, with a second if that widens an interval much further."""
    rows, design = fit.rows, fit.rows.design
    absorbed = rows.absorbed.columns if rows.absorbed else []
    found = find_groups(
        rows.table,
        fit.residuals,
        response=rows.y,
        passed_over={*design.response.columns, *design.numeric_predictors(rows.table)},
        terms={*design.categories, *absorbed},
        predictors=[*absorbed, *design.predictors],
    )[:_MOST_TRIED]
    each = [sandwiches.clustered(fit, one.codes) for one in found]
    ratios = np.array([_ratios(one, fit) for one in each])
    if not (found and ratios.max() > _SLIGHTLY_WIDER):
        return
    first = int(ratios.max(axis=1).argmax())
    chosen, sandwich, most = [found[first]], each[first], _WIDER
    for other in np.argsort(-ratios.max(axis=1), kind="stable")[1:_MOST_RIVALS]:
        both = sandwiches.two_way(fit, found[first].codes, found[other].codes)
        if (gain := (_ratios(both, fit) / np.maximum(ratios[first], 1)).max()) > most:
            chosen, sandwich, most = [found[first], found[other]], both, gain
    counts = " and ".join(f"{one.count:,}" for one in chosen)
    reason = f"residuals are alike within {'its' if len(chosen) == 1 else 'their'} {counts} groups"
    names = [one.column for one in chosen]
    yield ErrorChoice("cluster", sandwich, names, reason=reason, p_value=chosen[0].p_value)


def _ratios(sandwich: Sandwich, fit: WorkingFit) -> Floats:
    """The widening of each coefficient, and of the mean response.

    With a predictor far from zero, no coefficient stands for that mean. It is the first
    coordinate of the meat.
    """
    of_mean = math.sqrt(max(sandwich.meat[0, 0], 0)) if fit.rows.design.has_intercept else 1
    return np.append(sandwich.widening(fit.basis), of_mean)


def _by_time(fit: WorkingFit, time: str | None) -> Iterator[ErrorChoice]:
    table = fit.rows.table
    dated = [(time, serial.time_ranks(table[time]))] if time else list(serial.date_columns(table))
    for name, ranks in dated:
        rho, times = serial.autocorrelation(fit.residuals, ranks), int(ranks.max()) + 1
        p_value = float(special.ndtr(-abs(rho) * math.sqrt(times))) * 2 * len(dated)
        if p_value >= _ALARM:
            continue
        # Had the scores one lag, their variance would grow by (1 + ρ) / (1 - ρ).
        most = float(serial.persistence(fit, ranks).max())
        if 1 + most > _SLIGHTLY_WIDER**2 * (1 - most):
            reason = f"each residual has a correlation of {rho:.2f} with the one before"
            yield ErrorChoice(
                "serial", serial.serial(fit, ranks), [], name, reason, p_value=p_value
            )


def _clustered(fit: WorkingFit, codes: list[Integers]) -> Sandwich:
    return sandwiches.two_way(fit, *codes) if codes[1:] else sandwiches.clustered(fit, codes[0])


def _cluster_codes(fit: WorkingFit, name: str) -> Integers:
    codes = with_blanks_apart(fit.rows.codes(name))  # a grouping that was found may have blanks
    if not codes.any():
        raise DataError(f"cluster: {name!r} has one value, and errors need at least two clusters.")
    return codes


def _sampling_units(
    sample: pd.DataFrame, kept: Integers | slice, options: RegressionOptions
) -> tuple[Integers, Integers]:
    """Each fitted row's unit, and each unit's stratum. One whose rows were dropped still counts."""
    strata = factorize(sample[options.strata])[0] if options.strata else np.zeros(len(sample), int)
    within = factorize(sample[options.cluster[0]])[0] if options.cluster else np.arange(len(sample))
    span = int(within.max()) + 1
    keys: Floats = np.where((strata < 0) | (within < 0), np.nan, strata * span + within)
    units, found = pd.factorize(keys)
    return units[kept], pd.factorize(found // span)[0]
