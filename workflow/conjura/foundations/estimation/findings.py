"""The findings of a study of one proportion, rate or mean: its tables, charts and sentences."""

import math

import numpy as np
import pandas as pd

from conjura.core.errors import DataError, listing
from conjura.display.certainty import chance, telling
from conjura.display.chart import Chart
from conjura.display.digits import count, number, percent
from conjura.foundations.estimation import tables
from conjura.foundations.estimation.fits import Fit, as_distribution, fit_all
from conjura.foundations.estimation.settings import Estimation
from conjura.probability.charts import priors as belief_charts
from conjura.probability.priors.likelihoods import Likelihood
from conjura.study.findings import Findings, Table
from conjura.study.outputs import Form

_NEAR = 3.0  # standard errors
_SURPRISE = 1e-3


def findings(
    settings: Estimation, observed: dict[str, Likelihood], quantity: str, basis: str
) -> Findings:
    """`basis` says what was observed. `quantity` labels the axes, unless `labels` has the kind."""
    if settings.by and len(observed) < 2:
        raise DataError(f"Column {settings.by!r} holds only one group. Leave `by` out.")
    fits, quantity = fit_all(settings, observed), settings.labels.get(settings.kind, quantity)
    made = _tables(settings, fits, observed)
    estimates, classical = made["estimates"].frame, made["frequentist"].frame
    return Findings(
        answer=f"From {basis}, {_answer(settings, estimates, made)}",
        tables={name: made[name] for name in _shared(settings, "table")},
        charts=_charts(settings, fits, estimates, classical, quantity),
        warnings=_conflicts(settings, fits, classical) + _many_groups(len(observed)),
        notes=[] if settings.beliefs() else [f"The prior is {_words(settings)}."],
    )


def _words(settings: Estimation) -> str:
    words = {"flat": "flat", "jeffreys": "Jeffreys'"}
    return " or ".join(words[str(word)] for word in settings.named_priors().values())


def _tables(
    settings: Estimation, fits: list[Fit], observed: dict[str, Likelihood]
) -> dict[str, Table]:
    level, kind, wanted = percent(settings.level), settings.kind, settings.names("table")
    estimates = tables.estimates(fits, settings.level)
    posterior = estimates[["term", "mean", "sd", "lower", "upper"]]
    classical, variances = tables.classical(settings, observed), ""
    if "variance_biased" in classical:
        variances = " The variance has divisor n (biased) or n − 1, and a chi-squared interval."
    made = {
        "posterior": Table(
            posterior, f"The estimated {kind}, with its sd and {level} equal-tail interval."
        ),
        "estimates": Table(
            estimates.drop(columns="sd"),
            "The mean, median and mode are best under squared, absolute and all-or-nothing loss. "
            f"The {level} credible interval has three forms: exact with equal tails, by the normal "
            "approximation, and of highest density.",
            _approximation(estimates),
        ),
        "frequentist": Table(
            classical,
            f"The maximum-likelihood estimate, with its {level} confidence interval.{variances}",
        ),
    }
    if "comparisons" in wanted:
        made["comparisons"] = _comparisons(settings, fits, len(observed))
    if settings.threshold is not None:
        made["hypothesis"] = Table(
            tables.hypothesis(fits, settings.threshold),
            f"Is the {kind} above {settings.threshold:g}? Its chance before and after the data, "
            "and Bayes factors: for above against not above, and for the prior against exactly "
            "that value. An improper prior has none.",
        )
    if "priors" in wanted:
        made["priors"] = Table(
            tables.priors(settings, fits),
            "Each prior, its worth in observations if it is conjugate, and its evidence: the "
            "probability that it gave to the data. Any Bayes factor is against the best of them.",
        )
    if "weights" in wanted:
        weights = tables.weights(settings, fits)
        top = weights.loc[weights["weight"] == weights["weight"].max()]
        made["weights"] = Table(
            weights,
            "Prior weights as stated, and normalised to a density (or to probabilities, if only "
            "the listed values are possible).",
            f"The greatest weight lies at {', '.join(f'{x:g}' for x in top['value'][:8])}.",
        )
    return made


def _comparisons(settings: Estimation, fits: list[Fit], groups: int) -> Table:
    frame = tables.comparisons(settings, fits)
    # The first prior speaks, since choosing a prior by its result would overstate the case.
    pairs = frame[frame["prior"] == frame["prior"].iloc[0]] if settings.priors else frame
    clearest = pairs.iloc[int(pairs[["chance_greater", "chance_less"]].max(axis=1).argmax())]
    high, low, sure = clearest["group"], clearest["other"], clearest["chance_greater"]
    if clearest["chance_less"] > sure:
        high, low, sure = low, high, clearest["chance_less"]
    under = f"Under the prior {clearest['prior']!r}, the" if settings.priors else "The"
    among = f", the clearest of {len(pairs):,} comparisons" if len(pairs) > 1 else ""
    which = (
        "each pair of groups"
        if groups <= tables.MOST_GROUPS_IN_PAIRS
        else "each group against the first"
    )
    return Table(
        frame,
        f"For {which}: the chance that the group's {settings.kind} is greater or "
        f"less than the other's, their difference with its {percent(settings.level)} credible "
        "interval, and the frequentist interval and p-value.",
        f"{under} chance that {high!r} has a higher {settings.kind} than {low!r} "
        f"is {chance(sure)}{among}.",
    )


def _span(estimates: pd.DataFrame) -> str:
    ranked = estimates.sort_values("mean", kind="stable")
    low, high = ranked.iloc[0], ranked.iloc[-1]
    # Enough digits to show a small gap, but not one that is lost in the uncertainty.
    width = low["upper"] - low["lower"]
    width = min(width, max(10 * (high["mean"] - low["mean"]), width / 10))
    ends = [f"{telling(row['mean'], width)} for {row['term']!r}" for row in (low, high)]
    return f"from {ends[0]} to {ends[1]}"


def _approximation(estimates: pd.DataFrame) -> str:
    exact, normal = estimates[["lower", "upper"]], estimates[["normal_lower", "normal_upper"]]
    shift = float(np.abs(exact.to_numpy() - normal.to_numpy()).max())
    if math.isinf(shift):
        return "There is no normal approximation where the posterior's sd is infinite."
    if shift <= 1e-6 * estimates["sd"].max():
        return "The normal approximation gives the same limits."
    return f"The normal approximation moves a limit by at most {number(shift, 2)}."


def _answer(settings: Estimation, estimates: pd.DataFrame, made: dict[str, Table]) -> str:
    if len(estimates) > 1:
        rest = f" {made['comparisons'].reading}" if settings.is_grouped else ""
        return f"the estimated {settings.kind} runs {_span(estimates)}.{rest}"
    row = estimates.iloc[0]
    mean, lower, upper = (
        telling(row[key], row["upper"] - row["lower"]) for key in ("mean", "lower", "upper")
    )
    answer = (
        f"the {settings.kind} is estimated at {mean}, and lies between {lower} and {upper} with "
        f"probability {percent(settings.level)}."
    )
    if settings.threshold is not None:
        above = made["hypothesis"].frame["chance_above"].iloc[0]
        answer += f" The chance that it is above {settings.threshold:g} is {chance(above)}."
    return answer


def _charts(
    settings: Estimation,
    fits: list[Fit],
    estimates: pd.DataFrame,
    classical: pd.DataFrame,
    quantity: str,
) -> dict[str, Chart]:
    charts, first = {}, [fit for fit in fits if fit.group == fits[0].group]
    if settings.beliefs():
        priors = {fit.prior_name: as_distribution(fit.prior) or fit.prior for fit in first}
        charts["priors"] = belief_charts.prior_chart(priors, fits[0].likelihood, quantity)
    reading = f"The posterior means run {_span(estimates)}." if len(fits) > 1 else ""
    if settings.is_grouped:
        keyed = estimates.assign(group=[f.group for f in fits], prior=[f.prior_name for f in fits])
        by = settings.labels.get(settings.by or "", settings.by or "")
        charts["groups"] = belief_charts.group_chart(
            keyed, classical, settings.level, quantity, by, reading
        )
    else:
        posteriors = {fit.prior_name: fit.posterior for fit in fits}
        charts["posteriors"] = belief_charts.posterior_chart(
            posteriors, classical["estimate"].iloc[0], quantity, reading
        )
    return charts


def _conflicts(settings: Estimation, fits: list[Fit], classical: pd.DataFrame) -> list[str]:
    """Priors under which the data are a surprise, so that the posterior suits neither."""
    errors = dict(zip(classical["term"], classical["standard_error"], strict=True))
    surprised = []
    for fit in fits:
        prior = as_distribution(fit.prior)
        if prior is None or fit.prior_name not in settings.beliefs():
            continue
        peak = fit.likelihood.peak()
        reach = _NEAR * float(np.fmax(errors[fit.group or settings.kind], fit.posterior.std()))
        # A vague prior gives little to any narrow range, and that is no conflict.
        expected = min(1, reach / prior.std()) if prior.std() else 1
        if (
            math.isfinite(peak + reach)
            and prior.probability(peak - reach, peak + reach) < _SURPRISE * expected
        ):
            surprised.append(fit.term if fit.term != settings.kind else "the prior")
    if not surprised:
        return []
    return [
        f"Prior and data disagree in {count(len(surprised), 'case')} ({listing(surprised, 6)}): "
        "the prior gave almost no probability to values near the maximum-likelihood estimate. "
        "Check the prior and its units."
    ]


def _many_groups(groups: int) -> list[str]:
    if groups <= tables.MOST_GROUPS_IN_PAIRS:
        return []
    return [
        f"Each of the {groups:,} groups is estimated alone, so a few will stand out by chance. "
        "A prior as narrow as the groups' true spread guards against that."
    ]


def _shared(settings: Estimation, form: Form) -> list[str]:
    """The outputs that every kind of estimation has."""
    return [output.name for output in Estimation.outputs(settings) if output.form == form]
