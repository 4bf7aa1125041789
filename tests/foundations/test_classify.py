import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

import conjura as cj
from conjura.probability import NaiveBayes
from tests.probability.classifiers.test_classifiers import IRIS


def test_leave_one_out_scores_are_those_of_refitting():
    table = IRIS.iloc[50::4].reset_index(drop=True)
    result = cj.classify(table, "target", folds=len(table))
    fits = (NaiveBayes().fit(table.drop(index=row), "target") for row in table.index)
    chances = pd.concat(fit.predict_proba(table.loc[[row]]) for row, fit in enumerate(fits))
    scores, truth = result.summary().iloc[0], table["target"]
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(truth, chances))
    assert scores["accuracy"] == pytest.approx(
        metrics.accuracy_score(truth, chances.idxmax(axis=1))
    )
    assert scores["brier"] == pytest.approx(2 * metrics.brier_score_loss(truth == 2, chances[2]))
    np.testing.assert_array_equal(
        result.confusion(), metrics.confusion_matrix(truth, chances.idxmax(axis=1))
    )
    bins = result.calibration()
    assert bins["predicted"] @ bins["rows"] == pytest.approx(chances[2].sum())
    assert bins["observed"] @ bins["rows"] == pytest.approx((truth == 2).sum())


def test_a_table_of_billions_is_scored_by_its_shares():
    table = pd.DataFrame(
        {"test": list("++--"), "ill": [True, False] * 2, "n": [9e8, 1e8, 1e8, 9e8]}
    )
    scores = cj.classify(table, "ill", weights="n").summary().iloc[0]
    assert scores["accuracy"] == pytest.approx(0.9)
    assert scores["log_loss"] == pytest.approx(stats.entropy([0.9, 0.1]))


def test_views():
    result = cj.classify(IRIS.rename(columns={"petal width": "<b>"}), "target", reject=0.2)
    assert "accuracy" in repr(result)
    assert "&lt;b&gt;" in result.model._repr_html_()
    assert result.plot("boundary").axes[0].get_xlabel() == "sepal length"


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_calibration_has_jeffreys_intervals(level):
    bins = cj.classify(IRIS[50:], "target", predictors=["sepal length"], level=level).calibration()
    limits = proportion_confint(
        bins["observed"] * bins["rows"], bins["rows"], 1 - level, "jeffreys"
    )
    np.testing.assert_allclose(bins["lower"], np.minimum(limits[0], bins["observed"]))
    np.testing.assert_allclose(bins["upper"], np.maximum(limits[1], bins["observed"]))


@pytest.mark.parametrize("model", ["naive_bayes", "gaussian"])
def test_a_result_can_be_pickled(model):
    result = cj.classify(IRIS, "target", model=model)
    scores, copy = result.summary(), pickle.loads(pickle.dumps(result))
    pd.testing.assert_frame_equal(copy.summary(), scores)
    pd.testing.assert_frame_equal(copy.predict_proba(IRIS), result.predict_proba(IRIS))


def test_settings_are_checked():
    with pytest.raises(cj.ConjuraError, match="folds"):
        cj.classify(IRIS, "target", folds=1)
