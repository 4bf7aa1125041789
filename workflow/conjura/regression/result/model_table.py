"""Models side by side, as a paper shows them."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from conjura.core.errors import SettingsError, about, suggest
from conjura.design.syntax import spelling
from conjura.display.certainty import rounded_interval
from conjura.display.digits import percent
from conjura.display.paper_table import PaperTable
from conjura.regression.inference.model_column import RESPONSE, ModelColumn, model_column
from conjura.regression.result.base import FormulaResult, Result
from conjura.regression.settings import RegressionStudy, SideBySide
from conjura.study.findings import Table

_MOST_ON_ONE_LINE = 3  # models, beyond which a page is too narrow for intervals beside estimates
_OF_GROUPS = re.compile(r"(sd|cor)\((.+) \| (.+)\)")


def model_table(
    models: Mapping[str, Result] | Sequence[Result],
    *,
    level: float = 0.95,
    ratios: bool = False,
    terms: Sequence[str] | None = None,
    labels: Mapping[str, str] | None = None,
    decimals: int | None = None,
) -> PaperTable:
    """Set models side by side, with their intervals, rows, fit and errors.

    Parameters
    ----------
    models : mapping or list of results
        What `regress` and other fitting functions return, by the name of its column. A list is
        numbered `(1)`, `(2)` and so on.
    level : float
        The probability of each equal-tail interval.
    ratios : bool
        Give exp(coefficient) for each model in which that is a ratio of odds, rates or means.
        The estimate is then the posterior median, which is the same on either scale.
    terms : list of str, optional
        The parameters to show, in order. A category's name stands for all its levels.
    labels : mapping, optional
        Names to print in place of those of terms or columns.
    decimals : int, optional
        By default, each estimate has as many as its interval supports.

    Returns
    -------
    PaperTable
        A DataFrame of text, with a column for each model and a row for each parameter. Its
        `numbers` are not rounded, and `save` writes it as CSV, Markdown, LaTeX or HTML.

    Examples
    --------
    >>> table = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6], "y": [1.1, 1.9, 3.2, 3.9, 5.1, 6.2]})
    >>> fits = {"(1)": cj.regress("y ~ 1", table), "(2)": cj.regress("y ~ x", table)}
    >>> cj.model_table(fits, decimals=1).loc["x", "(2)"]
    '1.0 (0.9 to 1.1)'
    """
    columns = {}
    for name, model in _named(models).items():
        design = model.predictor.design if isinstance(model, FormulaResult) else None
        columns[name] = model_column(model.posterior, level, model.ratio, model.facts(), design)
    return _side_by_side(columns, level, ratios, terms, labels, decimals)


def study_table(columns: Mapping[str, ModelColumn], settings: RegressionStudy) -> Table:
    """The table of a study's models. Those that are named only by their formulas are numbered."""
    wanted, key = settings.model_table or SideBySide(), ""
    if not isinstance(settings.formula, str):
        names = {formula: f"({place})" for place, formula in enumerate(settings.formula, 1)}
        columns = {names.get(name, name): column for name, column in columns.items()}
        key = "; ".join(f"{number} is {formula}" for formula, number in names.items())
    with about("model_table"):
        table = _side_by_side(
            columns, settings.level, wanted.ratios, wanted.terms, settings.labels, wanted.decimals
        )
    return Table(table.flat(), f"The models side by side{key and ': '}{key}. {table.note}")


def _side_by_side(
    columns: Mapping[str, ModelColumn],
    level: float,
    ratios: bool,
    terms: Sequence[str] | None,
    labels: Mapping[str, str] | None,
    decimals: int | None,
) -> PaperTable:
    scales = {name: one["ratio"] for name, one in columns.items() if ratios and one["ratio"]}
    if ratios and not scales:
        raise SettingsError(
            "ratios: no model here has a logged response or a log or logit link, so none has "
            "ratios. Leave it out."
        )
    if decimals is not None and decimals not in range(16):
        raise SettingsError(f"decimals must be a whole number from 0 to 15, not {decimals!r}.")
    estimates = {name: _estimates(one, name in scales) for name, one in columns.items()}
    numbers = pd.concat(estimates, names=["model", "term"])
    coefficients = (term for one in columns.values() for term in one["ratios"].index)
    every = list(dict.fromkeys([*coefficients, *numbers.index.unique("term")]))
    shown = every if terms is None else _chosen(every, terms)
    body = pd.DataFrame({name: _cells(one, decimals) for name, one in estimates.items()}, shown)
    foot = _foot(columns, scales, labels or {})
    cells = pd.concat([body.rename(index=lambda term: _label(term, labels or {})), foot])
    return PaperTable.of(
        cells.fillna("").astype("str").rename_axis("term"),
        numbers,
        {
            "stub": 1,
            "foot": list(foot.index),
            "is_stacked": len(columns) > _MOST_ON_ONE_LINE,
            "note": _note(level, bool(scales), len(shown) < len(every)),
        },
    )


def _named(models: object) -> dict[str, Result]:
    if isinstance(models, Result):
        models = [models]
    if isinstance(models, list | tuple):
        models = {f"({place})": model for place, model in enumerate(models, 1)}
    if not isinstance(models, Mapping) or not models:
        raise SettingsError('Give one fitted model or more, as in {"(1)": fit, "(2)": other}.')
    for name, model in models.items():
        if not isinstance(model, Result):
            raise SettingsError(
                f"The model {name!r} is a {type(model).__name__}. Give a result of regress, or "
                "one that is pooled over imputations."
            )
    return dict(models)


def _estimates(column: ModelColumn, as_ratios: bool) -> pd.DataFrame:
    """Only coefficients become ratios."""
    summary, ratios = column["summary"], column["ratios"]
    return pd.concat([ratios, summary.iloc[len(ratios) :]]) if as_ratios else summary


def _cells(estimates: pd.DataFrame, decimals: int | None) -> "pd.Series[str]":
    def cell(centre: float, lower: float, upper: float) -> str:
        text = rounded_interval(centre, lower, upper)
        if decimals is not None:
            text = (f"{centre:z.{decimals}f}", f"{lower:.{decimals}f}", f"{upper:.{decimals}f}")
        return text[0] if lower == upper else "{} ({} to {})".format(*text).strip()

    rows = estimates.itertuples(index=False)
    return pd.Series([cell(*row) for row in rows], estimates.index, dtype="str")


def _chosen(every: list[str], terms: Sequence[str]) -> list[str]:
    chosen: list[str] = []
    for term in [terms] if isinstance(terms, str) else terms:
        wanted = {spelling(term), spelling(f"C({term})")}
        if not (rows := [row for row in every if wanted & {spelling(row), spelling(_stem(row))}]):
            raise SettingsError(f"terms: no model has the term {term!r}. {suggest(term, every)}")
        chosen += rows
    return list(dict.fromkeys(chosen))


def _stem(coefficient: str) -> str:
    """`g:x` for `g[T.b]:x`."""
    return ":".join(part.partition("[")[0] for part in coefficient.split(":"))


def _label(term: str, labels: Mapping[str, str]) -> str:
    """A label for `g` makes `g[T.b]` into `Label: b`, in an interaction or a group's sd too."""
    if term in labels:
        return labels[term]
    if found := _OF_GROUPS.fullmatch(term):
        effects = ", ".join(_label(effect, labels) for effect in found[2].split(", "))
        return f"{found[1]}({effects} | {_label(found[3], labels)})"
    parts = []
    for part in term.split(":"):
        name, _, level = part.removesuffix("]").partition("[")
        label = labels.get(name, labels.get(name.removeprefix("C(").removesuffix(")")))
        if label is None:
            parts.append(part)
        else:
            parts.append(f"{label}: {level.removeprefix('T.')}" if level else label)
    return term if parts == term.split(":") else " × ".join(parts)


def _foot(
    columns: Mapping[str, ModelColumn], scales: Mapping[str, str], labels: Mapping[str, str]
) -> pd.DataFrame:
    facts = {}
    for name, column in columns.items():
        facts[name] = {key: _fact(value) for key, value in column["facts"].items()}
        if RESPONSE in facts[name]:
            facts[name][RESPONSE] = _label(facts[name][RESPONSE], labels)
        if "Errors" in facts[name]:
            facts[name]["Errors"] = facts[name]["Errors"].replace("'", "")
            if any("Family" in other["facts"] for other in columns.values()):
                facts[name].setdefault("Family", "gaussian")
        if scales:
            facts[name]["Shown as"] = scales.get(name, "coefficient")
    # A row that only a later model has goes after the row that it follows there.
    order: list[str] = []
    for column in columns.values():
        for above, key in pairwise(["", *column["facts"]]):
            if key not in order:
                order.insert(order.index(above) + 1 if above else 0, key)
    foot = pd.DataFrame(facts, ["Shown as"] * bool(scales) + order)
    return foot.rename({f"Groups: {name}": f"Groups: {label}" for name, label in labels.items()})


def _fact(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,}" if isinstance(value, int | np.integer) else f"{value:z.3f}"


def _note(level: float, has_ratios: bool, is_partial: bool) -> str:
    centres = "Posterior means (for ratios, medians)" if has_ratios else "Posterior means"
    note = f"{centres}, with {percent(level)} credible intervals in brackets."
    return note + " Other parameters were fitted, and are not shown." * is_partial
