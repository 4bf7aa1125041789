"""The classification study."""

import numpy as np
import pandas as pd

from conjura.core.errors import listing
from conjura.display.digits import count, number, percent
from conjura.foundations.classification.charts import calibration_chart, confusion_chart
from conjura.foundations.classification.result import Classification
from conjura.foundations.classification.settings import ClassificationStudy
from conjura.foundations.groups import label, require_filled, rows_by_group, spelled
from conjura.probability.classifiers.cross_validation import REJECTED
from conjura.probability.classifiers.decisions import decide
from conjura.probability.classifiers.naive_bayes import NaiveBayes
from conjura.probability.conjugate.dirichlet import Dirichlet
from conjura.study.findings import Findings, Table
from conjura.study.job import Job

_MISCALIBRATED = 0.05
_FEW_ROWS = 5


def describe(job: Job[ClassificationStudy]) -> Findings:
    settings = job.settings
    require_filled(job.data, filter(None, [settings.value, settings.weights, settings.by]))
    result = _classify(job)
    scores, confusion, bins = _scores(job, result), result.confusion(), result.calibration()
    charts = {
        "confusion": confusion_chart(
            confusion, settings.labels.get(settings.value, settings.value)
        ),
        "calibration": calibration_chart(bins, result.model.classes, settings.level),
    }
    if settings.boundary:
        charts = {"boundary": result.boundary_chart(settings.boundary, settings.labels)} | charts
    tables = {
        "scores": Table(
            scores,
            f"Scores by {settings.folds}-fold cross-validation, beside a baseline that knows only "
            "how common each class is. Lower is better, except for accuracy. The cost is the "
            "average loss of a decision.",
        ),
        "confusion": Table(
            _prefixed(confusion, "decided").reset_index(),
            "Held-out rows counted by true class and by decision.",
        ),
        "calibration": Table(bins, charts["calibration"].caption.split(". ")[0] + "."),
        "posterior": Table(
            _shares(result, settings.level),
            f"The share of each class, with its {percent(settings.level)} credible interval.",
        ),
        "predictors": Table(
            _prefixed(result.model.summary(), "class").reset_index(),
            "Each predictor within each class: the centre and scale of its Student t predictive, "
            "its mean count, or the chance of each category.",
        ),
    }
    overall = scores.iloc[0]
    doubts = _doubts(result, overall, bins)
    if settings.predict:
        doubts += result.model.unseen(job.inputs["predict"])
        tables["predictions"] = _predictions(result, job.inputs["predict"])
    return Findings(
        answer=_answer(overall),
        tables=tables,
        charts=charts,
        warnings=doubts,
        notes=_notes(result, job.data),
    )


def _answer(overall: pd.Series) -> str:
    losses = [number(overall[key], 3) for key in ("log_loss", "baseline_log_loss")]
    return (
        "On rows that it had not seen, the classifier's most probable class was right for "
        f"{percent(overall['accuracy'])} of {count(overall['rows'], 'row')}, against "
        f"{percent(overall['baseline_accuracy'])} for always naming the commonest. "
        f"Its log loss is {losses[0]}, against {losses[1]}."
    )


def _classify(job: Job[ClassificationStudy]) -> Classification:
    settings, column = job.settings, job.data[job.settings.value]
    codes, values = pd.factorize(column, sort=True)
    names = [label(value) for value in values.tolist()]
    loss = {
        spelled(truth, names, settings.value)[0]: {
            spelled(decision, names, settings.value)[0]: cost for decision, cost in costs.items()
        }
        for truth, costs in settings.loss.items()
    }
    table = job.data.copy(deep=False)
    table[settings.value] = pd.Categorical.from_codes(codes, pd.Index(names))
    return Classification(table, settings, loss, settings.level, settings.seed)


def _prefixed(frame: pd.DataFrame, word: str) -> pd.DataFrame:
    """So that no class's name can clash with another column's."""
    return frame.rename(columns=lambda name: "rejected" if name == REJECTED else f"{word} {name}")


def _scores(job: Job[ClassificationStudy], result: Classification) -> pd.DataFrame:
    held_out, parts = result.held_out, [("all", result.held_out)]
    if (by := job.settings.by) is not None:
        groups = rows_by_group(job.data[[by]].iloc[held_out.rows], by)
        parts += [(f"{by}: {name}", held_out.take(rows)) for name, rows in groups.items()]
    reject = job.settings.reject
    return pd.DataFrame(
        [{"group": name} | part.scores(result.loss, reject) for name, part in parts]
    )


def _shares(result: Classification, level: float) -> pd.DataFrame:
    posterior, rows = Dirichlet(result.model.sizes + 1), []
    for at, name in enumerate(result.model.classes):
        share = posterior.marginal(at)
        rows.append((name, share.mean(), share.std(), *share.interval(level)))
    return pd.DataFrame(rows, columns=["term", "mean", "sd", "lower", "upper"])


def _predictions(result: Classification, new: pd.DataFrame) -> Table:
    chances = result.predict_proba(new.reset_index(drop=True))
    decisions = decide(chances, result.loss, result.settings.reject).fillna(REJECTED)
    frame = _prefixed(chances, "probability")
    frame.insert(0, "decision", decisions)
    frame.insert(0, "row", np.arange(1, len(new) + 1))
    return Table(frame, "Each new row's decision, and its probability of each class.")


def _doubts(result: Classification, overall: pd.Series, bins: pd.DataFrame) -> list[str]:
    doubts = []
    if overall["log_loss"] >= overall["baseline_log_loss"]:
        doubts.append("These predictors do no better than knowing how common each class is.")
    outside = (bins["predicted"] < bins["lower"]) | (bins["predicted"] > bins["upper"])
    if overall["calibration_error"] > _MISCALIBRATED and outside.sum() > 1:
        doubts.append(
            f"The probabilities are off by {percent(overall['calibration_error'])} on average, so "
            "decisions that weigh them against costs will be off too."
        )
    if rare := result.model.classes[result.model.sizes < _FEW_ROWS].tolist():
        doubts.append(f"Little can be learnt of {listing(rare)}: each has under {_FEW_ROWS} rows.")
    return doubts


def _notes(result: Classification, table: pd.DataFrame) -> list[str]:
    notes, names = [], result.model.predictors
    if blanks := int(table[names].isna().sum().sum()):
        notes.append(
            f"{count(blanks, 'blank cell')} of the predictors gave no evidence either way."
        )
    if isinstance(result.model, NaiveBayes) and result.settings.power is None and len(names) > 1:
        notes.append(
            f"Naive Bayes' likelihood is raised to the power {result.model.fitted_power:.2f}, "
            "learnt from the data, because predictors that are not independent repeat each other."
        )
    return notes
