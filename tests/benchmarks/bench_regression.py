"""Regression: from a table and a formula to an answer, beside the usual ways to get it."""

import sys
from functools import partial

from tests.benchmarks.case import SHARED, Case, NotInstalledError, Peer, command, floor

KOEHRSEN = {"coefficients": {"mean": 0, "sd": 10}, "sigma": {"family": "half_normal", "scale": 10}}
MIXED = "y ~ x0 * group + bs(x1, df=5) + x2"
OLS_SCRIPT = """
import pandas, statsmodels.formula.api as smf
print(smf.ols("y ~ x0 + x1 + x2", pandas.read_csv("table.csv")).fit().params)
"""


def table_of(rows, predictors):
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, predictors))
    table = pd.DataFrame(x, columns=[f"x{j}" for j in range(predictors)])
    table["y"] = x @ rng.normal(size=predictors) + rng.normal(size=rows)
    return table, "y ~ " + " + ".join(table.columns[:-1])


def with_groups(rows):
    table, _ = table_of(rows, 3)
    table["group"] = [f"g{row % 10}" for row in range(rows)]
    return table, MIXED


def with_weights(rows, predictors):
    import numpy as np

    table, formula = table_of(rows, predictors)
    return table.assign(w=np.random.default_rng(1).uniform(0.2, 5, rows)), formula


def calories():
    import pandas as pd

    if not SHARED.is_dir():
        raise NotInstalledError
    exercise, burned = (pd.read_csv(SHARED / f"data/{n}.csv") for n in ("exercise", "calories"))
    return exercise.merge(burned), "Calories ~ Duration"


def summary(make, prior=None, weights=None, **options):
    from conjura import regress

    table, formula = make()
    return lambda: regress(formula, table, prior, weights, **options).summary()


def formula_ols(make):
    from statsmodels.formula.api import ols

    table, formula = make()
    return lambda: ols(formula, table).fit().conf_int()


def array_ols(make):
    import statsmodels.api as sm

    table, _ = make()
    return lambda: sm.OLS(table["y"], sm.add_constant(table.drop(columns="y"))).fit().conf_int()


def bayesian_ridge(make):
    from sklearn.linear_model import BayesianRidge

    table, _ = make()
    return lambda: BayesianRidge().fit(table.drop(columns="y"), table["y"])


def weighted_ridge(make):
    from sklearn.linear_model import BayesianRidge

    table, _ = make()
    return lambda: BayesianRidge().fit(table.drop(columns=["y", "w"]), table["y"], table["w"])


def nutpie():
    import nutpie
    import pymc as pm

    table, _ = calories()

    def work():
        with pm.Model() as model:
            mean = pm.Normal("a", 0, 10) + pm.Normal("b", 0, 10) * table["Duration"].to_numpy()
            pm.Normal("y", mean, pm.HalfNormal("s", 10), observed=table["Calories"].to_numpy())
        return nutpie.sample(nutpie.compile_pymc_model(model), chains=4, progress_bar=False, seed=0)

    return work


def loo(make):
    from conjura import regress

    table, formula = make()
    return lambda: regress(formula, table).loo()


def ols_loo(make):
    from statsmodels.formula.api import ols

    table, formula = make()
    return lambda: ols(formula, table).fit().get_influence().resid_press


def in_blocks(make, blocks):
    from conjura import regress

    table, formula = make()

    def work():
        fit = regress(formula, table)
        for _ in range(blocks - 1):
            fit = fit.update(table)
        return fit.summary()

    return work


def one_pass(make, blocks):
    """Centre each block and multiply it by itself."""
    table, _ = make()

    def work():
        for _ in range(blocks):
            values = table.to_numpy(copy=True)
            values -= values.mean(axis=0)
            values.T @ values

    return work


def many_levels(levels):
    import numpy as np

    table, _ = table_of(2 * levels, 1)
    return table.assign(shop=np.arange(2 * levels) // 2), "y ~ x0 + C(shop)"


def through(rows, *words):
    table_of(rows, 3)[0].to_csv("table.csv", index=False)
    return command(*words)


def _cases():
    for rows, predictors in ((1_000, 5), (100_000, 50), (1_000_000, 50)):
        make, is_largest = partial(table_of, rows, predictors), rows == 1_000_000
        ols = array_ols if is_largest else formula_ols
        peers = {
            "statsmodels OLS": Peer(partial(ols, make), 10 if is_largest else 2),
            "BayesianRidge": Peer(partial(bayesian_ridge, make), 5 if is_largest else 2),
        }
        yield Case("regression", f"{rows:,} × {predictors}", partial(summary, make), peers)
    peers = {"PyMC with nutpie": Peer(nutpie, 100)}
    yield Case("calories, non-conjugate", "15,000 × 1", partial(summary, calories, KOEHRSEN), peers)
    make = partial(with_groups, 100_000)
    peers = {"statsmodels OLS": Peer(partial(formula_ols, make))}
    yield Case("categories and a spline", "100,000 × 26", partial(summary, make), peers)
    make = partial(many_levels, 1_500)
    peers = {"statsmodels OLS": Peer(partial(formula_ols, make))}
    yield Case("a category of many levels", "3,000 × 1,501", partial(summary, make), peers)
    make = partial(with_weights, 1_000_000, 10)
    peers = {"BayesianRidge": Peer(partial(weighted_ridge, make))}
    yield Case("weighted", "1,000,000 × 10", partial(summary, make, weights="w"), peers)
    for rows, predictors in ((200, 1_000), (500, 4_000)):
        make = partial(table_of, rows, predictors)
        peers = {"BayesianRidge": Peer(partial(bayesian_ridge, make))}
        yield Case("ridge", f"{rows:,} × {predictors:,}", partial(summary, make, "ridge"), peers)
    make = partial(table_of, 100_000, 10)
    peers = {"statsmodels OLS": Peer(partial(ols_loo, make))}
    yield Case("leave-one-out", "100,000 × 10", partial(loo, make), peers)
    make = partial(table_of, 100_000, 50)
    peers = {"one pass": floor(partial(one_pass, make, 30))}
    yield Case("update", "30 blocks of 100,000 × 50", partial(in_blocks, make, 30), peers)
    for rows in (200, 1_000_000):
        ours = partial(through, rows, "conjura", "regress", "table.csv", "y ~ x0 + x1 + x2")
        # Most of a small command's time is the import of libraries that the script needs too.
        script = Peer(
            partial(through, rows, sys.executable, "-c", OLS_SCRIPT), 2 if rows > 200 else 1.5
        )
        yield Case("regression", f"{rows:,} × 3", ours, {"statsmodels script": script}, "command")


CASES = list(_cases())
