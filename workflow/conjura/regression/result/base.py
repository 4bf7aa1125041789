"""The one result: what can be asked of any posterior, and of one that has a formula."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from conjura.core import limits
from conjura.core.arrow import accepts_arrow
from conjura.core.errors import SettingsError
from conjura.core.seeds import stream
from conjura.design.design import Design
from conjura.design.syntax import INTERCEPT
from conjura.display.displayed import Charts, Displayed
from conjura.regression.charts import posterior as posterior_charts
from conjura.regression.inference import contrasts
from conjura.regression.inference.effects import Averages, Population
from conjura.regression.inference.posterior import Posterior, WaldTest, ratio_table
from conjura.regression.inference.prediction import Predictor
from conjura.regression.inputs.rows import Weights

_CHAINS = 4


class Result(Displayed):
    """A posterior with its summaries, contrasts, joint tests, draws and charts.

    A subclass gives `posterior` and `_heading`, and may add notes, warnings and charts.
    """

    @property
    @abstractmethod
    def posterior(self) -> Posterior: ...

    @abstractmethod
    def _heading(self) -> str:
        """One line on what was fitted to what."""

    @property
    def notes(self) -> list[str]:
        """Whatever was settled without being asked."""
        return []

    @property
    def warnings(self) -> list[str]:
        """Reasons to doubt the result, the weightiest first."""
        return []

    @property
    def ratio(self) -> str | None:
        """What the exponential of a coefficient is, such as "odds ratio", if it is anything."""
        return None

    def facts(self) -> dict[str, int | float | str]:
        """Give what the foot of a table of models says of this one.

        Returns
        -------
        dict
            Such as its rows, its family and its errors, by their headings.
        """
        return {}

    def ratios(self, level: float = 0.95) -> pd.DataFrame:
        """Give the exponential of each coefficient: odds ratios, rate ratios or ratios of means.

        Parameters
        ----------
        level : float
            The probability of each interval.

        Returns
        -------
        DataFrame
            The posterior median as `ratio`, with `lower` and `upper`. The intercept's row is the
            odds, rate or mean where every other term is zero.
        """
        if self.ratio is None:
            raise SettingsError(
                "This model's coefficients are differences, not logs of ratios. See its summary."
            )
        return ratio_table(self.posterior, level)

    def summary(self, level: float = 0.95, *, hdi: bool = False) -> pd.DataFrame:
        """Summarise each parameter's posterior.

        Parameters
        ----------
        level : float
            The probability of each equal-tail interval.
        hdi : bool
            Add the limits of the highest-density interval.

        Returns
        -------
        DataFrame
            `mean`, `sd`, `lower` and `upper` of each coefficient, and then of any other
            parameter, such as `sigma`.
        """
        return self.posterior.summary(level, hdi=hdi)

    def contrast(self, contrast: contrasts.Contrast, level: float = 0.95) -> "pd.Series[float]":
        """Summarise a sum of coefficients.

        Parameters
        ----------
        contrast : str or mapping
            Such as `"a - b"`, `"a - b > 2"`, `"-1 < a < 1"` or `{"a": 1, "b": -1}`. A category's
            baseline level may be named, and counts as zero.
        level : float
            The probability of the interval.

        Returns
        -------
        Series
            `mean`, `sd`, `lower` and `upper` of the sum, and the `probability` of the statement.
            Without < or >, the statement is that the sum is above zero.
        """
        return contrasts.evaluate(self.posterior, contrast, level, self._baseline_terms())

    def probability(self, statement: contrasts.Contrast) -> float:
        """Give the posterior probability of a statement about the parameters.

        Parameters
        ----------
        statement : str or mapping
            Such as `"price < 0"`, `"a - b > 2"` or `"-1 < a < 1"`.

        Returns
        -------
        float
            The probability that it is true.
        """
        return float(self.contrast(statement)["probability"])

    def test(self, terms: str | Sequence[str]) -> WaldTest:
        """Test that some coefficients are all zero.

        Parameters
        ----------
        terms : str or list of str
            Terms or single coefficients. A category's name stands for all its levels.

        Returns
        -------
        WaldTest
            The F `statistic`, its degrees of freedom `df_terms` and `df`, and the `p_value`.
        """
        return contrasts.joint_test(self.posterior, self._term_columns(), terms)

    def tests(self, together: Sequence[Sequence[str]] = ()) -> pd.DataFrame:
        """Test each term of the formula, with all the other terms kept.

        Parameters
        ----------
        together : list of lists of str
            More sets of terms, each to be tested as one.

        Returns
        -------
        DataFrame
            A row for each test, with the fields that `test` gives.
        """
        own = [[term] for term, its in self._term_columns().items() if its and term != INTERCEPT]
        return contrasts.joint_tests(self.posterior, self._term_columns(), [*own, *together])

    def draws(self, n: int = 4000, seed: int = 0) -> pd.DataFrame:
        """Draw from the posterior.

        Parameters
        ----------
        n : int
            The number of draws.
        seed : int
            The same seed gives the same draws.

        Returns
        -------
        DataFrame
            A row for each draw, and a column for each row of the summary.
        """
        n, posterior = limits.require_count("draws", n, most=limits.DRAWS), self.posterior
        limits.require_memory(6 * n * len(posterior.terms), f"{n:,} draws", "Ask for fewer.")
        values = np.column_stack(posterior.draw(n, stream(seed, "draws")))
        return pd.DataFrame(values, columns=[*posterior.terms, *posterior.auxiliary()], copy=False)

    def to_arviz(self, n: int = 1000, seed: int = 0) -> Any:
        """Hand draws to ArviZ, which the extra `arviz` installs.

        Parameters
        ----------
        n : int
            The number of draws in each of four chains.
        seed : int
            The same seed gives the same draws.

        Returns
        -------
        xarray.DataTree
            The draws, as its `posterior` group. Before ArviZ 1, an `arviz.InferenceData`.
        """
        try:
            import arviz
        except ImportError:
            raise SettingsError("This needs ArviZ: pip install 'conjura[arviz]'.") from None
        draws = self.draws(_CHAINS * limits.require_count("draws", n), seed)
        # ArviZ names its own dimensions so, and would drop a variable of the same name.
        draws = draws.rename(columns={"chain": "`chain`", "draw": "`draw`"})
        chains = {str(term): draws[term].to_numpy().reshape(_CHAINS, n) for term in draws}
        if arviz.__version__.startswith("0."):  # the last that Python 3.11 can have
            return arviz.from_dict(chains)
        # A DataTree takes a slash for a path, so a name gets the division sign U+2215 instead.
        return arviz.from_dict({"posterior": {k.replace("/", "∕"): v for k, v in chains.items()}})

    def _term_columns(self) -> Mapping[str, list[int]]:
        """The coefficients of each term: `g[T.b]` and `g[T.c]` are those of `g`."""
        found: dict[str, list[int]] = {}
        for place, name in enumerate(self.posterior.terms):
            term = ":".join(part.partition("[")[0] for part in name.split(":"))
            found.setdefault(term, []).append(place)
        return found

    def _baseline_terms(self) -> list[str]:
        return []

    def _remarks(self) -> list[str]:
        """The lines between the heading and the table."""
        return [*self.notes, *(f"Warning: {warning}" for warning in self.warnings)]

    def _overview(self) -> tuple[str, pd.DataFrame]:
        return "\n".join([self._heading(), *self._remarks()]), self.summary()

    def _charts(self) -> Charts:
        return {
            "coefficients": lambda: posterior_charts.coefficient_chart(
                self.summary().loc[self.posterior.terms], 0.95
            ),
            "densities": lambda: posterior_charts.density_chart(self.posterior, 0.95),
            "summary": lambda: posterior_charts.summary_chart(self.summary(), 0.95),
        }


class FormulaResult(Result):
    """A result that has a formula, and so predictions, effects and marginal means.

    A subclass gives `predictor`, `_population` and `_heading`.
    """

    @property
    @abstractmethod
    def predictor(self) -> Predictor: ...

    @abstractmethod
    def _population(self) -> Population:
        """The rows that effects and means are averaged over."""

    @property
    def posterior(self) -> Posterior:
        return self.predictor.posterior

    @property
    def design(self) -> Design:
        return self.predictor.design

    @property
    def formula(self) -> str:
        return self.design.formula

    @accepts_arrow
    def predict(
        self,
        new: pd.DataFrame,
        level: float = 0.95,
        weights: Weights = None,
        *,
        original_scale: bool = False,
    ) -> pd.DataFrame:
        """Predict new rows.

        Parameters
        ----------
        new : DataFrame
            The rows, with the formula's predictors.
        level : float
            The probability of each interval.
        weights : str or array, optional
            The rows' weights, if they are not those of the fit's own column or expression.
        original_scale : bool
            Predict a logged response in its own units.

        Returns
        -------
        DataFrame
            `mean` and `median`; `lower` and `upper`, which bound a new observation; and
            `mean_lower` and `mean_upper`, which bound its mean.
        """
        return self.predictor.predict(new, level, weights, original_scale=original_scale)

    def effects(
        self, column: str, level: float = 0.95, *, original_scale: bool = True
    ) -> pd.DataFrame:
        """Give a predictor's effect on the mean response, averaged over the fitted rows.

        Parameters
        ----------
        column : str
            A predictor. The effect of a number is the derivative, through every term that holds
            it. That of a category or a 0/1 column is each level's difference from the baseline.
        level : float
            The probability of each interval.
        original_scale : bool
            Give the effect on a logged response in its own units, and not on its logarithm.

        Returns
        -------
        DataFrame
            `mean`, `sd`, `lower` and `upper`, in one row or in one for each level.
        """
        return self._table(self._population().effects(column), level, original_scale)

    def means(
        self, columns: str | Sequence[str], level: float = 0.95, *, original_scale: bool = True
    ) -> pd.DataFrame:
        """Give the marginal mean of the response at each level of a category.

        The levels of other categories count equally, and numbers are held at their means.

        Parameters
        ----------
        columns : str or list of str
            A category, or several for a mean in each of their cells.
        level : float
            The probability of each interval.
        original_scale : bool
            Give the means of a logged response in its own units.

        Returns
        -------
        DataFrame
            `mean`, `sd`, `lower` and `upper`, indexed by level.
        """
        names = [columns] if isinstance(columns, str) else list(columns)
        return self._table(self._population().means(names), level, original_scale)

    def differences(
        self, columns: str | Sequence[str], level: float = 0.95, *, original_scale: bool = True
    ) -> pd.DataFrame:
        """Give the difference between each pair of marginal means.

        Parameters
        ----------
        columns : str or list of str
            As for `means`.
        level : float
            The probability of each interval, taken alone.
        original_scale : bool
            Compare the means of a logged response in its own units.

        Returns
        -------
        DataFrame
            `mean`, `sd`, `lower` and `upper`, in rows labelled such as `b - a`.
        """
        names = [columns] if isinstance(columns, str) else list(columns)
        return self._table(self._population().differences(names), level, original_scale)

    def _table(self, averages: Averages, level: float, original_scale: bool) -> pd.DataFrame:
        return self._population().table_of(averages, level, original_scale=original_scale)

    def _term_columns(self) -> Mapping[str, list[int]]:
        return self.design.groups

    def _baseline_terms(self) -> list[str]:
        return contrasts.baseline_terms(self.design)
