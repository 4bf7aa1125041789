"""Priors on vectors and matrices, against simulation and by their properties."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from conjura import ConjuraError
from conjura.probability import Dirichlet, Gaussian, NormalWishart, Wishart

NOISE = np.array([[2, 0.6], [0.6, 1]])
ROWS = np.array([[0.5, -0.2], [1.5, 0.9], [-0.3, 0.4]])
PRIORS = {
    "mean": (Gaussian([0, 1], [[1, -0.3], [-0.3, 2]]), {"covariance": NOISE}),
    "precision": (Wishart(5, NOISE / 5), {"mean": [0.5, 0]}),
    "both": (NormalWishart([0, 1], 2, 5, NOISE / 5), {}),
}


@pytest.mark.parametrize("name", PRIORS)
@given(rows=st.lists(st.tuples(st.floats(-9, 9), st.floats(-9, 9)), max_size=5))
def test_steps_equal_a_batch_and_evidence_is_the_product_of_predictives(name, rows):
    prior, known = PRIORS[name]
    stepped, total = prior, 0.0
    for row in rows:
        total += stepped.predictive(**known).logpdf(row)
        stepped = stepped.update(values=[row], **known)
    batch = prior.update(values=rows, **known)
    assert stepped.predictive(**known).logpdf(ROWS) == pytest.approx(
        batch.predictive(**known).logpdf(ROWS)
    )
    assert prior.log_evidence(values=rows, **known) == pytest.approx(total, abs=1e-9)


@pytest.mark.parametrize("name", PRIORS)
def test_update_matches_weighted_draws_from_the_prior(name):
    (prior, known), size = PRIORS[name], 200_000
    means, precisions = np.array([known.get("mean")]), np.linalg.inv(NOISE)[None]
    if name == "both":
        means, precisions = prior.rvs(size, 0)
    elif name == "mean":
        means = prior.rvs(size, 0)
    else:
        precisions = prior.rvs(size, 0)
    gaps = ROWS - means[:, None]
    misfit = np.einsum("...ri,...ij,...rj->...", gaps, precisions, gaps)
    weights = np.linalg.det(precisions) ** 1.5 * np.exp(-misfit / 2) / (2 * np.pi) ** 3
    posterior = prior.update(values=ROWS, **known)
    assert prior.evidence(values=ROWS, **known) == pytest.approx(weights.mean(), rel=0.02)
    if name != "precision":
        centre = posterior.mean if name == "mean" else posterior.loc
        np.testing.assert_allclose(centre, np.average(means, 0, weights), atol=0.01)
    if name != "mean":
        expected = np.average(precisions, 0, weights)
        np.testing.assert_allclose(posterior.df * posterior.scale, expected, atol=0.02)


def test_sufficient_statistics_stand_for_the_rows():
    mean, scatter = ROWS.mean(axis=0), 2 * np.cov(ROWS.T)
    for name, totals in {
        "mean": {"mean": mean, "covariance": NOISE},
        "precision": {"scatter": (ROWS - [0.5, 0]).T @ (ROWS - [0.5, 0])},
        "both": {"mean": mean, "scatter": scatter},
    }.items():
        prior, known = PRIORS[name]
        ends = (prior.update(n=3, **totals), prior.update(values=ROWS, **known))
        np.testing.assert_allclose(*(end.predictive(**known).logpdf(ROWS) for end in ends))


def test_the_predictive_is_scipys_student_t():
    t = PRIORS["both"][0].predictive()
    np.testing.assert_allclose(t.pdf(ROWS), stats.multivariate_t(t.loc, t.shape, t.df).pdf(ROWS))


def test_dirichlet_matches_weighted_draws_and_scipy():
    prior, counts = Dirichlet([1, 2, 3]), [4, 0, 1]
    draws = prior.rvs(100_000, 0)
    weights = stats.multinomial.pmf(counts, 5, draws)
    np.testing.assert_allclose(
        prior.update(counts=counts).mean(), np.average(draws, 0, weights), atol=0.01
    )
    expected = stats.dirichlet_multinomial([1, 2, 3], 5)
    assert prior.evidence(counts=counts) == pytest.approx(expected.pmf(counts))
    np.testing.assert_allclose(
        prior.predictive(5).pmf([counts, [1, 0, 0]]), [expected.pmf(counts), 0]
    )
    np.testing.assert_allclose(prior.predictive(5).cov(), expected.cov())


@given(st.lists(st.sampled_from("abc"), max_size=8))
def test_dirichlet_in_steps(outcomes):
    prior = stepped = Dirichlet({"a": 0.5, "b": 2, "c": 1})
    total = 0.0
    for outcome in outcomes:
        total += np.log(stepped.marginal(outcome).mean())
        stepped = stepped.update(counts={outcome: 1})
    np.testing.assert_allclose(stepped.alpha, prior.update(outcomes=outcomes).alpha)
    assert prior.log_evidence(outcomes=outcomes) == pytest.approx(total, abs=1e-10)


def test_dirichlet_matches_counts_by_name_and_takes_a_billion():
    counts = pd.Series(["b", "b", "a"]).value_counts()
    assert Dirichlet({"a": 1, "b": 1}).update(counts=counts).alpha.tolist() == [2, 3]
    ways = (1e9 + 1) * (1e9 + 2) / 2
    assert Dirichlet([1, 1, 1]).log_evidence(counts=[4e8, 0, 6e8]) == pytest.approx(
        -np.log(ways), rel=1e-12
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Dirichlet([1, 0]), "alpha must be above 0"),
        (lambda: Dirichlet([1, 1]).update(counts=[1, -2]), "counts cannot be negative"),
        (lambda: Dirichlet([1, 1]).update(counts=[1, 2, 3]), "2 categories"),
        (lambda: Dirichlet({"a": 1, "b": 1}).update(outcomes=["z"]), "no category 'z'"),
        (lambda: Wishart(1, np.eye(2)), "df must be above 1"),
        (lambda: Wishart(3, [[1, 2], [2, 1]]), "scale is not positive definite"),
        (lambda: PRIORS["both"][0].update(values=np.ones((2, 3))), "3 coordinates"),
        (lambda: PRIORS["precision"][0].update(n=2, scatter=-NOISE), "negative eigenvalue"),
    ],
)
def test_impossible_input_is_named(call, words):
    with pytest.raises(ConjuraError, match=words):
        call()
