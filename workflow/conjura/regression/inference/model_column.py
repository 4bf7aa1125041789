"""What a table of models shows of one of them, in a form that a study can store."""

from typing import TypedDict

import pandas as pd

from conjura.design.design import Design
from conjura.regression.inference.posterior import Posterior, ratio_table

RESPONSE = "Response"


class ModelColumn(TypedDict):
    summary: pd.DataFrame
    """`estimate`, `lower` and `upper` of each parameter, the coefficients first."""
    ratios: pd.DataFrame
    """The same of exp(coefficient), whose estimate is the posterior median."""
    ratio: str | None
    """What such a ratio is, if it is anything."""
    facts: dict[str, int | float | str]


def model_column(
    posterior: Posterior,
    level: float,
    ratio: str | None,
    facts: dict[str, int | float | str],
    design: Design | None,
) -> ModelColumn:
    facts = {RESPONSE: design.response.name, **facts} if design else facts
    summary = posterior.summary(level)[["mean", "lower", "upper"]].rename_axis("term")
    summary = summary.rename(columns={"mean": "estimate"})
    ratios = ratio_table(posterior, level).rename(columns={"ratio": "estimate"})
    return ModelColumn(summary=summary, ratios=ratios, ratio=ratio, facts=facts)
