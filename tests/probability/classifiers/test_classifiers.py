import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import datasets

import conjura as cj
from conjura.core.errors import ConjuraWarning
from conjura.probability import GaussianClassifier, NaiveBayes, decide, risks
from tests.benchmarks.accuracy_probability import DATA_SETS, log_losses

IRIS = datasets.load_iris(as_frame=True).frame.rename(
    columns=lambda name: name.removesuffix(" (cm)")
)
MIXED = pd.DataFrame(
    {
        "size": [1.0, 2, 3, 6, 8, None],
        "colour": ["red", "red", "blue", "blue", None, "blue"],
        "visits": [0, 1, 2, 5, 3, 7],
        "kind": list("aaabbb"),
    }
)


@pytest.mark.parametrize("name", DATA_SETS)
def test_log_loss_is_no_worse_than_gaussian_nb(name):
    losses = log_losses(name, seed=0)
    assert losses["NaiveBayes"] <= losses["GaussianNB"]


def test_naive_bayes_multiplies_the_textbook_predictives():
    def size(x):
        values, n, pooled = np.array(x), len(x), (2 + 2 + np.var([1, 2, 3, 6, 8])) / 4
        scatter = 2 * pooled + n * values.var() + 0.01 * n / (n + 0.01) * (values.mean() - 4) ** 2
        scale = (scatter / (n + 2) * (1 + 1 / (n + 0.01))) ** 0.5
        return stats.t.pdf(4.5, n + 2, (values.sum() + 0.04) / (n + 0.01), scale)

    a = size([1, 2, 3]) * (2 + 6 / 7) / 5 * stats.nbinom.pmf(2, 6 + 3, 5 / 6)
    b = size([6, 8]) * (0 + 6 / 7) / 4 * stats.nbinom.pmf(2, 6 + 15, 5 / 6)
    model = NaiveBayes(poisson="visits", power=1).fit(MIXED, "kind")
    new = pd.DataFrame({"visits": [2], "colour": ["red"], "size": [4.5]}, index=["row"])
    assert model.predict_proba(new).loc["row", "a"] == pytest.approx(a / (a + b))


def test_a_blank_is_the_same_as_no_column():
    narrow = NaiveBayes(power=1).fit(IRIS.drop(columns="petal width"), "target")
    blanked = (
        NaiveBayes(power=1).fit(IRIS, "target").predict_proba(IRIS.assign(**{"petal width": None}))
    )
    pd.testing.assert_frame_equal(blanked, narrow.predict_proba(IRIS))


def test_an_unseen_category_warns_and_counts_as_blank():
    model = NaiveBayes().fit(MIXED, "kind")
    with pytest.warns(ConjuraWarning, match="'colour' has 'green'"):
        unseen = model.predict_proba(MIXED.assign(colour="green"))
    pd.testing.assert_frame_equal(unseen, model.predict_proba(MIXED.assign(colour=None)))


def test_levels_come_in_the_order_that_every_model_uses():
    graded = pd.Categorical(MIXED["colour"], ["red", "green", "blue"])
    for colour, levels in [(MIXED["colour"], ["blue", "red"]), (graded, ["red", "blue"])]:
        model = NaiveBayes().fit(MIXED.assign(colour=colour), "kind")
        assert model.predictives()["colour"].index.tolist() == levels


def test_the_power_undoes_copies_of_a_column_and_spares_independent_ones():
    generator = np.random.default_rng(0)
    labels = generator.integers(2, size=3000)
    x = generator.normal(labels[:, None] / 2, 1, (3000, 4))
    assert NaiveBayes().fit(x, labels).fitted_power > 0.9
    assert NaiveBayes().fit(x[:, [0] * 4], labels).fitted_power == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize("model", [NaiveBayes, GaussianClassifier])
def test_units_constants_weights_and_types_change_nothing(model):
    expected = model().fit(IRIS, "target").predict_proba(IRIS)
    moved = IRIS.assign(constant=0.1, **{"sepal width": 1e6 * IRIS["sepal width"] + 1e9})
    for table in (moved, IRIS.convert_dtypes(), IRIS.convert_dtypes(dtype_backend="pyarrow")):
        np.testing.assert_allclose(
            model().fit(table, table["target"]).predict_proba(table), expected, atol=1e-8
        )
    counts = np.arange(150) % 3
    repeated = model().fit(IRIS.loc[IRIS.index.repeat(counts)], "target").predict_proba(IRIS)
    np.testing.assert_allclose(model().fit(IRIS, "target", counts).predict_proba(IRIS), repeated)


@pytest.mark.parametrize("model", [NaiveBayes, GaussianClassifier])
def test_wide_tables_lone_rows_and_far_points_stay_finite(model):
    x = np.random.default_rng(0).normal(size=(9, 200))
    fitted = model().fit(x, [0] * 4 + [1] * 4 + [2])
    assert np.isfinite(fitted.predict_log_proba(x * 1e30)).all(axis=None)
    np.testing.assert_allclose(fitted.predict_proba(x * 1e30).sum(axis=1), 1)


def test_the_gaussian_classifier_approaches_the_true_posterior():
    covariances = [[[1, 0.8], [0.8, 1]], [[1, -0.5], [-0.5, 2]]]
    classes = [stats.multivariate_normal([0, 0], covariance) for covariance in covariances]
    x = np.vstack([classes[0].rvs(40_000, 1), classes[1].rvs(20_000, 2)])
    model = GaussianClassifier().fit(x, np.arange(60_000) >= 40_000)
    first, second = 2 * classes[0].pdf(x[:50]), classes[1].pdf(x[:50])
    np.testing.assert_allclose(
        model.predict_proba(x[:50])[True], second / (first + second), atol=0.02
    )


def test_decisions():
    chances = pd.DataFrame({"well": [0.95, 0.8, 0.3], "sick": [0.05, 0.2, 0.7]}, index=[7, 8, 9])
    assert decide(chances).to_dict() == {7: "well", 8: "well", 9: "sick"}
    assert decide(chances, {"sick": {"well": 10}}).tolist() == ["well", "sick", "sick"]
    assert decide(chances, reject=0.25).isna().tolist() == [False, False, True]
    treatments = pd.DataFrame({"wait": [9, 0], "test": [1, 1]}, index=["sick", "well"])
    np.testing.assert_allclose(risks(chances, treatments)["wait"], [0.45, 1.8, 6.3])
    assert decide([0.8, 0.2], [[0, 1], [10, 0]]).tolist() == [1]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: NaiveBayes().predict_proba(IRIS), "Call fit first"),
        (lambda: NaiveBayes().fit(IRIS, [0, 1]), "150 entries"),
        (lambda: NaiveBayes().fit(IRIS, [0] * 150), "two classes"),
        (lambda: NaiveBayes().fit(IRIS, np.arange(150)), "limit is 100"),
        (lambda: NaiveBayes().fit(IRIS, IRIS["target"][::-1]), "another order"),
        (lambda: NaiveBayes().fit(MIXED, "colour"), "blank in 1 of 6"),
        (lambda: NaiveBayes().fit(MIXED.assign(size=np.inf), "kind"), "'size' has the value inf"),
        (lambda: NaiveBayes(poisson="visits").fit(MIXED.assign(visits=-1), "kind"), "negative"),
        (lambda: NaiveBayes().fit(MIXED, "kind").predict_proba(MIXED[["size"]]), "no column"),
        (lambda: GaussianClassifier().fit(MIXED, "kind"), "numbers only, not 'colour'"),
        (lambda: GaussianClassifier().fit(MIXED[["size", "kind"]], "kind"), "blanks in 'size'"),
        (lambda: decide([[0.5, 0.6]]), "sum to 1"),
        (lambda: decide(pd.DataFrame({"sick": [1]}), {"sik": {"sick": 1}}), "Did you mean 'sick'"),
    ],
)
def test_impossible_input_is_named(call, words):
    with pytest.raises(cj.ConjuraError, match=words):
        call()
