"""The numbers of a classification study."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from conjura.design.levels import factorize
from conjura.foundations.classification.settings import ClassificationStudy
from conjura.foundations.classification.validation import CrossValidatedClassifier
from conjura.foundations.groups import label, require_filled, rows_by_group, spelled
from conjura.probability.classifiers.cross_validation import REJECTED
from conjura.probability.classifiers.decisions import decide
from conjura.probability.classifiers.naive_bayes import NaiveBayes
from conjura.probability.conjugate.dirichlet import Dirichlet
from conjura.study.job import Job
from conjura.study.numbers import Numbers


def fit(job: Job[ClassificationStudy]) -> Numbers:
    settings = job.settings
    require_filled(job.data, filter(None, [settings.value, settings.weights, settings.by]))
    result = _classify(job)
    model, confusion = result.model, result.confusion()
    learnt, lone = model.summary(), _lone_levels(job, result)
    frames = {
        "scores": _scores(job, result),
        "confusion": _prefixed(confusion, "decided").reset_index(),
        "calibration": result.calibration(),
        "posterior": _shares(result, settings.level),
        "predictors": _prefixed(learnt[~learnt.index.isin(lone)], "class").reset_index(),
    }
    numbers: Numbers = {
        "tables": frames,
        "confusion": confusion,
        "loss": result.loss,
        "sizes": model.sizes,
        "blanks": job.data[model.predictors].isna().sum().sum(),
        "predictors": model.predictors,
        "lone_levels": len(lone),
        "unseen": [],
    }
    if isinstance(model, NaiveBayes) and settings.power is None and len(model.predictors) > 1:
        numbers["learnt_power"] = model.fitted_power
    if settings.boundary:
        numbers["boundary"] = result.boundary(settings.boundary)
    if settings.predict:
        numbers["unseen"] = model.unseen(job.inputs["predict"])
        frames["predictions"] = _predictions(result, job.inputs["predict"])
    return numbers


def _classify(job: Job[ClassificationStudy]) -> CrossValidatedClassifier:
    settings, column = job.settings, job.data[job.settings.value]
    codes, values = factorize(column)
    names = [label(value) for value in values]
    loss = {
        spelled(truth, names, settings.value)[0]: {
            spelled(decision, names, settings.value)[0]: cost for decision, cost in costs.items()
        }
        for truth, costs in settings.loss.items()
    }
    table = job.data.copy(deep=False)
    table[settings.value] = pd.Categorical.from_codes(codes, pd.Index(names))
    return CrossValidatedClassifier(table, settings, loss, settings.level, settings.seed)


def _prefixed(frame: pd.DataFrame, word: str) -> pd.DataFrame:
    """So that no class's name can clash with another column's."""
    return frame.rename(columns=lambda name: "rejected" if name == REJECTED else f"{word} {name}")


def _lone_levels(
    job: Job[ClassificationStudy], result: CrossValidatedClassifier
) -> list[tuple[Hashable, str]]:
    """The summary's entries for levels of one row, in columns that the user did not choose.

    Such a column may hold names or addresses, and its entries would publish each one's class.
    """
    settings, table = job.settings, job.data
    if settings.predictors:
        return []
    weights = table[settings.weights].to_numpy(float) if settings.weights else None
    lone = []
    for name, by_class in result.model.predictives().items():
        if isinstance(by_class, pd.DataFrame):
            codes, levels = factorize(table[name])
            rows = np.bincount(codes + 1, weights)[1:]
            lone += [(name, f"P({levels[at]})") for at in np.flatnonzero(rows == 1)]
    return lone


def _scores(job: Job[ClassificationStudy], result: CrossValidatedClassifier) -> pd.DataFrame:
    held_out, parts = result.held_out, [("all", result.held_out)]
    if (by := job.settings.by) is not None:
        groups = rows_by_group(job.data[[by]].iloc[held_out.rows], by)
        parts += [(f"{by}: {name}", held_out.take(rows)) for name, rows in groups.items()]
    reject = job.settings.reject
    return pd.DataFrame(
        [{"group": name} | part.scores(result.loss, reject) for name, part in parts]
    )


def _shares(result: CrossValidatedClassifier, level: float) -> pd.DataFrame:
    posterior, rows = Dirichlet(result.model.sizes + 1), []
    for at, name in enumerate(result.model.classes):
        share = posterior.marginal(at)
        rows.append((name, share.mean(), share.std(), *share.interval(level)))
    return pd.DataFrame(rows, columns=["term", "mean", "sd", "lower", "upper"])


def _predictions(result: CrossValidatedClassifier, new: pd.DataFrame) -> pd.DataFrame:
    chances = result.predict_proba(new.reset_index(drop=True))
    decisions = decide(chances, result.loss, result.settings.reject).fillna(REJECTED)
    frame = _prefixed(chances, "probability")
    frame.insert(0, "decision", decisions)
    frame.insert(0, "row", np.arange(1, len(new) + 1))
    return frame
