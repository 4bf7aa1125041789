"""The classification study."""

import pandas as pd

from conjura.core.errors import listing
from conjura.display.digits import count, percent
from conjura.display.labels import name_and_unit
from conjura.foundations.classification.charts import (
    boundary_chart,
    calibration_chart,
    confusion_chart,
)
from conjura.foundations.classification.settings import ClassificationStudy
from conjura.probability.classifiers.features import unseen_caveat
from conjura.probability.conjugate.beta import Beta
from conjura.study.findings import Findings, Table
from conjura.study.job import Job
from conjura.study.numbers import Numbers

_MISCALIBRATED = 0.05
_FEW_ROWS = 5


def describe(job: Job[ClassificationStudy]) -> Findings:
    settings, numbers = job.settings, job.numbers
    frames, loss = numbers["tables"], numbers["loss"]
    labels = [
        settings.labels.get(name, name) for name in (*(settings.boundary or ()), settings.value)
    ]
    charts = {
        "confusion": confusion_chart(numbers["confusion"], labels[-1]),
        "calibration": calibration_chart(frames["calibration"], loss.index, settings.level),
    }
    if settings.boundary:
        charts = {"boundary": boundary_chart(numbers["boundary"], loss, labels)} | charts
    captions = {
        "scores": (
            f"Scores by {settings.folds}-fold cross-validation, beside a baseline that knows only "
            "how common each class is. Lower is better, except for accuracy. The cost is the "
            "average loss of a decision."
        ),
        "confusion": "Held-out rows counted by true class and by decision.",
        "calibration": charts["calibration"].caption.split(". ")[0] + ".",
        "posterior": (
            f"The share of each class, with its {percent(settings.level)} credible interval."
        ),
        "predictors": (
            "Each predictor within each class: the centre and scale of its Student t predictive, "
            "its mean count, or the chance of each category."
        ),
        "predictions": "Each new row's decision, and its probability of each class.",
    }
    return Findings(
        answer=_answer(settings, numbers),
        tables={name: Table(frames[name], captions[name]) for name in settings.names("table")},
        charts=charts,
        warnings=_warnings(settings, numbers),
        notes=_notes(numbers),
        used=numbers["predictors"],
        trust=_trust(settings, frames["scores"].iloc[0]),
        facts={
            "Model": "naive Bayes" if settings.model == "naive_bayes" else "Gaussian classes",
            "Formula": f"{settings.value} from {listing(numbers['predictors'])}",
            "Priors": "weak conjugate ones",
        },
    )


def _answer(settings: ClassificationStudy, numbers: Numbers) -> str:
    overall, predictors = numbers["tables"]["scores"].iloc[0], numbers["predictors"]
    names = [name_and_unit(column, settings.labels)[0] for column in predictors]
    basis = " and ".join(names) if len(names) <= 2 else count(len(names), "column")
    return (
        f"From {basis}, {name_and_unit(settings.value, settings.labels)[0]!r} is predicted rightly "
        f"for {percent(overall['accuracy'])} of rows, against "
        f"{percent(overall['baseline_accuracy'])} by always naming the commonest class."
    )


def _trust(settings: ClassificationStudy, overall: pd.Series) -> str:
    right, rows = overall["accuracy"] * overall["rows"], overall["rows"]
    low, high = Beta(right + 0.5, rows - right + 0.5).interval(settings.level)
    return (
        f"Each of the {count(rows, 'row')} was predicted by a model that had not seen it. With "
        f"that many, the share on new rows may be from {percent(low, 0)} to {percent(high, 0)}."
    )


def _warnings(settings: ClassificationStudy, numbers: Numbers) -> list[str]:
    overall, bins = numbers["tables"]["scores"].iloc[0], numbers["tables"]["calibration"]
    found = []
    if overall["log_loss"] >= overall["baseline_log_loss"]:
        found.append("These predictors do no better than knowing how common each class is.")
    outside = (bins["predicted"] < bins["lower"]) | (bins["predicted"] > bins["upper"])
    if overall["calibration_error"] > _MISCALIBRATED and outside.sum() > 1:
        found.append(
            f"The probabilities are off by {percent(overall['calibration_error'])} on average, so "
            "decisions that weigh them against costs will be off too."
        )
    if rare := numbers["loss"].index[numbers["sizes"] < _FEW_ROWS].tolist():
        found.append(f"Little can be learnt of {listing(rare)}: each has under {_FEW_ROWS} rows.")
    for name, new, known in numbers["unseen"]:
        # The cells of a column are quoted only if the user chose it.
        found.append(
            unseen_caveat(name, new, known)
            if settings.predictors
            else f"Column {name!r} has {count(len(new), 'level')} that the fit never saw. "
            "Those cells count as blank."
        )
    return found


def _notes(numbers: Numbers) -> list[str]:
    notes = []
    if blanks := numbers["blanks"]:
        notes.append(
            f"{count(blanks, 'blank cell')} of the predictors gave no evidence either way."
        )
    if lone := numbers["lone_levels"]:
        notes.append(
            f"The table of predictors leaves out {count(lone, 'level')} that only one row has. "
            "If a column is an identifier, list the others under `predictors`."
        )
    if power := numbers.get("learnt_power"):
        notes.append(
            f"Naive Bayes' likelihood is raised to the power {power:.2f}, "
            "learnt from the data, because predictors that are not independent repeat each other."
        )
    return notes
