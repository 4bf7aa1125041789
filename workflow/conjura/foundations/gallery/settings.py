"""The settings of a gallery of distributions."""

from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from conjura.study.outputs import Output, figures, tables
from conjura.study.settings import Study

GalleryFigure = Literal["observations", "priors", "predictives", "vectors"]


class GalleryStudy(Study):
    """Pictures and moments of the distributions that the library works with. It reads no data."""

    kind: Literal["gallery"] = "gallery"
    show: list[GalleryFigure] = Field(default=list(get_args(GalleryFigure)), min_length=1)
    """The figures to draw."""

    def outputs(self) -> list[Output]:
        return [*tables("moments", holds_rows=False), *figures(*dict.fromkeys(self.show))]

    @model_validator(mode="after")
    def _reads_nothing(self) -> Self:
        if self.data is not None:
            raise ValueError("a gallery takes no data.")
        return self
