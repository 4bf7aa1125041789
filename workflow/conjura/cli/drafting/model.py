"""The predictors and groups of a response, and the study that fits them."""

import numpy as np
import pandas as pd

from conjura.cli.drafting.columns import Inventory, is_named
from conjura.cli.drafting.response import Response, is_better_logged
from conjura.core.expressions import quote_name
from conjura.data.roles import MOST_LEVELS

Settings = dict[str, object]

TREATMENTS = {"arm", "treatment", "treat", "trt", "group", "condition", "drug"}

_CODED = {*TREATMENTS, "race", "ethnicity", "region", "type", "occupation", "religion", "district"}
_MOST_PREDICTORS = 8
_MOST_GROUPS = 2
_MOST_IMPUTED = 20
_ROWS_FOR_A_COEFFICIENT = 4


def model_study(inventory: Inventory, response: Response) -> Settings | None:
    """A regression; the same on imputed tables if there are blanks; or a classification."""
    name, table = response.column, inventory.table
    spent = {name, *response.columns.values(), *inventory.made_from, *inventory.parts_of(name)}
    others = [
        other
        for other in inventory.having("numbers", "categories")
        if other not in spent and not inventory.are_related(name, other)
    ]
    predictors = _predictors(inventory, response, others)
    if response.family == "nominal":
        data = _only(inventory, "drop_blanks", [name]) if table[name].hasnans else "table"
        study: Settings = {"kind": "classification", "data": data, "value": name}
        return study | {"predictors": predictors} if predictors else None
    survey = inventory.survey_design()
    groups = [] if survey else _groups(inventory, name)
    if not predictors and not groups:
        return None
    terms = [_term(inventory, response, other) for other in predictors]
    times = [one for one in predictors if inventory.is_time(one) and not response.family]
    terms += [_group_term(inventory, group, times if len(groups) == 1 else []) for group in groups]
    model: Settings = {"formula": f"{response.written} ~ {' + '.join(terms)}"}
    model |= ({"family": response.family} if response.family else {}) | response.columns | survey
    used = [name, *predictors, *groups, *response.columns.values(), *survey.values()]
    if not table[used].isna().any(axis=None):
        return {"kind": "regression", "data": "table", **model}
    # Groups cannot be imputed, and predictors that are whole say all there is of a blank response.
    if not table[predictors].isna().any(axis=None) or table[groups].isna().any(axis=None):
        return {"kind": "regression", "data": "table", **model, "missing": "drop"}
    # Columns outside the formula improve the fills.
    helpers = [other for other in others if table[other].count() > len(table) / 2]
    kept = list(dict.fromkeys([*used, *helpers]))[:_MOST_IMPUTED]
    return {"kind": "imputation", "data": _only(inventory, "select", kept), "m": 20, **model}


def _only(inventory: Inventory, step: str, columns: list[str]) -> str | Settings:
    is_whole = step == "select" and len(columns) == len(inventory.roles)
    return "table" if is_whole else {"dataset": "table", "steps": [{step: columns}]}


def _is_coded(inventory: Inventory, name: str) -> bool:
    """Whether its numbers stand for categories."""
    column = inventory.table[name].dropna()
    is_whole = column.dtype.kind in "iuf" and (column % 1 == 0).all()
    return bool(is_whole and is_named(name, _CODED) and 2 < column.nunique() <= MOST_LEVELS)


def _term(inventory: Inventory, response: Response, name: str) -> str:
    column = inventory.table[name].dropna()
    if _is_coded(inventory, name):
        return f"C({quote_name(name)})"
    has_log_scale = response.family is not None or response.written.startswith("log(")
    is_logged = has_log_scale and column.dtype.kind in "iuf" and is_better_logged(column)
    return f"log({quote_name(name)})" if is_logged else quote_name(name)


def _predictors(inventory: Inventory, response: Response, candidates: list[str]) -> list[str]:
    """The first columns that leave rows to spare, and that settle neither each other nor it."""
    sample = inventory.sample.dropna(subset=response.column)
    sample = sample.astype({name: "category" for name in candidates if _is_coded(inventory, name)})
    is_number = sample[response.column].dtype.kind in "iufb"
    own = [response.column] if is_number and response.column not in inventory.doubts else []
    rarest = sample[response.column].value_counts().min()
    most = rarest if response.family == "binomial" and not response.columns else len(sample)
    chosen: list[str] = []
    for name in sorted(candidates, key=lambda name: not is_named(name, TREATMENTS)):
        rows = sample[[*own, *chosen, name]].dropna()
        if len(rows) < len(sample) / 2 or rows.nunique().min() < 2:
            continue
        design = pd.get_dummies(rows.astype(_as_text(rows)), drop_first=True).astype(float)
        is_roomy = design.shape[1] - len(own) <= max(most, 12) / _ROWS_FOR_A_COEFFICIENT
        is_needed = not chosen or inventory.is_balanced(name)
        has_room = is_roomy or (is_needed and design.shape[1] <= len(rows) / 2 + 1)
        # On the log scale, a ratio or a product of others shows as a sum.
        logs = np.log(design.loc[:, (design > 0).all()])
        if has_room and _are_independent(design) and _are_independent(pd.DataFrame(logs)):
            chosen.append(name)
        if len(chosen) == _MOST_PREDICTORS:
            break
    # A study's answer is about its first term, which should not be a mere trend.
    return sorted(chosen, key=inventory.is_time)


def _as_text(rows: pd.DataFrame) -> dict[str, str]:
    """So that a level which these rows lack gets no column."""
    return {str(name): "str" for name, kind in rows.dtypes.items() if kind == "category"}


def _are_independent(columns: pd.DataFrame) -> bool:
    """Whether no column follows from the others, even but for rounding."""
    if columns.shape[1] < 2:
        return True
    correlations = np.corrcoef(columns.to_numpy(), rowvar=False)
    return bool(np.isfinite(correlations).all() and np.linalg.eigvalsh(correlations)[0] > 1e-4)


def _groups(inventory: Inventory, response: str) -> list[str]:
    """Labels within which the response varies, each once however many columns spell it."""
    chosen: list[str] = []
    for name in inventory.having("groups"):
        is_new = all(
            inventory.varies_within(name, other) or inventory.varies_within(other, name)
            for other in chosen
        )
        # Numbers that begin again in each school look like a second grouping, and explain nothing.
        is_new = is_new and (not chosen or _differs_by(inventory.table, response, name))
        if name != response and is_new and inventory.varies_within(response, name):
            chosen.append(name)
        if len(chosen) == _MOST_GROUPS:
            break
    return chosen


def _differs_by(table: pd.DataFrame, response: str, group: str) -> bool:
    """Whether the F statistic of the response's ranks is over two."""
    rows = table[[response, group]].dropna()
    ranks = pd.Series(pd.factorize(rows[response], sort=True)[0], rows.index).rank()
    fitted = ranks.groupby(rows[group], observed=True).transform("mean")
    levels = rows[group].nunique()
    between, within = fitted.var(), (ranks - fitted).var()
    return bool(between * (len(rows) - levels) > 2 * within * (levels - 1))


def _group_term(inventory: Inventory, group: str, times: list[str]) -> str:
    """Each group has its own trend too, if most are seen at several times."""
    seen = inventory.table.groupby(group, observed=True)
    slopes = [quote_name(time) for time in times if seen[time].nunique().median() >= 4]
    is_calendar = bool(slopes) and inventory.table[times[0]].min() > 1000
    effects = f"1 + {slopes[0]}" if slopes and not is_calendar else "1"
    return f"({effects} | {quote_name(group)})"
