import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from conjura import probability as p
from conjura.core.errors import ModelError, SettingsError

COVARIANCE = [[1, 0.5], [0.5, 4]]
RNG = np.random.default_rng(0)
LABELS = RNG.choice(["no", "yes"], 200)
TABLE = pd.DataFrame(
    {
        "size": RNG.normal(2 * (LABELS == "yes")),
        "visits": RNG.poisson(2 + 3 * (LABELS == "yes")),
        "region": RNG.choice(["east", "west", "<north>"], 200),
    }
)
MIXTURE = p.MixturePrior([p.Beta(20, 5), p.Beta(2, 9)])
SHOWN = {
    "beta": p.Beta(0.5, 0.5),
    "mixture": MIXTURE,
    "count mixture": MIXTURE.predictive(20),
    "huge count": p.Poisson(1e9),
    "certain": p.Binomial(3, 1),
    "no mean": p.Lomax(0.8, 1),
    "discrete": p.Discrete([0.1, 0.25, 0.5]).update(successes=2, trials=9),
    "piecewise": p.PiecewiseLinear([0, 0.2, 0.5], [0, 1, 0]),
    "count predictive": p.Discrete([0.1, 0.5]).predictive(trials=5),
    "value predictive": p.Discrete([0, 3]).predictive(sd=1),
    "rate predictive": p.Discrete([1, 3]).predictive(exposure=2),
    "numerical posterior": p.Normal(0, 1).update(values=[1, 2, 4]),
    "lognormal": p.Transformed(p.Normal(0, 0.3), np.exp, np.log),
    "wishart": p.Wishart(5, COVARIANCE),
    "difference": p.Difference(p.Beta(27, 75), p.Beta(20, 82)),
    "gaussian": p.Gaussian([0, 1], COVARIANCE, ["a", "b"]),
    "t": p.MultivariateT([0], [[2]], 3),
    "dirichlet": p.Dirichlet({"a": 2, "b": 5}),
    "dirichlet-multinomial": p.Dirichlet([2, 5]).predictive(8),
    "multinomial": p.Multinomial(10, [1, 2]),
    "normal-gamma": p.NormalGamma(30, 4, 3, 8),
    "normal-wishart": p.NormalWishart([0, 1], 2, 5, COVARIANCE),
    "transformed": p.TransformedVector(p.Gaussian([0, 0], np.eye(2)), np.exp, np.log),
    "estimate": p.frequentist.estimate(successes=26, trials=100),
    "variance": p.frequentist.variance(values=[31, 34, 32]),
    "naive bayes": p.NaiveBayes(poisson="visits").fit(TABLE, LABELS),
    "gaussian classifier": p.GaussianClassifier().fit(TABLE[["size", "visits"]], LABELS),
}


@pytest.mark.parametrize("name", SHOWN)
def test_each_object_has_a_table_and_builds_its_charts(name):
    assert "<table" in SHOWN[name]._repr_html_()
    for build in SHOWN[name]._charts().values():
        assert build().panels


@pytest.mark.parametrize("name", SHOWN)
def test_each_object_can_be_pickled_after_use(name):
    table = SHOWN[name]._repr_html_()
    assert pickle.loads(pickle.dumps(SHOWN[name]))._repr_html_() == table


def test_a_distribution_draws_its_density_and_limits():
    posterior = p.Beta(1, 1).update(successes=26, trials=100)
    lower, upper, density = posterior.plot().axes[0].lines
    x, y = density.get_data()
    np.testing.assert_allclose(y, stats.beta.pdf(x, 27, 75))
    limits = lower.get_xdata()[0], upper.get_xdata()[0]
    np.testing.assert_allclose(limits, stats.beta.interval(0.95, 27, 75))
    assert "Beta(alpha=27, beta=75)" in posterior._repr_html_()
    with pytest.raises(SettingsError, match="Did you mean 'cumulative'"):
        posterior.plot("cumulativ")


def test_a_wisharts_table_has_the_moments_of_its_diagonal():
    table, theirs = p.Wishart(5, COVARIANCE)._overview()[1], stats.wishart(5, COVARIANCE)
    np.testing.assert_allclose(table["mean"], theirs.mean().diagonal())
    np.testing.assert_allclose(table["sd"] ** 2, theirs.var().diagonal())


@pytest.mark.parametrize(
    ("name", "row", "theirs"),
    [
        ("gaussian", "b", stats.norm(1, 2)),
        ("t", "x[0]", stats.t(3, 0, 2**0.5)),
        ("dirichlet", "share[a]", stats.beta(2, 5)),
        ("dirichlet-multinomial", "count[0]", stats.betabinom(8, 2, 5)),
        ("multinomial", "count[0]", stats.binom(10, 1 / 3)),
        ("normal-gamma", "mean", stats.t(6, 30, (8 / 3 / 4) ** 0.5)),
        ("normal-wishart", "mean[0]", stats.t(4, 0, (4 / 3.75 / 2 / 4) ** 0.5)),
        ("normal-wishart", "precision[1, 1]", stats.chi2(5, scale=4)),
    ],
)
def test_the_limits_in_a_table_are_those_of_the_marginal(name, row, theirs):
    limits = SHOWN[name]._overview()[1].loc[row, ["lower", "upper"]]
    np.testing.assert_allclose(limits, theirs.interval(0.95))


def test_the_limits_of_a_transformed_vector_are_near_the_lognormals():
    limits = SHOWN["transformed"]._overview()[1][["lower", "upper"]]
    np.testing.assert_allclose(np.log(limits), [[-1.96, 1.96]] * 2, atol=0.12)


def test_a_classifier_draws_each_predictor_once_it_is_fitted():
    size, visits, region = SHOWN["naive bayes"].plot().axes
    assert [size.get_xlabel(), visits.get_xlabel(), region.get_ylabel()] == list(TABLE)
    assert "not yet fitted" in p.NaiveBayes()._repr_html_()
    with pytest.raises(ModelError, match="Call fit first"):
        p.NaiveBayes().plot()


def test_computing_loads_no_drawing_code():
    code = (
        "import sys, conjura.probability as p; p.NaiveBayes().fit([[1], [2]], [0, 1]);"
        "sys.exit('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
