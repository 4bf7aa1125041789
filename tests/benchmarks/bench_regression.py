"""Regression: from a table and a formula to an answer, beside the usual ways to get it."""

import subprocess
import sys
from functools import partial

from tests.benchmarks.case import SHARED, Case, NotInstalledError, Peer, floor

KOEHRSEN = {"coefficients": {"mean": 0, "sd": 10}, "sigma": {"family": "half_normal", "scale": 10}}
ROWS = (1_000, 100_000, 1_000_000)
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


def panel(rows, predictors, units, periods):
    import numpy as np

    (table, formula), rng = table_of(rows, predictors), np.random.default_rng(1)
    unit, period = rng.integers(units, size=rows), rng.integers(periods, size=rows)
    table["y"] += rng.normal(size=units)[unit] + rng.normal(size=periods)[period]
    return table.assign(unit=unit, period=period), formula


def clustered_ols(make):
    import statsmodels.api as sm

    table, _ = make()
    x, errors = (
        table.filter(like="x"),
        {"cov_type": "cluster", "cov_kwds": {"groups": table["unit"]}},
    )
    return lambda: sm.OLS(table["y"], sm.add_constant(x)).fit(**errors).conf_int()


def pyfixest(make):
    from pyfixest import feols

    table, formula = make()
    return lambda: feols(f"{formula} | unit + period", table, vcov={"CRV1": "unit"}).confint()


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


def formula_wls(make):
    from statsmodels.formula.api import wls

    table, formula = make()
    return lambda: wls(formula, table, weights=table["w"]).fit().conf_int()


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


def predict(make):
    from conjura import regress

    table, formula = make()
    fit = regress(formula, table.head(5000))
    return lambda: fit.predict(table)


def ols_predict(make):
    from statsmodels.formula.api import ols

    table, formula = make()
    fit = ols(formula, table.head(5000)).fit()
    return lambda: fit.get_prediction(table).summary_frame()


def loo(make):
    from conjura import regress

    table, formula = make()
    return lambda: regress(formula, table).loo()


def ols_loo(make):
    from statsmodels.formula.api import ols

    table, formula = make()
    return lambda: ols(formula, table).fit().get_influence().resid_press


def checks(make):
    from conjura import regress

    table, formula = make()
    return lambda: regress(formula, table).checks()


def ols_checks(make):
    from statsmodels.formula.api import ols
    from statsmodels.stats import diagnostic, stattools

    table, formula = make()

    def work():
        fit = ols(formula, table).fit()
        diagnostic.linear_reset(fit)
        diagnostic.het_breuschpagan(fit.resid, fit.model.exog)
        stattools.jarque_bera(fit.resid)
        stattools.durbin_watson(fit.resid)
        return fit.get_influence().cooks_distance

    return work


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


def command(rows, *arguments):
    table_of(rows, 3)[0].to_csv("table.csv", index=False)
    return lambda: subprocess.run(arguments, check=True, capture_output=True)


def _cases():
    for rows, predictors in ((1_000, 5), (100_000, 50), (1_000_000, 50)):
        make, is_largest = partial(table_of, rows, predictors), rows == 1_000_000
        ols = array_ols if is_largest else formula_ols
        peers = {
            "statsmodels OLS": Peer(partial(ols, make), 10 if is_largest else 2),
            "BayesianRidge": Peer(partial(bayesian_ridge, make), 5 if is_largest else 2),
        }
        yield Case("regression", f"{rows:,} × {predictors}", partial(summary, make), peers)
    peers = {
        "statsmodels OLS": Peer(partial(formula_ols, calories), 1 / 3),
        "PyMC with nutpie": Peer(nutpie, 100),
    }
    yield Case("calories, non-conjugate", "15,000 × 1", partial(summary, calories, KOEHRSEN), peers)
    for rows in ROWS:
        make = partial(with_groups, rows)
        peers = {"statsmodels OLS": Peer(partial(formula_ols, make))}
        yield Case("categories and a spline", f"{rows:,} × 26", partial(summary, make), peers)
    for rows in ROWS:
        make = partial(with_weights, rows, 10)
        peers = {
            "statsmodels WLS": Peer(partial(formula_wls, make)),
            "BayesianRidge": Peer(partial(weighted_ridge, make)),
        }
        yield Case("weighted", f"{rows:,} × 10", partial(summary, make, weights="w"), peers)
    for rows in ROWS[1:]:
        make = partial(panel, rows, 10, 1_000, 20)
        peers = {"statsmodels OLS": Peer(partial(clustered_ols, make), 5)}
        yield Case(
            "clustered errors", f"{rows:,} × 10", partial(summary, make, cluster="unit"), peers
        )
        make = partial(panel, rows, 5, rows // 10, 100)
        ours = partial(summary, make, absorb=["unit", "period"], cluster="unit")
        yield Case(
            "two absorbed categories",
            f"{rows:,} × 5",
            ours,
            {"pyfixest": Peer(partial(pyfixest, make))},
        )
    for rows, predictors in ((50, 200), (200, 1_000), (500, 4_000)):
        make = partial(table_of, rows, predictors)
        peers = {"BayesianRidge": Peer(partial(bayesian_ridge, make))}
        yield Case("ridge", f"{rows:,} × {predictors:,}", partial(summary, make, "ridge"), peers)
    for job, ours, theirs in (
        ("prediction", predict, ols_predict),
        ("leave-one-out", loo, ols_loo),
        ("checks", checks, ols_checks),
    ):
        for rows in ROWS:
            make = partial(table_of, rows, 10)
            peers = {"statsmodels OLS": Peer(partial(theirs, make))}
            yield Case(job, f"{rows:,} × 10", partial(ours, make), peers)
    make = partial(table_of, 100_000, 50)
    peers = {"one pass": floor(partial(one_pass, make, 30))}
    yield Case("update", "30 blocks of 100,000 × 50", partial(in_blocks, make, 30), peers)
    for rows in (200, 100_000, 1_000_000):
        ours = partial(command, rows, "conjura", "regress", "table.csv", "y ~ x0 + x1 + x2")
        script = Peer(partial(command, rows, sys.executable, "-c", OLS_SCRIPT))
        yield Case("regression", f"{rows:,} × 3", ours, {"statsmodels script": script}, "command")


CASES = list(_cases())
