"""What every result object shares: its text and notebook views, and `plot`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from html import escape
from typing import TYPE_CHECKING, Any

import pandas as pd

from conjura.core.errors import SettingsError, suggest
from conjura.display.digits import number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from conjura.display.chart import Chart

Charts = dict[str, Callable[[], "Chart"]]
"""How to build each chart, by name; the first is the default."""

_STYLE: dict[str, Any] = {"float_format": number, "na_rep": "", "max_rows": 40}


class Displayed(ABC):
    @abstractmethod
    def _overview(self) -> tuple[str, pd.DataFrame]:
        """A heading of a line or a few, and the main table."""

    @abstractmethod
    def _charts(self) -> Charts:
        """The figures that `plot` offers."""

    def plot(self, name: str | None = None) -> "Figure":
        """Draw one of the figures.

        Parameters
        ----------
        name : str, optional
            Which one; by default the main one. A wrong name gives an error that lists them.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from conjura.display.renderer.draw import draw

        charts = self._charts()
        if name is not None and name not in charts:
            raise SettingsError(f"There is no figure {name!r}. {suggest(name, charts)}")
        return draw(charts[name or next(iter(charts))]())

    def __repr__(self) -> str:
        heading, table = self._overview()
        return f"{heading}\n{table.to_string(**_STYLE)}" if len(table.columns) else heading

    def _repr_html_(self) -> str:
        heading, table = self._overview()
        lines = "<br>".join(map(escape, heading.splitlines()))
        return f"<p>{lines}</p>{table.to_html(**_STYLE, border=0)}"
