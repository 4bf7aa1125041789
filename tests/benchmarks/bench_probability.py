"""Conjugate updates, EM and the classifiers, beside scipy, statsmodels and scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd

from conjura import probability
from tests.benchmarks.case import Case, Peer, floor

MODELS = {"naive Bayes": "NaiveBayes", "Gaussian classifier": "GaussianClassifier"}


def labelled(name, rows=None):
    from sklearn import datasets

    table, labels = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    if rows is None:
        return table, labels
    chosen = np.random.default_rng(0).integers(len(table), size=rows)
    return table.iloc[chosen].reset_index(drop=True), labels.to_numpy()[chosen]


def ours(model):
    return getattr(probability, MODELS[model])()


def theirs(model):
    from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
    from sklearn.naive_bayes import GaussianNB

    return GaussianNB() if model == "naive Bayes" else QuadraticDiscriminantAnalysis(reg_param=1e-3)


def predicting(make, model, name, rows):
    fitted, (new, _) = make(model).fit(*labelled(name)), labelled(name, rows)
    return lambda: fitted.predict_proba(new)


def fitting(make, model, name, rows):
    unfitted, data = make(model), labelled(name, rows)
    return lambda: unfitted.fit(*data)


def classifier_case(verb, work, model, name, rows, target=2):
    peer = "GaussianNB" if model == "naive Bayes" else "QuadraticDiscriminantAnalysis"
    return Case(
        f"{model}: {verb}",
        f"{name}, {rows:,} rows",
        partial(work, ours, model, name, rows),
        {f"scikit-learn {peer}": Peer(partial(work, theirs, model, name, rows), target)},
    )


def our_validation(rows):
    from conjura import classify

    table, labels = labelled("wine", rows)
    table = table.assign(label=labels)
    return lambda: classify(table, "label").summary()


def their_validation(rows):
    from sklearn.metrics import log_loss
    from sklearn.model_selection import cross_val_predict

    model, (table, labels) = theirs("naive Bayes"), labelled("wine", rows)

    def work():
        model.fit(table, labels)
        return log_loss(
            labels, cross_val_predict(model, table, labels, cv=10, method="predict_proba")
        )

    return work


def our_interval():
    beta = probability.Beta
    return lambda: beta(1, 1).update(successes=26, trials=100).interval(0.95)


def scipy_interval():
    from scipy import stats

    return lambda: stats.beta(1 + 26, 1 + 74).interval(0.95)


def our_comparison():
    beta = probability.Beta
    return lambda: beta(27, 75).exceeds(beta(20, 82))


def scipy_comparison():
    from scipy import integrate, stats

    return lambda: integrate.quad(
        lambda x: stats.beta.pdf(x, 27, 75) * stats.beta.cdf(x, 20, 82), 0, 1
    )


def incomplete(rows):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(rows, 8)) + generator.normal(size=(rows, 1))
    return pd.DataFrame(np.where(generator.random(x.shape) < 0.15, np.nan, x))


def our_em(rows):
    table, gaussian = incomplete(rows), probability.Gaussian
    return lambda: gaussian.fit(table)


def pairwise_covariance(rows):
    return incomplete(rows).cov


CASES = [
    Case("beta update and interval", "100 trials", our_interval, {"scipy": Peer(scipy_interval)}),
    Case(
        "one proportion exceeds another",
        "2 groups",
        our_comparison,
        {"scipy quad": Peer(scipy_comparison)},
    ),
    *(
        Case(
            "Gaussian by EM",
            f"{rows:,} × 8, 15% blank",
            partial(our_em, rows),
            {"pandas pairwise covariance": floor(partial(pairwise_covariance, rows))},
        )
        for rows in (100_000, 1_000_000)
    ),
    *(
        classifier_case("predict", predicting, "naive Bayes", *size)
        for size in [
            ("wine", 1_000),
            ("wine", 100_000),
            *((name, 10**6) for name in ("iris", "wine", "breast_cancer")),
        ]
    ),
    classifier_case("fit", fitting, "naive Bayes", "wine", 1_000, target=1),  # a millisecond
    *(classifier_case("fit", fitting, "naive Bayes", "wine", rows) for rows in (100_000, 10**6)),
    classifier_case("fit", fitting, "Gaussian classifier", "wine", 100_000),
    classifier_case("predict", predicting, "Gaussian classifier", "wine", 10**6),
    *(
        Case(
            "classify with cross-validation",
            f"wine, {rows:,} rows",
            partial(our_validation, rows),
            {"scikit-learn": Peer(partial(their_validation, rows))},
        )
        for rows in (1_000, 100_000)
    ),
]
