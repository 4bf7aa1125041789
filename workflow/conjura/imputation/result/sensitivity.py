"""The result of shifting a column's fills."""

import pandas as pd

from conjura.display.displayed import Charts, Displayed
from conjura.imputation.charts.imputed import shifts_chart
from conjura.imputation.pooling.sensitivity import tipping_points
from conjura.imputation.words.imputed import tipping_sentence


class Sensitivity(Displayed):
    """A pooled regression at each shift of one column's fills."""

    def __init__(self, estimates: pd.DataFrame, column: str, level: float) -> None:
        self.estimates, self.column, self.level = estimates, column, level
        """`estimates` has a row for each shift and term."""

    def summary(self) -> pd.DataFrame:
        """Say where each conclusion would turn.

        Returns
        -------
        DataFrame
            By term, the `conclusion` with no shift: positive, negative or unclear. `turns_below`
            and `turns_above` are the nearest shifts that change it, or blank if none in the
            range does.
        """
        return tipping_points(self.estimates)

    def _overview(self) -> tuple[str, pd.DataFrame]:
        return tipping_sentence(self.estimates, self.column), self.summary()

    def _charts(self) -> Charts:
        return {"shifts": lambda: shifts_chart(self.estimates, self.column, self.level)}
