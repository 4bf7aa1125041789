"""The full Gaussian classifier, by its multivariate Student t predictives."""

import numpy as np

from conjura.core.arrays import Floats
from conjura.core.errors import DataError, listing
from conjura.core.threads import threads_for
from conjura.probability.classifiers.classifier import (
    MEAN_PRIOR_SAMPLE_SIZE,
    Classifier,
    Predictives,
    pooled_moments,
)
from conjura.probability.classifiers.features import Features, TrainingData, has_blanks
from conjura.probability.conjugate.wishart import NormalWishart
from conjura.probability.numerics import arguments
from conjura.probability.numerics.sufficient import NormalStatistics, stack, summarise


class GaussianClassifier(Classifier):
    """Each class has its own mean and covariance, with a normal-Wishart prior.

    The prior has the columns' variances within classes and no correlation. So a class may have
    fewer rows than there are columns.

    Parameters
    ----------
    worth : float, default 2
        The prior sample size: rows beyond the d − 1 that make the prior proper in d columns.

    Examples
    --------
    >>> from conjura.probability import GaussianClassifier
    >>> x = [[1, 0], [2, 1], [8, 5], [9, 7]]
    >>> GaussianClassifier().fit(x, list("aabb")).predict([[7, 6]]).tolist()
    ['b']
    """

    def __init__(self, *, worth: float = 2) -> None:
        self.worth = arguments.positive("worth", worth)

    def _learn(self, data: TrainingData) -> None:
        features = data.features
        if features.categories:
            raise DataError(
                f"The Gaussian classifier takes numbers only, not {listing(features.categories)}. "
                "Leave those out, or use naive Bayes."
            )
        with threads_for(features.rows, len(features.names)):
            samples = [summarise(_complete(features.take(at)).T, n) for at, n in data.members()]
        each = (
            NormalStatistics(np.full(len(s.mean), s.n), s.mean, s.scatter.diagonal())
            for s in samples
        )
        mean, variance = pooled_moments(stack(each))
        used = self._used = np.flatnonzero(variance > 0)
        if not len(used):
            raise DataError("Every predictor is constant, so none says anything of the class.")
        scale = np.diag(1 / (self.worth * variance[used]))
        prior = NormalWishart(mean[used], MEAN_PRIOR_SAMPLE_SIZE, len(used) - 1 + self.worth, scale)
        kept = (NormalStatistics(s.n, s.mean[used], s.scatter[np.ix_(used, used)]) for s in samples)
        self._students = [prior.given(sample).predictive() for sample in kept]

    def _log_likelihood(self, block: Features) -> Floats:
        x = np.ascontiguousarray(_complete(block)[self._used]).T
        with threads_for(*x.shape):
            return np.array([predictive.logpdf(x) for predictive in self._students])

    def _predictives(self) -> Predictives:
        return {
            self._layout.names[at]: [one.marginal(place) for one in self._students]
            for place, at in enumerate(self._used)
        }


def _complete(block: Features) -> Floats:
    x = block.measurements
    if has_blanks(block.names, x):
        names = [name for name, row in zip(block.names, x, strict=True) if np.isnan(row).any()]
        raise DataError(
            f"The Gaussian classifier cannot use the blanks in {listing(names)}. Drop those rows, "
            "impute them, or use naive Bayes, which leaves blanks out."
        )
    return x
