"""Technical terms in plain words. The report explains each one where it first stands."""

import re
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class GlossaryEntry:
    name: str
    meaning: str
    pattern: str = ""
    """How a text may spell it, if not just as its name. Case is ignored, and so is a final s."""

    @cached_property
    def anchor(self) -> str:
        return "term-" + re.sub(r"[^a-z0-9]+", "-", self.name.lower()).strip("-")


_Entry = GlossaryEntry

# Where two patterns match at one place, the earlier entry is taken.
GLOSSARY = [
    # Estimates
    _Entry(
        "confidence interval",
        "The classical counterpart of a credible interval: a range from a method that, over many "
        "samples, would hold the true value as often as stated.",
    ),
    _Entry(
        "HDI",
        "Highest-density interval: the shortest range that holds the stated probability.",
        r"HDI|highest[- ]density",
    ),
    _Entry(
        "credible interval",
        "A range that holds the true value with the stated probability, given the data and the "
        "model. A 95% interval leaves a 1 in 40 chance on each side; the wider, the less is known.",
        r"credible interval|[\d.]+% (?:equal-tail |credible )*interval",
    ),
    _Entry(
        "predictive",
        "About a single new observation, which varies more than an average does.",
        r"(?:posterior |prior )?predictive",
    ),
    _Entry(
        "prior sample size", "The number of observations that would say as much as the prior does."
    ),
    _Entry(
        "flat prior",
        "A prior that favours no value, and so leaves the answer to the data. It is improper if "
        "it spreads over all numbers, and then cannot be weighed against another.",
        r"(?:flat|improper|reference) prior",
    ),
    _Entry(
        "conjugate",
        "Of a prior: having the same form as its posterior, so that a formula gives the answer.",
    ),
    _Entry("prior", "What is assumed about an unknown before the data are seen."),
    _Entry("posterior", "What is known about an unknown once the data are added to the prior."),
    _Entry(
        "sd",
        "Standard deviation: the typical distance from the mean. For an estimate, about how far "
        "off it may be. Also written sigma or σ, for the scatter of the data around a model.",
        r"(?-i:sd)|sigma",
    ),
    _Entry(
        "standard error",
        "About how far an estimate would move from one sample to the next.",
        r"standard error|(?-i:se)",
    ),
    _Entry("median", "The middle value: half lies below it, and half above."),
    _Entry("mode", "The single most probable value."),
    _Entry(
        "density",
        "A curve that is high where values are probable. The area under it is probability.",
        r"densit(?:y|ie)",
    ),
    _Entry(
        "normal distribution",
        "The symmetric bell curve, also called Gaussian.",
        r"normal (?:distribution|approximation|curve)|Gaussian",
    ),
    _Entry(
        "maximum likelihood",
        "The classical estimate: the value under which the data are most probable, with no prior.",
        r"maximum[- ]likelihood",
    ),
    _Entry(
        "p-value",
        "How often chance alone would give a result this extreme. A small one speaks against "
        "chance.",
        r"p[- ]value",
    ),
    _Entry(
        "Bayes factor",
        "How many times as probable the data are under one claim as under another. 1 favours "
        "neither, and 10 is strong support. On a log scale, those are 0 and 2.3.",
    ),
    _Entry(
        "log evidence",
        "How probable a model and its prior made the data, on a log scale. Higher is better.",
    ),
    _Entry(
        "correlation",
        "How closely two things move together, from -1 (opposite ways) through 0 (unrelated) to 1.",
    ),
    # Regression
    _Entry(
        "coefficient",
        "How much the modelled value changes with one more unit of a term, the others staying "
        "as they are.",
    ),
    _Entry("intercept", "The modelled value where every other term is zero, or at its baseline."),
    _Entry(
        "least squares",
        "The classical fit (OLS): the line with the smallest squared misses, with no prior.",
        r"OLS|least[- ]square",
    ),
    _Entry("residual", "What a model misses in one row: the actual value less the fitted one."),
    _Entry(
        "R²",
        "The share of the variation in the data that the model accounts for, from 0 to 1.",
    ),
    _Entry(
        "elpd",
        "A score of how well a model predicts rows that it was not fitted to. Higher is better. "
        "It depends on the data's units, so only differences between models have meaning.",
    ),
    _Entry(
        "cross-validation",
        "Testing a model on rows that were left out of its fit, each in turn. Leave-one-out (loo) "
        "does so a row at a time.",
        r"cross-validat\w+|leave-one-out|loo",
    ),
    _Entry(
        "robust errors",
        "Intervals that allow for rows that scatter unequally, follow each other in time, or are "
        "alike within groups (clusters).",
        r"(?:robust|serial|clustered) (?:standard )?error|clustered by",
    ),
    _Entry(
        "odds",
        "The chance of an event divided by the chance of none. An odds ratio of 1 is no effect.",
        r"(?:log[- ])?odds(?: ratio)?",
    ),
    _Entry(
        "Student t",
        "A bell curve with more room for extreme values than the normal one.",
        r"Student(?:'s)? t",
    ),
    _Entry(
        "Box-Cox",
        "A rescaling by a power that evens out a series' swings: 1 leaves it as it is, 0.5 is like "
        "a square root, and 0 is the logarithm.",
    ),
    _Entry("spline", "A smooth curve whose shape is learned from the data."),
    _Entry(
        "df",
        "Degrees of freedom. The fewer there are, the more room is left for extreme values; above "
        "30 they hardly matter.",
        r"df|degrees of freedom",
    ),
    # Forecasts and scores
    _Entry(
        "backtest",
        "A trial on the past: forecasts made from earlier dates, with only what was known then, "
        "and compared with what happened.",
    ),
    _Entry(
        "baseline",
        "A simple or classical method, which a model should beat to be worth its while.",
        r"(?<=[Aa] )baseline|(?<=best )baseline",
    ),
    _Entry(
        "CRPS",
        "The average miss of a forecast, in the data's units, with its whole range of outcomes "
        "counted and not only its centre. Lower is better.",
    ),
    _Entry(
        "MASE",
        "A forecast's average miss, divided by that of repeating the last value or season in the "
        "past. Lower is better, and under 1 beats that repetition.",
    ),
    _Entry(
        "quantile loss",
        "Like CRPS, but as a share of the values' size, so that series can be compared.",
    ),
    _Entry(
        "AutoReg",
        "A classical forecast to compare ours with: an autoregression on many past values, fitted "
        "by least squares.",
    ),
    _Entry(
        "RMSE",
        "Root mean squared error: a typical miss, in the data's units, with large misses counting "
        "most. Lower is better. Its square is the MSE.",
        r"R?MSE|(?:root )?mean squared error",
    ),
    _Entry(
        "coverage",
        "The share of actual values that fell within their intervals. Honest 95% intervals hold "
        "about 95%, and are then called calibrated.",
        r"coverage|calibrat(?:ion|ed)",
    ),
    _Entry(
        "autoregression",
        "A model that predicts each value from those just before it. AR(3) uses the last three.",
        r"autoregression|AR\(\d+\)",
    ),
    _Entry(
        "autocorrelation",
        "How much each value resembles the one a given number of steps (the lag) before it, from "
        "-1 to 1.",
        r"autocorrelation|serial correlation",
    ),
    _Entry("lag", "A number of steps back in time. Lag 1 is the value just before.", r"lag\d*"),
    _Entry(
        "naive forecast",
        "One that repeats the last value or, if seasonal, the value of one season before.",
        r"(?:seasonal )?naive(?! Bayes)|persistence",
    ),
    _Entry(
        "stationary",
        "Of a series: returning to a steady level, and not drifting away for good.",
        r"stationar(?:y|ity)",
    ),
    _Entry(
        "held out",
        "Kept from the model while it was fitted, so as to test it fairly.",
        r"held[- ]out|holdout",
    ),
    _Entry(
        "log loss",
        "A penalty for giving a low probability to what then happened. Lower is better.",
    ),
    _Entry(
        "Brier score",
        "The mean squared gap between a probability and what happened. Lower is better.",
        r"Brier(?: score)?",
    ),
    _Entry(
        "naive Bayes", "A classifier that weighs each predictor's evidence apart from the others'."
    ),
    # Missing values and simulation
    _Entry(
        "fmi",
        "Fraction of missing information: the share of an estimate's uncertainty that is due to "
        "blank cells.",
        r"fmi|fraction of missing information",
    ),
    _Entry(
        "imputation",
        "Filling blank cells with plausible values. It is done many times over, so that the "
        "doubt about them carries into the answer.",
        r"imputation|imputed",
    ),
    _Entry(
        "Rubin's rules",
        "How the answers from several filled-in tables are pooled into one, with a wider interval "
        "where they differ.",
    ),
    _Entry(
        "EM",
        "A classical method that finds the best-fitting values for data with blanks.",
        "(?-i:EM)",
    ),
    _Entry(
        "R-hat",
        "Whether separate runs of a simulation agree. 1.00 is agreement; above 1.01 they should "
        "run longer.",
        r"R-?hat",
    ),
    _Entry(
        "ESS",
        "Effective sample size: how many independent draws a simulation is worth. 400 is enough "
        "for most purposes.",
        r"ESS|effective sample size",
    ),
    _Entry(
        "Monte Carlo error",
        "How far an estimate may move if the simulation is run with another seed.",
        r"(?:Monte Carlo|MC) error",
    ),
    _Entry(
        "Gibbs sampling",
        "A simulation that draws each unknown in turn, given the others. One run is a chain.",
        r"Gibbs(?: sampling)?|MCMC",
    ),
    _Entry(
        "importance sampling",
        "A simulation that draws from a rough answer, and weights each draw to correct it.",
    ),
    _Entry(
        "Pareto k",
        "A check on a simulation that reweights its draws. Under 0.7 it can be trusted.",
    ),
]
