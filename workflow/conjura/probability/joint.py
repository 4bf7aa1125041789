"""The base of distributions over vectors and matrices."""

import math
from typing import Any

from numpy.typing import ArrayLike

from conjura.probability.shown import Shown


class Joint(Shown):
    """Stands on a frozen scipy distribution, which is made only when one of its methods is used."""

    def frozen(self) -> Any:
        """The same distribution as scipy's own object."""
        raise NotImplementedError

    def logpdf(self, x: ArrayLike) -> Any:
        return self.frozen().logpdf(x)

    def pdf(self, x: ArrayLike) -> Any:
        return self.frozen().pdf(x)

    def rvs(self, size: int | tuple[int, ...] = 1, random_state: Any = None) -> Any:
        return self.frozen().rvs(size=size, random_state=random_state)

    def entropy(self) -> float:
        return float(self.frozen().entropy())


class Learner:
    """A prior. Its own docstring lists the keywords by which it takes data."""

    def log_evidence(self, **data: Any) -> float:
        """log p(data): the likelihood averaged over this prior."""
        raise NotImplementedError

    def evidence(self, **data: Any) -> float:
        """p(data). It underflows on large samples, where `log_evidence` does not."""
        return math.exp(self.log_evidence(**data))
