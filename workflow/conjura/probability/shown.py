"""`plot` and the notebook view of this layer's objects.

This is the one place where an import runs up the layers. It is made by name, and only when a
person asks to see an object, so no computation loads, or depends on, the code that draws.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Shown:
    """`conjura.probability.views` registers a view for each subclass."""

    def _view(self) -> Any:
        return import_module("conjura.probability.views").view_of(self)

    def plot(self, name: str | None = None) -> "Figure":
        """The main figure, or the one named, as a matplotlib figure."""
        figure: Figure = self._view().plot(name)
        return figure

    def _repr_html_(self) -> str:
        return str(self._view()._repr_html_())
