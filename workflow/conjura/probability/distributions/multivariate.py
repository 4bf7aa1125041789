"""The bases of distributions over vectors and matrices."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from conjura.display.chart import Chart
from conjura.display.displayed import Charts, Displayed
from conjura.probability.distributions import plotting
from conjura.probability.distributions.distribution import Distribution


class Joint(Displayed):
    """A distribution of several numbers, which is shown by its marginals and by random draws."""

    @abstractmethod
    def marginals(self) -> dict[str, Distribution]:
        """The distribution of each number by itself; of a matrix, those on its diagonal."""

    @abstractmethod
    def rvs(self, size: int = 1, random_state: Any = None) -> Any:
        """Random draws."""

    def _overview(self) -> tuple[str, pd.DataFrame]:
        heading = f"{type(self).__name__}, by its marginals; {plotting.LIMITS}"
        return heading, plotting.summary(self.marginals())

    def _charts(self) -> Charts:
        marginals = self.marginals()

        def draws() -> Chart:
            drawn = self.rvs(plotting.DRAWS, 0)
            parts = drawn if isinstance(drawn, tuple) else [drawn]
            columns = [part.diagonal(0, 1, 2) if part.ndim == 3 else part for part in parts]
            return plotting.draws_chart(np.column_stack(columns), list(marginals))

        charts: Charts = {"marginals": lambda: plotting.marginals_chart(marginals)}
        return charts | {"draws": draws} if len(marginals) > 1 else charts


class Multivariate(Joint):
    """One that scipy has too."""

    @abstractmethod
    def frozen(self) -> Any:
        """The same distribution as scipy's own object."""

    def logpdf(self, x: ArrayLike) -> Any:
        return self.frozen().logpdf(x)

    def pdf(self, x: ArrayLike) -> Any:
        return np.exp(self.logpdf(x))

    def rvs(self, size: int | tuple[int, ...] = 1, random_state: Any = None) -> Any:
        return self.frozen().rvs(size=size, random_state=random_state)

    def entropy(self) -> float:
        return float(self.frozen().entropy())
