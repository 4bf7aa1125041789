"""The sentences and captions of a study of one proportion, mean or rate."""

import math

import numpy as np
import pandas as pd

from conjura.core.errors import listing
from conjura.display.certainty import chance, margin_of, to_margin, with_interval
from conjura.display.digits import count, number, percent
from conjura.display.labels import name_and_unit, with_unit
from conjura.foundations.estimation.settings import (
    MOST_GROUPS_IN_PAIRS,
    Estimation,
    MeanStudy,
    ProportionStudy,
)
from conjura.study.numbers import Numbers

_SLIGHT = 0.25  # of an interval's width: a prior that moves the estimate less matters little
_ASSUMED = {
    "proportion": "independent",
    "mean": "independent and roughly bell-shaped",
    "rate": "independent and at a steady rate",
}


def quantity(settings: Estimation) -> str:
    """The label of the unknown's axis."""
    name = {"proportion": "Proportion", "rate": "Rate (events per unit of exposure)"}
    mean = "Mean"
    if isinstance(settings, MeanStudy) and settings.value:
        mean = f"{settings.labels.get(settings.value, settings.value)}: mean"
    return settings.labels.get(settings.kind, name.get(settings.kind, mean))


def subject(settings: Estimation) -> tuple[str, str]:
    """The unknown in a sentence, and its unit. A proportion is given as a percentage."""
    kind, labels, given = settings.kind, settings.labels, dict(settings)
    name, unit = name_and_unit(kind, labels)
    key = next((key for key in settings.column_keys if isinstance(given[key], str)), None)
    if key and kind not in labels:
        of, unit = name_and_unit(given[key], labels)
        name = f"mean {of}" if kind == "mean" and given[key] in labels else f"{kind} of {of}"
        if key == "waits":
            name, unit = "rate of events", f"per unit of {of}"
        elif isinstance(exposure := given.get("exposure"), str):
            unit = f"per unit of {name_and_unit(exposure, labels)[0]}"
        elif given.get("success") is not None:
            name = f"proportion of rows where {of} is {given['success']!r}"
    return name, "%" if kind == "proportion" else unit


def _scale(settings: Estimation) -> int:
    return 100 if settings.kind == "proportion" else 1


def _amount(settings: Estimation, value: float, margin: float) -> str:
    scale, unit = _scale(settings), subject(settings)[1]
    digits = to_margin(scale * value, scale * margin) if margin else f"{scale * value:g}"
    return with_unit(digits, unit)


def _margin(row: pd.Series) -> float:
    return margin_of(row["mean"], row["lower"], row["upper"])


def answer(settings: Estimation, numbers: Numbers) -> str:
    frames, (name, unit) = numbers["tables"], subject(settings)
    if len(estimates := frames["estimates"]) > 1:
        if settings.is_grouped:
            clearest = clearest_comparison(settings, frames["comparisons"])
            return f"The {name} runs {span(settings, estimates)}. {clearest}"
        (low, _), (high, _) = _extremes(settings, estimates)
        found = f"{low} to {high}, depending on the prior"
        found = f"{low} under each prior" if low == high else found
        margin = _margin(estimates.loc[estimates["lower"].idxmin()])
        least = _amount(settings, estimates["lower"].min(), margin)
        most = _amount(settings, estimates["upper"].max(), margin)
        return (
            f"The {name} is about {found}. "
            f"Together, the {percent(settings.level)} intervals reach from {least} to {most}."
        )
    centre, lower, upper = _scale(settings) * estimates.iloc[0][["mean", "lower", "upper"]]
    text = f"The {name} is about {with_interval(centre, lower, upper, settings.level, unit)}."
    if settings.threshold is not None:
        above, threshold = frames["hypothesis"]["chance_above"].iloc[0], settings.threshold
        text += (
            f" The chance that it is above {_amount(settings, threshold, 0)} is {chance(above)}."
        )
    return text


def trust(settings: Estimation, numbers: Numbers) -> str:
    """What the answer rests on, and how much of it is owed to the prior."""
    estimates, plain = numbers["tables"]["estimates"], numbers["tables"]["frequentist"]
    text = f"It rests on {_basis(settings, numbers['totals'])}, taken as {_ASSUMED[settings.kind]}."
    if settings.is_grouped:
        return text
    if len(estimates) > 1:
        width = (estimates["upper"] - estimates["lower"]).min()
        if np.ptp(estimates["mean"]) <= _SLIGHT * width:
            return f"{text} The priors lead to nearly the same answer, so the data decide it."
        return f"{text} The priors lead to different answers: these data do not settle it."
    row, alone = estimates.iloc[0], plain["estimate"].item()
    if settings.proper_priors() and math.isfinite(alone):
        return f"{text} Without the prior, it would be {_amount(settings, alone, _margin(row))}."
    return text


def facts(settings: Estimation, numbers: Numbers) -> dict[str, str]:
    models = {"proportion": "binomial", "mean": "normal", "rate": "Poisson process"}
    if "priors" in numbers["tables"]:
        forms = numbers["tables"]["priors"][["prior", "form"]].itertuples(index=False)
        priors = [f"{name}, {form}" if settings.priors else form for name, form in forms]
    else:
        names = {"flat": "flat", "jeffreys": "Jeffreys'"}
        priors = [names[str(word)] for word in settings.named_priors().values()]
    return {
        "Model": models[settings.kind] + (", for each group apart" if settings.is_grouped else ""),
        "Priors": "; ".join(priors),
        "Data": _basis(settings, numbers["totals"]),
    }


def conditional(settings: MeanStudy, table: pd.DataFrame) -> str:
    ((other, at),) = settings.given.items()
    name, unit = name_and_unit(str(settings.value), settings.labels)
    known, its_unit = name_and_unit(other, settings.labels)
    centre, lower, upper = table.iloc[1][["mean", "lower", "upper"]]
    return (
        f"Where the {known} is {with_unit(f'{at:g}', its_unit)}, "
        f"the {name} of a single case is expected to be "
        f"{with_interval(centre, lower, upper, settings.level, unit)}."
    )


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
    name, unit = subject(settings)
    name += f" ({unit})" if unit and kind != "proportion" else ""
    few = len(classical) <= MOST_GROUPS_IN_PAIRS
    made = {
        "posterior": f"The {name}, with its sd and {level} interval.",
        "estimates": (
            "Three estimates: the mean, the median and the mode, which are best under squared, "
            f"absolute and all-or-nothing loss. Then the {level} credible interval in three forms: "
            "exact, by the normal approximation, and of highest density."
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
            "Each prior, its prior sample size if it is conjugate, and its log evidence. "
            "Any Bayes factor is against the best of them."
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
            f"{settings.labels.get(str(settings.value), settings.value)} in one row, overall and "
            f"given {min(settings.given)}, with {level} limits. The Gaussian that maximum "
            "likelihood fits to both columns is taken as known."
        )
    return made


def clearest_comparison(settings: Estimation, frame: pd.DataFrame) -> str:
    # The first prior speaks, since choosing a prior by its result would overstate the case.
    pairs = frame[frame["prior"] == frame["prior"].iloc[0]] if settings.priors else frame
    clearest = pairs.iloc[int(pairs[["chance_greater", "chance_less"]].max(axis=1).argmax())]
    high, low, sure = clearest["group"], clearest["other"], clearest["chance_greater"]
    if clearest["chance_less"] > sure:
        high, low, sure = low, high, clearest["chance_less"]
    name = subject(settings)[0]
    under = f"Under the prior {clearest['prior']!r}, the" if settings.priors else "The"
    among = f", the clearest of {len(pairs):,} comparisons" if len(pairs) > 1 else ""
    return (
        f"{under} chance that {high!r} has a higher {name} than {low!r} is {chance(sure)}{among}."
    )


def greatest_weight(weights: pd.DataFrame) -> str:
    top = weights.loc[weights["weight"] == weights["weight"].max()]
    return f"The greatest weight lies at {', '.join(f'{x:g}' for x in top['value'][:8])}."


def _extremes(settings: Estimation, estimates: pd.DataFrame) -> list[tuple[str, str]]:
    """The lowest and the highest estimate, each with its name."""
    ranked = estimates.sort_values("mean", kind="stable")
    ends = ranked.iloc[0], ranked.iloc[-1]
    return [(_amount(settings, row["mean"], _margin(row)), row["term"]) for row in ends]


def span(settings: Estimation, estimates: pd.DataFrame) -> str:
    (low, lowest), (high, highest) = _extremes(settings, estimates)
    return f"from {low} for {lowest!r} to {high} for {highest!r}"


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
