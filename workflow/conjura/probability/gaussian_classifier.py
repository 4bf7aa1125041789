"""The full Gaussian classifier, by its multivariate Student t predictives."""

from dataclasses import replace

import numpy as np
import pandas as pd

from conjura.arrays import Floats
from conjura.errors import DataError, listing
from conjura.probability import checks
from conjura.probability.classifier import WORTH_OF_MEAN, Classifier, Members, typical_variance
from conjura.probability.features import Features, stacked
from conjura.probability.sample import Sample, summarise
from conjura.probability.wishart import NormalWishart


class GaussianClassifier(Classifier):
    """Each class has its own mean and covariance, with a normal-Wishart prior.

    The prior has the columns' variances within classes and no correlation, and is `worth` that
    many rows beyond the d − 1 that make it proper. So a class may have fewer rows than columns.
    """

    def __init__(self, *, worth: float = 2) -> None:
        self.worth = checks.positive("worth", worth)

    def _learn(self, data: Features, members: Members) -> None:
        if data.categories:
            raise DataError(
                f"The Gaussian classifier takes numbers only, not {listing(data.categories)}. "
                "Leave those out, or use naive Bayes."
            )
        x = _complete(data).T
        samples = [summarise(x[rows], counts) for rows, counts in members]
        mean, covariance = typical_variance(samples)
        varies = covariance.diagonal() > 0
        self._used = [name for name, kept in zip(data.measurements, varies, strict=True) if kept]
        if not self._used:
            raise DataError("Every predictor is constant, so none says anything of the class.")
        scale = np.diag(1 / (self.worth * covariance.diagonal()[varies]))
        prior = NormalWishart(mean[varies], WORTH_OF_MEAN, len(scale) - 1 + self.worth, scale)
        kept = (Sample(s.n, s.mean[varies], s.scatter[np.ix_(varies, varies)]) for s in samples)
        self._predictives = [prior.given(sample).predictive() for sample in kept]

    def _log_likelihood(self, block: Features) -> Floats:
        used = {name: block.measurements[name] for name in self._used}
        x = _complete(replace(block, measurements=used)).T
        return np.array([predictive.logpdf(x) for predictive in self._predictives])

    def summary(self) -> pd.DataFrame:
        centres = np.array([one.loc for one in self._predictives]).T
        scales = np.sqrt([one.shape.diagonal() for one in self._predictives]).T
        index = [(name, quantity) for name in self._used for quantity in ("centre", "scale")]
        return pd.DataFrame(
            [self.sizes, *np.hstack([centres, scales]).reshape(len(index), -1)],
            pd.MultiIndex.from_tuples(
                [("(class)", "rows"), *index], names=["predictor", "quantity"]
            ),
            self.classes,
        )


def _complete(data: Features) -> Floats:
    x, has_blanks = stacked(data)
    if has_blanks:
        names = [
            name for name, row in zip(data.measurements, x, strict=True) if np.isnan(row).any()
        ]
        raise DataError(
            f"The Gaussian classifier cannot use the blanks in {listing(names)}. Drop those rows, "
            "impute them, or use naive Bayes, which leaves blanks out."
        )
    return x
