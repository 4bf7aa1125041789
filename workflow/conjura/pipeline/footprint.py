"""Estimate the memory of a study's model from its settings and its clean table, with no fit.

The multiples are measured peaks, rounded up. Each function counts 8-byte numbers.
"""

from contextlib import suppress

import pandas as pd

from conjura.core import limits
from conjura.core.errors import ConjuraError
from conjura.design.design import read_formula
from conjura.design.right_side import RightSide, learn_variables
from conjura.design.syntax import columns_of
from conjura.forecasting.study_settings import ForecastStudy
from conjura.imputation.joint.settings import JointStudy
from conjura.imputation.study_settings import ImputationStudy
from conjura.regression.settings import RegressionStudy
from conjura.study.settings import Study
from conjura.study.stored_frames import read_frame

_SQUARES = 20  # p × p matrices alive at once
_DESIGNS = 5  # n × p ones
_TABLES = 6  # copies of the data, as read, typed and written out
_OF_A_PATH = 10  # numbers for each of its steps
_OF_A_ROW = 100  # for each row of a forecast, or of a model with groups


def megabytes(settings: Study, clean: str) -> int:
    table = read_frame(clean, "tables", "data")
    cells = _TABLES * table.size
    with suppress(ConjuraError):  # the fit will name the fault
        cells += _model(settings, table)
    return 8 * cells // 10**6


def _model(study: Study, table: pd.DataFrame) -> int:
    match study:
        case RegressionStudy():
            return sum(_regression(model.formula, table) for model in study.models().values())
        case JointStudy():
            return sum(_regression(equation.formula, table) for equation in study.equations)
        case ImputationStudy():
            return _imputation(study, table)
        case ForecastStudy():
            series = len(table[study.by].drop_duplicates()) if study.by else 1
            own = _linear(len(table) // max(series, 1), len(study.lags or ()))
            return own + series * study.horizon * (_OF_A_ROW + _OF_A_PATH * study.paths)
    return 0


def _linear(rows: int, columns: int) -> int:
    return (_DESIGNS * rows + _SQUARES * columns) * columns


def _regression(formula: str, table: pd.DataFrame) -> int:
    parsed = read_formula(formula, table, extended=True)
    whole = table.dropna(subset=columns_of(parsed.fixed))
    design = RightSide(formula, learn_variables(parsed.fixed, whole)[0], parsed.structure)
    # The largest grouping is eliminated block by block; the others make one dense matrix.
    levels = sorted(
        len(table[columns_of(group.grouping)].drop_duplicates()) for group in parsed.syntax.groups
    )
    dense = min(sum(levels[:-1]), limits.CROSSED_EFFECTS) + len(design.terms)
    groups = _SQUARES * dense**2 + _OF_A_ROW * len(whole) if levels else 0
    return _linear(len(whole), len(design.terms)) + groups


def _imputation(study: ImputationStudy, table: pd.DataFrame) -> int:
    used = table.drop(columns=study.ignore, errors="ignore")
    levels = used.select_dtypes(exclude=["number", "datetime", "datetimetz"]).nunique()
    columns = used.shape[1] + int(levels[levels <= limits.IMPUTED_LEVELS].sum())
    completed = _TABLES * study.m * table.size
    analysis = _regression(study.formula, table) if study.formula else 0
    return _linear(len(table), columns) + completed + analysis
