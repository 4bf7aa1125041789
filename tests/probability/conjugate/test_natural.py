import pickle

import numpy as np
import pytest
from scipy import stats

from conjura import probability as p

PRECISION = np.array([[2, 0.3], [0.3, 1]])


@pytest.mark.parametrize(
    ("one", "point", "expected"),
    [
        (p.Bernoulli(0.3), [1], 0.3),
        (p.Binomial(9, 0.3), [4], stats.binom.pmf(4, 9, 0.3)),
        (p.Multinomial(5, [1, 1, 2]), [[1, 1, 3]], 20 / 16 / 8),
        (p.Poisson(2), [3], stats.poisson.pmf(3, 2)),
        (p.Exponential(2), [1], 2 * np.exp(-2)),
        (p.Beta(2, 3), [0.2], stats.beta.pdf(0.2, 2, 3)),
        (p.Dirichlet([1, 2, 3]), [[0.2, 0.3, 0.5]], 60 * 0.3 * 0.25),
        (p.Gamma(2, 3), [0.7], stats.gamma.pdf(0.7, 2, scale=1 / 3)),
        (p.Normal(1, 2), [0.7], stats.norm.pdf(0.7, 1, 2)),
        (
            p.Gaussian([1, 2], PRECISION),
            [[0, 1]],
            stats.multivariate_normal.pdf([0, 1], [1, 2], PRECISION),
        ),
        (p.NormalGamma(1, 2, 3, 1), [0, 2], stats.gamma.pdf(2, 3) * stats.norm.pdf(0, 1, 0.5)),
        (p.Wishart(4, np.eye(2) / 2), [PRECISION], stats.wishart.pdf(PRECISION, 4, np.eye(2) / 2)),
        (
            p.NormalWishart([1, 2], 3, 4, np.eye(2)),
            [np.array([0, 1]), PRECISION],
            stats.wishart.pdf(PRECISION, 4, np.eye(2))
            * stats.multivariate_normal.pdf([0, 1], [1, 2], np.linalg.inv(3 * PRECISION)),
        ),
    ],
)
def test_the_exponential_form_rebuilds_the_density(one, point, expected):
    form = pickle.loads(pickle.dumps(p.exponential_form(one)))
    log = form.statistics(*point) @ form.natural - form.log_partition + form.log_base(*point)
    assert np.exp(log) == pytest.approx(expected)
