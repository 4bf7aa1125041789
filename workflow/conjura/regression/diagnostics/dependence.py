"""Checks that the rows are independent: within groups, along time, and in their own order."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import special

from conjura.core.errors import ModelError
from conjura.regression.diagnostics.residuals import Residuals
from conjura.regression.diagnostics.verdict import ALARM, Verdict
from conjura.regression.errors.choice import ErrorChoice, dependent_errors
from conjura.regression.inputs.rows import Rows
from conjura.regression.linear.model import LinearModel

_SERIAL_CORRELATION = 0.1
_SORTED = 0.95  # of the steps from row to row


def dependence(model: LinearModel, residuals: Residuals) -> Iterator[Verdict]:
    used = model.errors
    found = None if model.options.chooses_errors or used.columns else _called_for(model, residuals)
    if found and found.p_value < ALARM:
        yield not_independent(found)
    elif used.columns:
        yield Verdict("dependence", True, f"The errors are {used.name}.")
    else:
        finding = "No column of groups or dates makes the coefficients' intervals too narrow."
        yield Verdict("dependence", True, finding)
    yield _serial_correlation(used, residuals)


def not_independent(found: ErrorChoice) -> Verdict:
    """The failed check that names the errors which the data call for."""
    finding = (
        f"The rows are not independent: {found.reason}, so the coefficients' intervals should "
        f"be up to {found.widening:.1f} times as wide. Add {found.argument}."
    )
    return Verdict("dependence", False, finding, found.p_value, 2 * (found.widening - 1))


def _called_for(model: LinearModel, residuals: Residuals) -> ErrorChoice | None:
    try:
        working = model.working_fit(residuals.rows)
    except ModelError:  # only the prior gives this model an answer
        return None
    return dependent_errors(working) if working else None


def _serial_correlation(used: ErrorChoice, residuals: Residuals) -> Verdict:
    """The residuals' correlation at lag 1, less what fitting alone puts there."""
    overlap, last = 0.0, np.zeros(residuals.hat_root.shape[1])
    for _, hat in residuals.hat_blocks():
        overlap += np.vecdot(hat[:, 1:], hat[:, :-1]).sum() + last @ hat[:, 0]
        last = hat[:, -1]
    e = residuals.weighted
    rho = float(e[1:] @ e[:-1] / (e @ e) + overlap / residuals.df)
    p_value = float(2 * special.ndtr(-abs(rho) * residuals.df / math.sqrt(len(e))))
    found = f"In the order of the rows, residuals have a serial correlation of {rho:.2f}"
    if p_value >= ALARM:
        return Verdict("serial_correlation", True, f"{found}, which may be chance.", p_value)
    if abs(rho) < _SERIAL_CORRELATION:
        return Verdict("serial_correlation", True, f"{found}: too little to matter.", p_value)
    if used.columns:
        finding = f"{found}. The errors are {used.name}, to allow for rows that are alike."
        return Verdict("serial_correlation", True, finding, p_value)
    rows = residuals.rows
    if time := _rising_column(rows):
        cure = f'If {time} is a time, add errors="serial", time="{time}".'
    elif np.mean(np.diff(rows.y) * np.sign(rows.y[-1] - rows.y[0]) >= 0) > _SORTED:
        finding = f"{found}, as the rows are sorted by the response."
        return Verdict("serial_correlation", True, finding, p_value)
    else:
        cure = (
            "If that order is only how the file was sorted, this does no harm. If it follows time, "
            'add errors="serial" and name the column as time; if groups, name it as cluster.'
        )
    finding = f"{found}. {cure}"
    size = math.sqrt((1 + min(abs(rho), 0.9)) / (1 - min(abs(rho), 0.9))) - 1
    return Verdict("serial_correlation", False, finding, p_value, size, ("dependence", "curvature"))


def _rising_column(rows: Rows) -> str | None:
    """A column that rises by even steps from row to row, as a time would."""
    for name, values in rows.table.select_dtypes("number").items():
        if name not in rows.design.response.columns:
            steps = np.diff(values.to_numpy(dtype=float, na_value=np.nan))
            if steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.01):
                return str(name)
    return None
