"""Tables and curves from the draws of a joint model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.core.limits import require_level
from conjura.imputation.joint.gibbs import JointDraws
from conjura.imputation.planning.variables import holds_numbers

_GRID = 41
_MOST_GROUPS = 5
_CURVE_DRAWS = 8000


def _described(draws: Floats, level: float) -> dict[str, Floats]:
    tail = (1 - require_level(level)) / 2
    lower, upper = np.quantile(draws, [tail, 1 - tail], axis=0)
    return {"mean": draws.mean(0), "sd": draws.std(0, ddof=1), "lower": lower, "upper": upper}


def parameter_draws(draws: JointDraws) -> pd.DataFrame:
    """A row per draw, chain after chain, and a column per parameter, such as `bmi ~ age`."""
    names = [
        f"{name} ~ {term}"
        for name, design in draws.designs.items()
        for term in [*design.terms, "sigma"]
    ]
    stacked = np.concatenate(list(draws.parameters.values()), axis=2)
    return pd.DataFrame(stacked.reshape(-1, len(names)), columns=pd.Index(names, name="term"))


def completed_records(table: pd.DataFrame, draws: JointDraws, level: float) -> pd.DataFrame:
    """The table with posterior means in its blanks, and their limits beside them."""
    records = table.copy()
    for name, rows in draws.blanks.items():
        if len(rows):
            values = np.full((3, len(table)), np.nan)
            values[0] = table[name].to_numpy(dtype=float, na_value=np.nan)
            described = _described(draws.fills[name], level)
            values[:, rows] = [described[key] for key in ("mean", "lower", "upper")]
            records[name], place = values[0], list(records.columns).index(name)
            for offset, limit in enumerate(("lower", "upper"), 1):
                label = f"{name}_{limit}"
                while label in records:
                    label += "_"
                records.insert(place + offset, label, values[offset])
    return records


@dataclass(frozen=True)
class Curves:
    """The mean of a response along one predictor, at some values of a second."""

    along: str
    by: str | None
    x: "pd.Series[float]"
    bands: dict[object, dict[str, Floats]]
    """The mean, lower and upper at each x, by the value of `by`."""
    held: dict[str, object]
    """The value given to every other predictor."""


def predicted_curves(table: pd.DataFrame, draws: JointDraws, response: str, level: float) -> Curves:
    """Along a predictor with blanks if there is one, by a predictor that it interacts with."""
    design = draws.designs[response]
    rank = {n: (not holds_numbers(table[n]), not table[n].hasnans) for n in design.predictors}
    along, *others = sorted(rank, key=rank.__getitem__)
    partners = {name for p in design.formula_terms if along in p.columns for name in p.columns}
    by = min(others, key=lambda name: name not in partners, default=None)
    as_levels = {name for p in design.formula_terms if p.names != [p.name] for name in p.columns}

    def spread(name: str, most: int) -> "pd.Series[float]":
        known = table[name].dropna()
        distinct = known.drop_duplicates().sort_values()
        if name == along and name not in as_levels and holds_numbers(known):
            return pd.Series(np.linspace(known.min(), known.max(), most))
        if len(distinct) <= most or not holds_numbers(known):
            return distinct.head(most)
        shares = np.linspace(0, 1, most) if name == along else [0.1, 0.5, 0.9]
        return known.quantile(shares, interpolation="nearest").drop_duplicates()

    x = spread(along, _GRID).reset_index(drop=True)
    held: dict[str, object] = {name: _typical(table[name]) for name in others if name != by}
    beta = draws.parameters[response].reshape(-1, len(design.terms) + 1)[:, :-1]
    beta = beta[:: -(-len(beta) // _CURVE_DRAWS)]
    bands: dict[object, dict[str, Floats]] = {}
    for value in spread(by, _MOST_GROUPS) if by else [None]:
        grid = pd.DataFrame({along: x, **held, **({by: value} if by else {})})
        bands[value] = _described(beta @ design.matrix(grid).T, level)
    return Curves(along, by, x, bands, held)


def _typical(column: "pd.Series[float]") -> object:
    if holds_numbers(column):
        return column.quantile(0.5, interpolation="nearest")
    return column.mode().iloc[0]
