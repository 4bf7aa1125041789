import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.datasets import anes96

from conjura import ConjuraError
from conjura.core.errors import ConjuraWarning
from conjura.display.chart import Line
from tests.foundations.test_estimation import frame, study

VOTERS = anes96.load_pandas().data
BASE = {"kind": "classification", "value": "vote", "predictors": ["selfLR", "age"]}


def test_a_loss_matrix_moves_decisions_and_the_boundary():
    plain = study(VOTERS, **BASE)
    costly = study(VOTERS, loss={1: {0: 4}}, boundary=["selfLR", "age"], **BASE)
    assert (
        frame(costly, "confusion").loc["1", "decided 0"]
        < frame(plain, "confusion").loc["1", "decided 0"]
    )
    (_, false_alarms), (misses, _) = frame(costly, "confusion").to_numpy()
    assert frame(costly, "scores").loc["all", "cost"] == pytest.approx(
        (false_alarms + 4 * misses) / 944
    )
    fewest, least = (m for m in costly.charts["boundary"].panels[0].marks if isinstance(m, Line))
    assert np.nanmean(least.x) < np.nanmean(fewest.x)
    assert "20%" in costly.charts["boundary"].reading


def test_groups_rejections_and_new_rows():
    table = VOTERS.assign(vote=VOTERS["vote"] == 1, old=VOTERS["age"] > 50)
    given = {"by": "old", "reject": 0.2, "predict": "new.csv", "loss": {True: {False: 1}}}
    found = study(
        table, pd.DataFrame({"selfLR": [1, 4.6, 7], "age": 50}), model="gaussian", **BASE, **given
    )
    assert frame(found, "scores")["rows"].tolist() == [944, *table["old"].value_counts(sort=False)]
    assert frame(found, "confusion").to_numpy().sum() == 944
    assert frame(found, "predictions")["decision"].tolist() == ["False", "(rejected)", "True"]


def test_the_shares_of_the_classes_have_beta_intervals():
    limits = frame(study(VOTERS, level=0.9, **BASE), "posterior").loc["1", ["lower", "upper"]]
    assert limits.tolist() == pytest.approx(stats.beta.interval(0.9, 393 + 1, 551 + 1))


def test_useless_predictors_and_unseen_categories_are_reported():
    table = VOTERS.assign(name=[f"voter {k}" for k in range(944)])
    with pytest.warns(ConjuraWarning):
        found = study(
            table,
            pd.DataFrame({"name": ["new"]}),
            predict="new.csv",
            **BASE | {"predictors": ["name"]},
        )
    assert "no better" in found.warnings[0]
    assert "never saw" in found.warnings[-1]


def test_default_predictors_publish_no_identifier():
    table = VOTERS[["vote", "age"]].assign(
        email=[f"voter{k}@example.org" for k in range(944)], old=VOTERS["age"] > 50
    )
    new = table[:2].assign(email="new@example.org")
    with pytest.warns(ConjuraWarning):
        found = study(table, new, kind="classification", value="vote", predict="new.csv")
    texts = [each.frame.to_csv() for each in found.tables.values()]
    assert "example.org" not in "".join([*texts, *found.warnings, *found.notes])
    assert frame(found, "predictors").loc["old", "quantity"].tolist() == ["P(False)", "P(True)"]
    assert "944 levels" in found.notes[0]
    assert sorted(found.used) == ["age", "email", "old"]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"loss": {2: {0: 1}}}, "never holds '2'"),
        ({"predictors": ["vote"]}, "cannot be a predictor"),
        ({"model": "gaussian", "categorical": ["age"]}, "naive_bayes"),
        ({"boundary": ["age", "age"]}, "two different columns"),
        ({"folds": 1000}, "only 944 rows"),
    ],
)
def test_impossible_studies_are_named(given, words):
    with pytest.raises(ConjuraError, match=words):
        study(VOTERS, **BASE | given)
