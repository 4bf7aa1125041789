"""EM and the classifiers, beside pandas and scikit-learn."""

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


def classifier_case(verb, work, model, name, rows):
    peer = "GaussianNB" if model == "naive Bayes" else "QuadraticDiscriminantAnalysis"
    return Case(
        f"{model}: {verb}",
        f"{name}, {rows:,} rows",
        partial(work, ours, model, name, rows),
        {f"scikit-learn {peer}": Peer(partial(work, theirs, model, name, rows))},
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
    Case(
        "Gaussian by EM",
        "1,000,000 × 8, 15% blank",
        partial(our_em, 10**6),
        {"pandas pairwise covariance": floor(partial(pairwise_covariance, 10**6))},
    ),
    *(
        classifier_case(verb, work, model, "wine", 10**6)
        for verb, work, model in [
            ("fit", fitting, "naive Bayes"),
            ("predict", predicting, "naive Bayes"),
            ("predict", predicting, "Gaussian classifier"),
        ]
    ),
    Case(
        "classify with cross-validation",
        "wine, 100,000 rows",
        partial(our_validation, 100_000),
        {"scikit-learn": Peer(partial(their_validation, 100_000))},
    ),
]
