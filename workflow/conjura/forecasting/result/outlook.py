"""A forecast with all that can be asked of it."""

import os
from collections.abc import Mapping
from typing import Any

import pandas as pd

from conjura.core.arrow import accepts_arrow
from conjura.display.digits import count, percent
from conjura.display.displayed import Charts, Displayed
from conjura.forecasting import charts, words
from conjura.forecasting.series.collection import split
from conjura.forecasting.series.rows import extended
from conjura.forecasting.stored import FORMAT, restored, to_stored
from conjura.forecasting.tables import Forecasts


class Outlook(Forecasts, Displayed):
    """The joint distribution of the next steps of each series. `conjura.outlook` makes one."""

    @property
    def warnings(self) -> list[str]:
        """What should give pause."""
        return words.warnings(self.facts, self.settings)

    @property
    def notes(self) -> list[str]:
        """The grid, the bounds, and which models carry the weight."""
        return words.notes(self.facts, self.settings)

    @accepts_arrow
    def update(self, more: Any, future: pd.DataFrame | None = None) -> "Outlook":
        """The outlook after these new rows, as if they had been in the table all along.

        Parameters
        ----------
        more
            The new rows, or the new values of a series that was given as bare values.
        future
            The regressors' values for the steps that are now ahead.

        Returns
        -------
        Outlook
            A new one, with the same settings and horizon.
        """
        table = extended(self.collection.table, more, self.settings, has_values=True)
        if future is not None:
            table = extended(table, future, self.settings, has_values=False)
        collection = split(table, self.settings)
        return Outlook(collection, self.settings, self.horizon, self.level, self.seed).checked()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the settings and the columns in use, for `conjura.load` to make it again.

        Parameters
        ----------
        path
            A new file, or one that Conjura saved. It holds the rows of the series.
        """
        FORMAT.save(path, to_stored(self))

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Outlook":
        return cls(*restored(stored)).checked()

    def _overview(self) -> tuple[str, pd.DataFrame]:
        heading = (
            f"Forecast of {self.settings.value}, {count(self.horizon, 'step')} ahead, with "
            f"{percent(self.level)} intervals"
        )
        doubts = [*self.warnings, *words.failures(self.facts, self.settings)[:5]]
        return "\n".join([heading, *self.notes, *(f"Warning: {d}" for d in doubts)]), self.table

    def _charts(self) -> Charts:
        axes = charts.SeriesAxes.of(self.collection, self.settings, {})
        return {
            "forecast": lambda: charts.fan_chart(axes, self.fans(), self.level, len(self._made))
        }
