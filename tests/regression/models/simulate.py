"""Tables drawn from known models, with numpy's own generators, to test calibration and coverage."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import special, stats

import conjura as cj

SCALE = {"family": "half_normal", "scale": 1}
SHAPE = {"family": "inverse_gamma", "shape": 3, "scale": 6}


@dataclass(frozen=True)
class Scenario:
    family: str
    rows: int = 20
    groups: str = ""
    size: int = 4
    """Of the groups g. Any groups h cross them."""
    options: dict = field(default_factory=dict)

    @property
    def formula(self):
        return "y ~ x" + f" + {self.groups}" * bool(self.groups)


SCENARIOS = {
    "binomial": Scenario("binomial"),
    "trials": Scenario("binomial", options={"trials": "m"}),
    "poisson": Scenario("poisson", options={"exposure": "m"}),
    "negative_binomial": Scenario("negative_binomial"),
    "gamma": Scenario("gamma"),
    "ordinal": Scenario("ordinal"),
    "student_t": Scenario("student_t", options={"df": 4}),
    "spread": Scenario("gaussian", options={"spread": "x"}),
    "binary in fours": Scenario("binomial", 80, "(1 | g)"),
    "five groups": Scenario("gaussian", 30, "(1 | g)", 6),
    "slopes": Scenario("gaussian", 60, "(1 + x | g)", 6),
    "crossed counts": Scenario("poisson", 60, "(1 | g) + (1 | h)", 5),
}


def prior_of(scenario):
    prior = {"coefficients": {"mean": 0, "sd": 1}}
    if "spread" in scenario.options:
        prior["spread"] = {"mean": 0, "sd": 0.5}
    elif scenario.family in ("gaussian", "student_t"):
        prior["sigma"] = {"family": "inverse_gamma", "shape": 4, "scale": 3}
    prior |= {"shape": SHAPE} if scenario.family in ("gamma", "negative_binomial") else {}
    prior |= {"cutpoints": {"mean": 0, "sd": 1.5}} if scenario.family == "ordinal" else {}
    return prior | ({"group_sd": SCALE} if scenario.groups else {})


def from_prior(rng):
    low, high = np.sort(rng.normal(0, 1.5, 2))
    sds = ("sd(Intercept | g)", "sd(x | g)", "sd(Intercept | h)")
    return {
        **{name: rng.normal() for name in ("Intercept", "x")},
        **{name: rng.normal(0, 0.5) for name in ("log_sigma[Intercept]", "log_sigma[x]")},
        **{name: abs(rng.normal()) for name in sds},
        "cor(Intercept, x | g)": rng.uniform(-1, 1),
        "sigma": 3 / rng.gamma(4),
        "shape": 6 / rng.gamma(3),
        "cut[1]": low,
        "cut[2]": high,
    }


TYPICAL = {
    **{"Intercept": 0.3, "x": 0.6, "sigma": 1.0, "shape": 2.0, "cut[1]": -0.7, "cut[2]": 0.8},
    **{"log_sigma[Intercept]": 0.0, "log_sigma[x]": 0.4, "cor(Intercept, x | g)": 0.3},
    **{"sd(Intercept | g)": 0.8, "sd(x | g)": 0.5, "sd(Intercept | h)": 0.5},
}


def table_of(scenario, truth, rng, rows=None):
    rows = rows or scenario.rows
    x, m = rng.normal(size=rows), rng.integers(1, 8, rows)
    g, h = np.arange(rows) // scenario.size, np.arange(rows) % scenario.size
    eta = truth["Intercept"] * (scenario.family != "ordinal") + truth["x"] * x
    first, second = rng.normal(size=(2, g.max() + 1))
    if scenario.groups:
        eta += truth["sd(Intercept | g)"] * first[g]
    if "x |" in scenario.groups:
        rho = truth["cor(Intercept, x | g)"]
        eta += truth["sd(x | g)"] * (rho * first + np.sqrt(1 - rho**2) * second)[g] * x
    if "| h" in scenario.groups:
        eta += truth["sd(Intercept | h)"] * rng.normal(size=scenario.size)[h]
    sigma, shape, mean = truth["sigma"], truth["shape"], np.exp(eta)
    if "spread" in scenario.options:
        sigma = np.exp(truth["log_sigma[Intercept]"] + truth["log_sigma[x]"] * x)
    size = m if {"trials", "exposure"} & set(scenario.options) else 1
    cuts = [truth["cut[1]"], truth["cut[2]"]]
    y = {
        "binomial": lambda: rng.binomial(size, special.expit(eta)),
        "poisson": lambda: rng.poisson(size * mean),
        "negative_binomial": lambda: rng.negative_binomial(shape, shape / (shape + mean)),
        "gamma": lambda: rng.gamma(shape, mean / shape),
        "ordinal": lambda: 1 + np.searchsorted(cuts, eta + rng.logistic(size=rows)),
        "student_t": lambda: eta + sigma * rng.standard_t(4, rows),
        "gaussian": lambda: eta + sigma * rng.normal(size=rows),
    }[scenario.family]()
    table = pd.DataFrame({"x": x, "m": m, "g": g, "h": h, "y": y})
    return table if scenario.groups else table.drop(columns=["g", "h"])


def fit_of(scenario, table, prior=None, **options):
    return cj.regress(
        scenario.formula, table, prior, family=scenario.family, **scenario.options, **options
    )


def ranks(name, runs, seed=0):
    """Where each true value falls in its posterior. Under a right engine these are uniform."""
    scenario, rng, found = SCENARIOS[name], np.random.default_rng(seed), []
    while len(found) < runs:
        truth = from_prior(rng)
        table = table_of(scenario, truth, rng)
        # To choose by the data alone leaves the posterior as it is.
        if scenario.family == "ordinal" and table["y"].nunique() < 3:
            continue
        posterior = fit_of(scenario, table, prior_of(scenario), seed=len(found)).posterior
        each = {term: posterior.coefficients()[at] for at, term in enumerate(posterior.terms)}
        each |= posterior.auxiliary()
        found.append({term: float(one.cdf(truth[term])) for term, one in each.items()})
    return pd.DataFrame(found)


def uniformity(found):
    """The least p-value over the parameters, of the ranks' shape and spread, by Bonferroni."""
    squares = (special.ndtri(found.clip(1e-4, 1 - 1e-4)) ** 2).sum()
    tail = stats.chi2.cdf(squares, len(found))
    p_values = [*2 * np.minimum(tail, 1 - tail), *stats.kstest(found, "uniform").pvalue]
    return min(1.0, min(p_values) * len(p_values))


def coverage(name, runs, rows=100, seed=0):
    """How often each 95% interval holds a typical truth, with every setting at its default."""
    scenario, rng, held = SCENARIOS[name], np.random.default_rng(seed), []
    for _ in range(runs):
        table = table_of(scenario, TYPICAL, rng, None if scenario.groups else rows)
        summary = fit_of(scenario, table).summary()
        truth = pd.Series(TYPICAL)[summary.index]
        held.append(truth.between(summary["lower"], summary["upper"]))
    return pd.DataFrame(held).mean()


def overdispersed_coverage(runs, rows=100, seed=0, **options):
    """That of the slope, when negative binomial counts are fitted as Poisson."""
    rng, held = np.random.default_rng(seed), []
    for _ in range(runs):
        table = table_of(SCENARIOS["negative_binomial"], TYPICAL | {"Intercept": 1.5}, rng, rows)
        slope = cj.regress("y ~ x", table, family="poisson", **options).summary().loc["x"]
        held.append(slope["lower"] < TYPICAL["x"] < slope["upper"])
    return np.mean(held)


def many_predictors_coverage(runs, rows=200, predictors=20, seed=0):
    """That of a logistic model's slopes, where a flat prior would hold 85%."""
    rng, held = np.random.default_rng(seed), []
    slopes = np.resize([1, 0.5, 0, 0, 0], predictors)
    for _ in range(runs):
        table = pd.DataFrame(rng.normal(size=(rows, predictors))).add_prefix("x")
        table["y"] = table @ slopes - 0.3 > rng.logistic(size=rows)
        summary = cj.regress("y ~ .", table).summary().iloc[1:]
        held.append((summary["lower"] < slopes) & (slopes < summary["upper"]))
    return np.mean(held)
