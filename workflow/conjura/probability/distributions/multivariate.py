"""The base of distributions over vectors and matrices."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from conjura.probability.shown import Shown


class Multivariate(Shown):
    """Stands on a frozen scipy distribution, which is made only when one of its methods is used."""

    def frozen(self) -> Any:
        """The same distribution as scipy's own object."""
        raise NotImplementedError

    def logpdf(self, x: ArrayLike) -> Any:
        return self.frozen().logpdf(x)

    def pdf(self, x: ArrayLike) -> Any:
        return np.exp(self.logpdf(x))

    def rvs(self, size: int | tuple[int, ...] = 1, random_state: Any = None) -> Any:
        return self.frozen().rvs(size=size, random_state=random_state)

    def entropy(self) -> float:
        return float(self.frozen().entropy())
