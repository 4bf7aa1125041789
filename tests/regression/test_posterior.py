import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import conjura as cj
from conjura.core.errors import ConjuraWarning, ModelError
from conjura.regression.gaussian.posterior import solve
from conjura.regression.gaussian.statistics import SufficientStatistics
from conjura.regression.priors import as_prior
from tests.regression import simulate
from tests.regression.simulate import CONJUGATE, PROPER_PRIORS

RNG = np.random.default_rng(0)
X = RNG.normal(size=(8, 3))
Y = X @ [1, 2, -1] + RNG.normal(size=8)


def posterior_of(prior, x=X, y=Y, weights=None):
    return solve(
        SufficientStatistics.of(x, y, weights),
        as_prior(prior),
        [f"b{j}" for j in range(x.shape[1])],
    )


def by_brute_force(prior, x, y):
    """Nodes of (mass, σ, mean and sds of β), from n-by-n matrices on a fine grid."""
    given, nodes = prior["sigma"], []
    is_ridge = prior["coefficients"].get("family") == "ridge"
    signals = np.exp(np.arange(-6, 6.1, 0.3)) if is_ridge else [1]
    step = 0.08
    sigmas = np.exp(np.arange(-3, 5, step)) if isinstance(given, dict) else np.array([given])
    if not isinstance(given, dict):
        masses = [1]
    elif given is CONJUGATE:
        masses = simulate.sigma_prior(given).pdf(sigmas**2) * 2 * sigmas**2 * step
    else:
        folds = 2 if given["family"] == "half_t" else 1
        masses = folds * simulate.sigma_prior(given).pdf(sigmas) * sigmas * step
    for signal in signals:
        of_signal = stats.norm.pdf(np.log(signal)) * 0.3 if is_ridge else 1
        for sigma, mass in zip(sigmas, masses, strict=True):
            mean, covariance = simulate.prior_of_coefficients(prior, x, sigma, signal)
            marginal, gap = x @ covariance @ x.T + sigma**2 * np.eye(len(y)), y - x @ mean
            gain = np.linalg.solve(marginal, x @ covariance).T
            density = np.exp(-gap @ np.linalg.solve(marginal, gap) / 2)
            density /= np.sqrt(np.linalg.det(2 * np.pi * marginal))
            sds = np.sqrt(np.diag(covariance - gain @ x @ covariance))
            nodes.append((mass * of_signal * density, sigma, mean + gain @ gap, sds))
    return [np.array(column) for column in zip(*nodes, strict=True)]


@pytest.mark.parametrize("name", PROPER_PRIORS)
def test_moments_limits_and_evidence_match_brute_force(name):
    masses, sigmas, means, sds = by_brute_force(PROPER_PRIORS[name], X, Y)
    posterior, weights = posterior_of(PROPER_PRIORS[name]), masses / masses.sum()
    summary = posterior.summary()
    mean = np.append(weights @ means, weights @ sigmas)
    square = np.append(weights @ (means**2 + sds**2), weights @ sigmas**2)
    np.testing.assert_allclose(summary["mean"], mean, rtol=1e-6)
    np.testing.assert_allclose(summary["sd"] ** 2, square - mean**2, rtol=1e-6, atol=1e-12)
    np.testing.assert_allclose(np.diag(posterior.covariance()), (square - mean**2)[:3], rtol=1e-6)
    below = weights @ stats.norm.cdf(summary["lower"].to_numpy()[:3], means, sds)
    np.testing.assert_allclose(below, 0.025, rtol=1e-6)
    assert posterior.log_evidence() == pytest.approx(np.log(masses.sum()), abs=1e-6)


def test_a_ridge_serves_more_predictors_than_rows():
    x = np.random.default_rng(1).normal(size=(8, 30))
    masses, _, means, _ = by_brute_force(PROPER_PRIORS["ridge"], x, Y)
    posterior = posterior_of(PROPER_PRIORS["ridge"], x)
    np.testing.assert_allclose(posterior.mean(), masses @ means / masses.sum(), atol=1e-6)


@pytest.mark.parametrize("name", PROPER_PRIORS)
def test_simulation_based_calibration(name):
    assert simulate.calibration_p_value(name, runs=250) > 0.002


def test_reference_intervals_have_their_nominal_coverage():
    for share in simulate.reference_coverage(runs=500).values():
        assert share == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize("name", ["half_cauchy", "normal_inverse_gamma", "ridge", "known"])
def test_draws_follow_the_exact_marginals(name):
    posterior = posterior_of(PROPER_PRIORS[name])
    beta, sigma = posterior.draw(4000, np.random.default_rng(0))
    assert (
        stats.ks_1samp(posterior.coefficients().cdf(beta), stats.uniform.cdf).pvalue.min() > 0.002
    )
    np.testing.assert_allclose(np.cov(beta.T), posterior.covariance(), atol=0.1)
    if name != "known":
        assert stats.ks_1samp(sigma, posterior.sigma.cdf).pvalue > 0.002
        assert len(set(sigma)) == len(sigma)


@pytest.mark.parametrize("name", ["half_t", "normal_inverse_gamma", "ridge"])
def test_sigmas_shortest_interval_has_its_mass_and_level_ends(name):
    posterior = posterior_of(PROPER_PRIORS[name])
    ends = posterior.summary(0.9, hdi=True).loc["sigma", ["hdi_lower", "hdi_upper"]].to_numpy()
    assert integrate.quad(lambda s: posterior.sigma.pdf(np.array(s)), *ends)[0] == pytest.approx(
        0.9
    )
    assert np.ptp(np.log(posterior.sigma.pdf(ends))) < 1e-4


@pytest.mark.parametrize("rows", [4, 5, 6, 8])
def test_a_very_wide_normal_prior_is_the_flat_one(rows):
    """With so few rows σ has heavy tails, which the lattice must cover."""
    x, y = X[:rows], Y[:rows]
    flat = posterior_of(None, x, y).summary()
    wide = posterior_of({"coefficients": {"b0": {"sd": 1e12}}}, x, y).summary()
    np.testing.assert_allclose(wide[["lower", "upper"]], flat[["lower", "upper"]], rtol=1e-6)


def test_two_degrees_of_freedom_give_an_infinite_sd():
    summary = posterior_of(None, X[:5], Y[:5]).summary()
    assert np.isinf(summary["sd"]).all()
    assert np.isfinite(summary[["mean", "lower", "upper"]]).all(axis=None)


@pytest.mark.parametrize("prior", [None, "ridge", PROPER_PRIORS["half_normal"]])
def test_an_exact_fit_gives_a_sigma_of_zero(prior):
    summary = posterior_of(prior, X, X @ [1, 2, 3]).summary(hdi=True)
    for column in ("mean", "lower", "hdi_upper"):
        np.testing.assert_allclose(summary[column], [1, 2, 3, 0], atol=1e-6)


def test_both_peaks_are_found_when_prior_and_data_conflict():
    """σ is either small, with the mean near the data, or large, with the mean near the prior."""
    y = 30 + np.random.default_rng(0).normal(size=40)
    prior = {"coefficients": {"sd": 1.8}}
    sigmas = np.exp(np.linspace(-2, 6, 4001))
    spread = np.sqrt(1.8**2 + sigmas**2 / 40)
    logs = (
        -39 * np.log(sigmas)
        - 40 * y.var() / (2 * sigmas**2)
        + stats.norm.logpdf(y.mean(), 0, spread)
    )
    weights = np.exp(logs - logs.max()) / np.exp(logs - logs.max()).sum()
    assert 0.001 < weights[sigmas < 5].sum() < 0.999
    posterior = posterior_of(prior, np.ones((40, 1)), y)
    assert posterior.sigma.mean() == pytest.approx(weights @ sigmas, rel=1e-7)
    assert posterior.sigma.cdf(5) == pytest.approx(weights[sigmas < 5].sum(), abs=1e-7)


def test_priors_of_very_unequal_width_lose_no_digits():
    x, sds = X * [1e-6, 1, 1e9], np.array([1e6, 1e-3, 1e8])
    prior = {"coefficients": {f"b{j}": {"sd": sd} for j, sd in enumerate(sds)}, "sigma": 1}
    scales = np.array([1e-6, 1, 1e9])
    expected = np.linalg.solve(X.T @ X + np.diag((sds * scales) ** -2.0), X.T @ Y) / scales
    np.testing.assert_allclose(posterior_of(prior, x).mean(), expected, rtol=1e-9)


def test_weighted_evidence_is_the_density_of_the_response():
    weights = np.arange(1.0, 9)
    expected = stats.multivariate_normal(X.sum(axis=1), 4 * X @ X.T + np.diag(4 / weights)).logpdf(
        Y
    )
    assert posterior_of(PROPER_PRIORS["known"], weights=weights).log_evidence() == pytest.approx(
        expected
    )


def test_known_variance_gives_the_formulas_of_section_2_1():
    """With the intercept at the mean of x, precisions add and the two parameters part."""
    x, y = X[:, 0], Y
    prior = {"Intercept": {"mean": 1, "sd": 3}, "center(x)": {"between": [-1.96, 1.96]}}
    fit = cj.regress(
        "y ~ center(x)", pd.DataFrame({"x": x, "y": y}), {"coefficients": prior, "sigma": 2}
    )
    squares = 8 * x.var()
    precisions = np.array([1 / 9 + 8 / 4, 1 + squares / 4])
    means = np.array([1 / 9 + 8 / 4 * y.mean(), (x - x.mean()) @ y / 4]) / precisions
    np.testing.assert_allclose(fit.summary()["mean"], [*means, 2], rtol=1e-4)
    np.testing.assert_allclose(fit.summary()["sd"], [*precisions**-0.5, 0], rtol=1e-4)


@pytest.mark.parametrize("noise", [1, 1e-7])
@pytest.mark.parametrize("intercept", [True, False])
def test_many_blocks_reduce_like_one_qr(noise, intercept):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(5, 1, size=(30_000, 20)), rng.uniform(0.5, 2, 30_000)
    x[:, 0] = 1 if intercept else x[:, 0]
    y = x.sum(axis=1) + noise * rng.normal(size=len(x))
    both = np.column_stack([x, y])
    factor = SufficientStatistics.of(x, y, weights)
    expected = np.linalg.qr(both * np.sqrt(weights)[:, None], mode="r")
    np.testing.assert_allclose(np.abs(factor.r), np.abs(expected), rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(factor.totals, weights @ both)


def test_dependence_is_found_among_many_rows():
    x = np.random.default_rng(0).normal(1000, 1, size=(200_000, 4))
    x[:, 3] = 0.1 * x[:, 0] - 0.3 * x[:, 2]
    with pytest.raises(ModelError, match="'b0', 'b2' and 'b3' are linearly dependent"):
        posterior_of(None, x, x[:, 1] ** 2)


@given(st.integers(-12, 12), st.floats(-1e7, 1e7), st.permutations(range(8)))
def test_predictions_depend_on_no_unit_origin_or_order(power, origin, order):
    table = pd.DataFrame({"x": X[:, 0], "z": X[:, 1], "y": Y})
    moved = table.assign(x=(table["x"] + origin) * 10.0**power)
    expected = cj.regress("y ~ x * z", table).predict(table)
    found = cj.regress("y ~ x * z", moved.iloc[list(order)]).predict(moved)
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(6, 9), (6, 20), (60, 200)])
@pytest.mark.parametrize("is_repeated", [False, True])
def test_a_wide_design_has_the_textbook_posterior(shape, is_repeated):
    rng, size = np.random.default_rng(4), shape[1]
    x, y, new = rng.normal(size=shape), rng.normal(size=shape[0]), rng.normal(size=(3, size))
    x[0] = np.eye(size)[2]  # the rows settle this one coefficient by itself
    x[3] = x[4 if is_repeated else 3]
    normals = {f"b{j}": {"sd": 2} for j in range(size) if j != 1}
    posterior = posterior_of({"coefficients": normals, "sigma": 0.5}, x, y)
    covariance = np.linalg.inv(4 * x.T @ x + np.diag(np.arange(size) != 1) / 4)
    np.testing.assert_allclose(posterior.mean(), 4 * covariance @ x.T @ y, atol=1e-10)
    np.testing.assert_allclose(posterior.covariance(), covariance, atol=1e-10)
    np.testing.assert_allclose(posterior.coefficients().sd() ** 2, covariance.diagonal())
    np.testing.assert_allclose(posterior.linear(new).sd() ** 2, np.diag(new @ covariance @ new.T))
    assert np.flatnonzero(~posterior.svd.unidentified).tolist() == [2]
    draws = posterior.draw(4000, rng)[0] @ np.vstack([new, x[1]]).T
    np.testing.assert_allclose(draws.std(0), posterior.linear(np.vstack([new, x[1]])).sd(), 0.05)


@pytest.mark.parametrize("sigma", [1, {"family": "half_normal", "scale": 3}])
def test_leave_one_out_keeps_its_digits_when_the_fit_is_all_but_exact(sigma):
    rng = np.random.default_rng(5)
    x, y = 1e5 * rng.normal(size=(10, 30)), rng.normal(size=10)
    table = pd.DataFrame(x).add_prefix("x").assign(y=y)
    with pytest.warns(ConjuraWarning, match="only the prior"):
        fit = cj.regress("y ~ 0 + .", table, {"coefficients": {"sd": 10}, "sigma": sigma})
    # Beside the prior's variance the noise is nothing, so y is normal with this precision.
    precision = np.linalg.inv(100 * x @ x.T)
    errors, sds = precision @ y / precision.diagonal(), precision.diagonal() ** -0.5
    found = fit.loo().pointwise
    np.testing.assert_allclose(found["mean"], y - errors, rtol=1e-7)
    np.testing.assert_allclose(found["log_density"], stats.norm.logpdf(errors, 0, sds), rtol=1e-9)
