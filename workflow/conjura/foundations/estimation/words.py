"""The sentences and captions of a study of one proportion, mean or rate."""

import math

import numpy as np
import pandas as pd

from conjura.core.errors import listing
from conjura.display.certainty import chance, telling
from conjura.display.digits import count, number, percent
from conjura.foundations.estimation.settings import (
    MOST_GROUPS_IN_PAIRS,
    Estimation,
    MeanStudy,
    ProportionStudy,
)
from conjura.study.numbers import Numbers


def quantity(settings: Estimation) -> str:
    """The label of the unknown's axis."""
    name = {"proportion": "Proportion", "rate": "Rate (events per unit of exposure)"}
    mean = "Mean"
    if isinstance(settings, MeanStudy) and settings.value:
        mean = f"{settings.labels.get(settings.value, settings.value)}: mean"
    return settings.labels.get(settings.kind, name.get(settings.kind, mean))


def answer(settings: Estimation, numbers: Numbers) -> str:
    frames, opening = numbers["tables"], f"From {_basis(settings, numbers['totals'])}, the"
    if len(estimates := frames["estimates"]) > 1:
        text = f"{opening} estimated {settings.kind} runs {span(estimates)}."
        if settings.is_grouped:
            text += f" {clearest_comparison(settings, frames['comparisons'])}"
        return text
    row = estimates.iloc[0]
    mean, lower, upper = (
        telling(row[key], row["upper"] - row["lower"]) for key in ("mean", "lower", "upper")
    )
    text = (
        f"{opening} {settings.kind} is estimated at {mean}, and lies between {lower} and {upper} "
        f"with probability {percent(settings.level)}."
    )
    if settings.threshold is not None:
        above = frames["hypothesis"]["chance_above"].iloc[0]
        text += f" The chance that it is above {settings.threshold:g} is {chance(above)}."
    return text


def _basis(settings: Estimation, totals: dict[str, float]) -> str:
    if isinstance(settings, MeanStudy):
        known = f" with a known sd of {settings.sd:g}" if settings.sd else ""
        return count(int(totals["observations"]), "observation") + known
    if isinstance(settings, ProportionStudy):
        successes = count(int(totals["successes"]), "success", "successes")
        return f"{successes} in {count(int(totals['trials']), 'trial')}"
    events = count(int(totals["events"]), "event")
    return f"{events} in an exposure of {number(totals['exposure'], 3)}"


def captions(settings: Estimation, classical: pd.DataFrame) -> dict[str, str]:
    """Of the tables, by name. `classical` has a row for each group."""
    level, kind, variances = percent(settings.level), settings.kind, ""
    if "variance_biased" in classical:
        variances = " The variance has divisor n (biased) or n − 1, and a chi-squared interval."
    few = len(classical) <= MOST_GROUPS_IN_PAIRS
    made = {
        "posterior": f"The estimated {kind}, with its sd and {level} equal-tail interval.",
        "estimates": (
            "The mean, median and mode are best under squared, absolute and all-or-nothing loss. "
            f"The {level} credible interval has three forms: exact with equal tails, by the normal "
            "approximation, and of highest density."
        ),
        "frequentist": (
            f"The maximum-likelihood estimate, with its {level} confidence interval.{variances}"
        ),
        "comparisons": (
            f"For {'each pair of groups' if few else 'each group against the first'}: the chance "
            f"that the group's {kind} is greater or less than the other's, their difference with "
            f"its {level} credible interval, and the frequentist interval and p-value."
        ),
        "priors": (
            "Each prior, its prior sample size (worth) if it is conjugate, and its evidence: the "
            "probability that it gave to the data. Any Bayes factor is against the best of them."
        ),
        "weights": (
            "Prior weights as stated, and normalised to a density (or to probabilities, if only "
            "the listed values are possible)."
        ),
    }
    if settings.threshold is not None:
        made["hypothesis"] = (
            f"Is the {kind} above {settings.threshold:g}? Its chance before and after the data, "
            "and Bayes factors: for above against not above, and for the prior against exactly "
            "that value. An improper prior has none."
        )
    if isinstance(settings, ProportionStudy) and settings.truth:
        made["error"] = (
            "The root mean squared error of each estimate over repeated samples, if the true "
            f"proportion is {settings.truth:g}."
        )
    if isinstance(settings, MeanStudy) and settings.given:
        made["conditional"] = (
            f"One value of {settings.value} under the maximum-likelihood Gaussian of both columns, "
            f"overall and given {min(settings.given)}, with {level} limits. "
            "The fit is taken as known."
        )
    return made


def clearest_comparison(settings: Estimation, frame: pd.DataFrame) -> str:
    # The first prior speaks, since choosing a prior by its result would overstate the case.
    pairs = frame[frame["prior"] == frame["prior"].iloc[0]] if settings.priors else frame
    clearest = pairs.iloc[int(pairs[["chance_greater", "chance_less"]].max(axis=1).argmax())]
    high, low, sure = clearest["group"], clearest["other"], clearest["chance_greater"]
    if clearest["chance_less"] > sure:
        high, low, sure = low, high, clearest["chance_less"]
    under = f"Under the prior {clearest['prior']!r}, the" if settings.priors else "The"
    among = f", the clearest of {len(pairs):,} comparisons" if len(pairs) > 1 else ""
    return (
        f"{under} chance that {high!r} has a higher {settings.kind} than {low!r} "
        f"is {chance(sure)}{among}."
    )


def greatest_weight(weights: pd.DataFrame) -> str:
    top = weights.loc[weights["weight"] == weights["weight"].max()]
    return f"The greatest weight lies at {', '.join(f'{x:g}' for x in top['value'][:8])}."


def span(estimates: pd.DataFrame) -> str:
    ranked = estimates.sort_values("mean", kind="stable")
    low, high = ranked.iloc[0], ranked.iloc[-1]
    # Enough digits to show a small gap, but not one that is lost in the uncertainty.
    width = low["upper"] - low["lower"]
    width = min(width, max(10 * (high["mean"] - low["mean"]), width / 10))
    ends = [f"{telling(row['mean'], width)} for {row['term']!r}" for row in (low, high)]
    return f"from {ends[0]} to {ends[1]}"


def approximation(estimates: pd.DataFrame) -> str:
    exact, normal = estimates[["lower", "upper"]], estimates[["normal_lower", "normal_upper"]]
    shift = float(np.abs(exact.to_numpy() - normal.to_numpy()).max())
    if math.isinf(shift):
        return "There is no normal approximation where the posterior's sd is infinite."
    if shift <= 1e-6 * estimates["sd"].max():
        return "The normal approximation gives the same limits."
    return f"The normal approximation moves a limit by at most {number(shift, 2)}."


def warnings(settings: Estimation, numbers: Numbers) -> list[str]:
    found = []
    if terms := ["the prior" if term == settings.kind else term for term in numbers["conflicts"]]:
        found.append(
            f"Prior and data disagree in {count(len(terms), 'case')} ({listing(terms, 6)}): "
            "the prior gave almost no probability to values near the maximum-likelihood estimate. "
            "Check the prior and its units."
        )
    if (groups := len(numbers["tables"]["frequentist"])) > MOST_GROUPS_IN_PAIRS:
        found.append(
            f"Each of the {groups:,} groups is estimated alone, so a few will stand out by chance. "
            "A prior as narrow as the groups' true spread guards against that."
        )
    if dispersion := numbers.get("overdispersion"):
        found.append(
            f"The rows vary {number(dispersion, 2)} times as much as one rate allows, so the "
            f"intervals are too narrow by a factor of about {number(dispersion**0.5, 2)}. "
            "Split the rows into groups that share a rate, or study their mean instead."
        )
    return found


def notes(settings: Estimation) -> list[str]:
    if settings.proper_priors():
        return []
    names = {"flat": "flat", "jeffreys": "Jeffreys'"}
    priors = " or ".join(names[str(word)] for word in settings.named_priors().values())
    return [f"The prior is {priors}."]
