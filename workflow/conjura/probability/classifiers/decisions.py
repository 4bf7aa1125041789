"""From class probabilities to decisions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from conjura.core.arrays import Floats, Integers
from conjura.core.arrow import accepts_arrow
from conjura.core.errors import DataError, SettingsError, listing, suggest
from conjura.probability.numerics import arguments

LossMatrix = pd.DataFrame | Mapping[Any, Mapping[Any, float]] | ArrayLike


def loss_matrix(loss: LossMatrix | None, classes: pd.Index) -> pd.DataFrame:
    """A row for each true class and a column for each decision.

    A mapping `{truth: {decision: cost}}` changes cells of the default, in which each mistake
    costs 1. A DataFrame may have decisions of its own, such as treatments.
    """
    if isinstance(loss, pd.DataFrame):
        if set(loss.index) != set(classes) or len(loss) != len(classes):
            raise SettingsError(f"loss needs one row for each of the classes {listing(classes)}.")
        costs = arguments.numbers("loss", loss.loc[classes], 2)
        return pd.DataFrame(costs, classes, loss.columns)
    if loss is None or isinstance(loss, Mapping):
        costs, known = 1 - np.eye(len(classes)), classes.tolist()
        for truth, row in (loss or {}).items():
            if not isinstance(row, Mapping):
                raise SettingsError("loss must have the form {truth: {decision: cost}}.")
            for decision, cost in row.items():
                cell = _place(truth, known), _place(decision, known)
                costs[cell] = arguments.finite("loss", cost)
        return pd.DataFrame(costs, classes, classes)
    costs = arguments.numbers("loss", loss, 2)
    if len(costs) != len(classes):
        raise SettingsError(
            f"loss needs {len(classes)} rows, one for each class, not {len(costs)}."
        )
    return pd.DataFrame(costs, classes, classes if costs.shape[1] == len(classes) else None)


def _place(name: object, known: list[Any]) -> int:
    if name not in known:
        raise SettingsError(f"loss names {name!r}, which is no class. {suggest(name, known)}")
    return known.index(name)


@accepts_arrow
def risks(probabilities: pd.DataFrame | ArrayLike, loss: LossMatrix | None = None) -> pd.DataFrame:
    """The expected loss of each decision: Σ_k P(k) loss[k, decision], for each row.

    Parameters
    ----------
    probabilities : DataFrame or array_like
        A row for each case and a column for each class.
    loss : mapping, DataFrame or array_like, optional
        `{truth: {decision: cost}}`, in which any other mistake costs 1; or a matrix with a row for
        each true class and a column for each decision.

    Returns
    -------
    DataFrame
        A row for each case and a column for each decision.

    Examples
    --------
    >>> from conjura.probability import risks
    >>> risks([0.75, 0.25], loss={1: {0: 4}}).to_numpy()
    array([[1.  , 0.75]])
    """
    values: Floats = arguments.amounts("probabilities", probabilities, 2)
    if (is_off := np.abs(values @ np.ones(values.shape[1]) - 1) > 1e-6).any():
        row = is_off.argmax()
        raise DataError(f"probabilities must sum to 1, but row {row} has {values[row].sum():.8g}.")
    classes: pd.Index[Any] = pd.Index(range(values.shape[1]))
    index = None
    if isinstance(probabilities, pd.DataFrame):
        index, classes = probabilities.index, probabilities.columns
    elif isinstance(probabilities, pd.Series):
        classes = probabilities.index
    matrix = loss_matrix(loss, classes)
    return pd.DataFrame(values @ matrix.to_numpy(), index, matrix.columns, copy=False)


@accepts_arrow
def decide(
    probabilities: pd.DataFrame | ArrayLike,
    loss: LossMatrix | None = None,
    reject: float | None = None,
) -> pd.Series:
    """The decision with the least risk for each row; without `loss`, the most probable class.

    Parameters
    ----------
    probabilities : DataFrame or array_like
        A row for each case and a column for each class.
    loss : mapping, DataFrame or array_like, optional
        `{truth: {decision: cost}}`, in which any other mistake costs 1; or a matrix with a row for
        each true class and a column for each decision.
    reject : float, optional
        The cost of declining to decide.

    Returns
    -------
    Series
        Blank where the least risk is above `reject`.

    Examples
    --------
    >>> from conjura.probability import decide
    >>> decide([[0.75, 0.25], [0.9, 0.1]], loss={1: {0: 4}}).tolist()
    [1, 0]
    """
    expected = risks(probabilities, loss)
    names, best = expected.columns, least_risk(expected.to_numpy(), reject)
    if reject is None:
        return pd.Series(names.take(best), expected.index, name="decision")
    nullable = pd.Series(names).convert_dtypes().array
    decisions = nullable.take(np.where(best < len(names), best, -1), allow_fill=True)
    return pd.Series(decisions, expected.index, name="decision")


def least_risk(expected: Floats, reject: float | None) -> Integers:
    """The best column in each row of risks; one past the last where rejecting costs less."""
    best: Integers = expected.argmin(axis=1)
    if reject is not None:
        least = np.take_along_axis(expected, best[:, None], axis=1)[:, 0]
        best[least > arguments.finite("reject", reject)] = expected.shape[1]
    return best
