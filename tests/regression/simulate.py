"""Simulations whose right answer is known, shared by the tests and the accuracy study."""

import numpy as np
import pandas as pd
from scipy import signal, stats

import conjura as cj
from conjura.regression.gaussian.posterior import solve
from conjura.regression.gaussian.statistics import SufficientStatistics
from conjura.regression.priors import as_prior

NORMAL = {"mean": 1, "sd": 2}
CONJUGATE = {"family": "inverse_gamma_variance", "shape": 3, "scale": 4}
COVARIANCE = [[2, 1, 0], [1, 2, -1], [0, -1, 3]]
PROPER_PRIORS = {
    "half_normal": {"coefficients": NORMAL, "sigma": {"family": "half_normal", "scale": 2}},
    "half_cauchy": {"coefficients": NORMAL, "sigma": {"family": "half_cauchy", "scale": 2}},
    "half_t": {"coefficients": NORMAL, "sigma": {"family": "half_t", "scale": 2, "df": 3}},
    "exponential": {"coefficients": NORMAL, "sigma": {"family": "exponential", "scale": 2}},
    "inverse_gamma": {
        "coefficients": NORMAL,
        "sigma": {"family": "inverse_gamma", "shape": 3, "scale": 4},
    },
    "inverse_gamma_variance": {"coefficients": NORMAL, "sigma": CONJUGATE},
    "known": {"coefficients": NORMAL, "sigma": 2},
    "normal_inverse_gamma": {"coefficients": NORMAL, "sigma": CONJUGATE, "scaled": True},
    "scaled_half_normal": {
        "coefficients": NORMAL,
        "sigma": {"family": "half_normal", "scale": 2},
        "scaled": True,
    },
    "joint_normal": {
        "coefficients": {"family": "joint_normal", "mean": [1, 1, 1], "covariance": COVARIANCE},
        "sigma": CONJUGATE,
    },
    "zellner": {"coefficients": {"family": "zellner", "g": 4}, "sigma": CONJUGATE},
    "ridge": {"coefficients": {"family": "ridge", "log_sd": 1}, "sigma": CONJUGATE},
}


def sigma_prior(given):
    """The prior on σ by scipy; the conjugate one is on σ², and the t is still to be folded."""
    scale = given["scale"]
    return {
        "half_normal": lambda: stats.halfnorm(scale=scale),
        "half_cauchy": lambda: stats.halfcauchy(scale=scale),
        "half_t": lambda: stats.t(given["df"], scale=scale),
        "exponential": lambda: stats.expon(scale=scale),
        "inverse_gamma": lambda: stats.invgamma(given["shape"], scale=scale),
        "inverse_gamma_variance": lambda: stats.invgamma(given["shape"], scale=scale),
    }[given["family"]]()


def prior_of_coefficients(prior, x, sigma, signal=1):
    """Mean and covariance given σ (and a ridge's τ), from the definitions."""
    given, (rows, size) = prior["coefficients"], x.shape
    match given.get("family"):
        case "zellner":
            return np.zeros(size), given["g"] * sigma**2 * np.linalg.inv(x.T @ x)
        case "ridge":
            return np.zeros(size), np.diag((sigma * signal) ** 2 / size * rows / (x**2).sum(axis=0))
        case "joint_normal":
            return np.array(given["mean"]), np.array(given["covariance"])
    sd = given["sd"] * (sigma if prior.get("scaled") else 1)
    return np.full(size, given["mean"]), sd**2 * np.eye(size)


def calibration_p_value(name, runs, rows=5):
    """Simulation-based calibration: is each true value's posterior probability uniform?

    The least Kolmogorov-Smirnov p-value over three coefficients, σ and a new observation,
    times their number.
    """
    prior, rng = PROPER_PRIORS[name], np.random.default_rng(1)
    settings, given = as_prior(prior), prior["sigma"]
    if name == "known":
        sigmas = np.full(runs, float(given))
    else:
        sigmas = np.abs(sigma_prior(given).rvs(runs, random_state=rng))
        sigmas = np.sqrt(sigmas) if given is CONJUGATE else sigmas
    places = []
    for sigma in sigmas:
        x = rng.normal(size=(rows + 1, 3))
        beta = rng.multivariate_normal(*prior_of_coefficients(prior, x[1:], sigma, rng.lognormal()))
        y = x @ beta + sigma * rng.normal(size=rows + 1)
        posterior = solve(SufficientStatistics.of(x[1:], y[1:]), settings, list("abc"))
        of_sigma = [] if name == "known" else [posterior.sigma.cdf(sigma)]
        new = posterior.predictive(x[:1]).cdf(y[:1])
        places.append([*posterior.coefficients().cdf(beta), *new, *of_sigma])
    p_values = stats.ks_1samp(np.array(places), stats.uniform.cdf).pvalue
    return min(1, len(p_values) * p_values.min())


def reference_coverage(runs, rows=6):
    """How often the default 95% intervals hold the slope, σ, a mean and a new observation."""
    rng, hits = np.random.default_rng(2), []
    for _ in range(runs):
        x = rng.normal(size=rows + 1)
        table = pd.DataFrame({"x": x, "y": 1 + 2 * x + 3 * rng.normal(size=rows + 1)})
        fit = cj.regress("y ~ x", table[1:], errors="iid")
        limits = fit.summary().to_numpy()[1:, 2:]
        new = fit.predict(table[:1]).to_numpy()[0]
        lower, upper = np.vstack([limits, new[4:], new[2:4]]).T
        truth = np.array([2, 3, 1 + 2 * x[0], table["y"][0]])
        hits.append((lower < truth) & (truth < upper))
    return dict(zip(["slope", "sigma", "mean", "observation"], np.mean(hits, axis=0), strict=True))


def well_specified(design, rows, rng):
    """A fit whose model is right."""
    table = pd.DataFrame({f"x{j}": rng.normal(size=rows) for j in range(8)})
    noise, options, formula = rng.normal(size=rows), {}, "y ~ x0"
    mean = 1 + 2 * table["x0"]
    if design == "eight predictors":
        formula, mean = "y ~ .", table.sum(axis=1)
    elif design == "skewed and weighted":
        table["x0"] = np.exp(table["x0"] / 2)
        options, mean, noise = {"weights": "1 / x0**2"}, 1 + 2 * table["x0"], noise * table["x0"]
    elif design == "sorted groups":
        table["g"] = [f"g{i}" for i in np.sort(np.arange(rows) % (rows // 5))]
        formula = "y ~ x0 + g"
    elif design == "ridge, 60 predictors":
        table = pd.DataFrame(rng.normal(size=(rows, 60))).add_prefix("x")
        formula, mean, options = "y ~ .", table @ rng.normal(0, 0.15, 60), {"prior": "ridge"}
    elif design == "proper prior":
        sigma = {"family": "half_normal", "scale": 3}
        options = {"prior": {"coefficients": {"sd": 5}, "sigma": sigma}}
    table["y"] = mean + noise
    return cj.regress(formula, table, **options)


DESIGNS = ["line", "eight predictors", "skewed and weighted", "sorted groups", "proper prior"]
DESIGNS += ["ridge, 60 predictors"]


def false_alarms(design, rows, runs):
    """Whether each check failed, by run."""
    rng = np.random.default_rng(3)
    verdicts = [well_specified(design, rows, rng).checks()["passed"] for _ in range(runs)]
    # With more predictors than rows, that only the prior separates them is no false alarm.
    return pd.DataFrame(verdicts).drop(columns="identification", errors="ignore").eq(False)


def dated(rng, rows=200, rho=0.7):
    """A slope of 1, where the predictor and the errors both have autocorrelation rho."""
    x, e = signal.lfilter([1], [1, -rho], rng.normal(size=(2, rows + 30)))[:, 30:]
    return pd.DataFrame({"day": pd.date_range("2020", periods=rows), "x": x, "y": x + e})


def with_idle_category(rng):
    table = pd.DataFrame(rng.normal(size=(300, 4)), columns=["x", "z", "v", "y"])
    return table.assign(idle=rng.choice(list("abcdefghijklmno"), 300))


def default_errors(runs):
    rng, shares = np.random.default_rng(0), {}
    for formula in ("y ~ x + z + v", "y ~ x + z + v + idle"):
        fits = (cj.regress(formula, with_idle_category(rng)) for _ in range(runs))
        shares[f"{formula}: kept iid"] = np.mean([fit.errors == "iid" for fit in fits])
    slopes = (cj.regress("y ~ x", dated(rng)).summary().loc["x"] for _ in range(runs))
    return shares | {"dated rows: covered": np.mean([one.lower < 1 < one.upper for one in slopes])}
