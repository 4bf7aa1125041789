"""Cross-validated log loss beside scikit-learn's GaussianNB, on the same folds."""

import numpy as np
import pandas as pd
from sklearn import datasets, metrics, model_selection, naive_bayes

from conjura.probability import GaussianClassifier, NaiveBayes

DATA_SETS = ["iris", "wine", "breast_cancer"]
MODELS = {
    "GaussianNB": naive_bayes.GaussianNB,
    "NaiveBayes": NaiveBayes,
    "NaiveBayes(power=1)": lambda: NaiveBayes(power=1),
    "GaussianClassifier": GaussianClassifier,
}


def log_losses(name, seed):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    chances = {model: np.empty((len(y), y.max() + 1)) for model in MODELS}
    for fitted, held in model_selection.StratifiedKFold(10, shuffle=True, random_state=seed).split(
        x, y
    ):
        for model, make in MODELS.items():
            chances[model][held] = make().fit(x[fitted], y[fitted]).predict_proba(x[held])
    return {model: metrics.log_loss(y, each) for model, each in chances.items()}


if __name__ == "__main__":
    for name in DATA_SETS:
        runs = pd.DataFrame(log_losses(name, seed) for seed in range(100, 120))
        wins = (runs["NaiveBayes"] <= runs["GaussianNB"]).sum()
        print(name, runs.mean().round(3).to_dict(), f"NaiveBayes wins {wins} of {len(runs)}")
