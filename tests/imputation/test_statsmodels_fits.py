"""Identical fits pool to that fit's own estimates and standard errors."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.miscmodels.ordinal_model import OrderedModel

import conjura as cj

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def t():
    rng, n = np.random.default_rng(0), 120
    t = pd.DataFrame({"x": rng.normal(size=n), "g": np.arange(n) // 10, "h": np.arange(n) % 5})
    t["y"] = 10 * (t["x"] + rng.normal(size=n) + rng.normal(size=12)[t["g"]])
    t["count"] = rng.negative_binomial(2, 0.4, n)
    return t.assign(yes=(t["y"] > 0) * 1, k=rng.choice([2, 5, 7], n), w=t["g"] % 3)


def clustered(t, *columns):
    return {"cov_type": "cluster", "cov_kwds": {"groups": t[list(columns)].to_numpy().squeeze()}}


FITS = {
    "OLS": (lambda t: smf.ols("y ~ x", t).fit(), 118),
    "WLS": (lambda t: smf.wls("y ~ x", t, weights=t["h"] + 1).fit(cov_type="HC3"), 118),
    "clustered OLS": (lambda t: smf.ols("y ~ x", t).fit(**clustered(t, "g")), 11),
    "two-way": (lambda t: smf.ols("y ~ x", t).fit(**clustered(t, "g", "h")), 4),
    "GLM": (lambda t: smf.glm("count ~ x", t, family=sm.families.Poisson()).fit(), 118),
    "Logit": (lambda t: smf.logit("yes ~ x", t).fit(disp=0, **clustered(t, "g")), 11),
    "Probit": (lambda t: smf.probit("yes ~ x", t).fit(disp=0), 118),
    "Poisson": (lambda t: smf.poisson("count ~ x", t).fit(disp=0), 118),
    "NegativeBinomial": (lambda t: smf.negativebinomial("count ~ x", t).fit(disp=0), 118),
    "RLM": (lambda t: smf.rlm("y ~ x", t).fit(), 118),
    "QuantReg": (lambda t: smf.quantreg("y ~ x", t).fit(), 118),
    "GEE": (lambda t: smf.gee("y ~ x", "g", t).fit(), 11),
    "PHReg": (lambda t: smf.phreg("count ~ x", t, status=t["yes"]).fit(), 119),
    "clustered PHReg": (lambda t: smf.phreg("count ~ x", t).fit(groups=t["g"].to_numpy()), 11),
    "OrderedModel": (lambda t: OrderedModel(t["k"], t[["x"]]).fit(disp=0), 117),
    "AutoReg": (lambda t: sm.tsa.AutoReg(t["y"], 1).fit(), 117),
    "ARIMA": (lambda t: sm.tsa.ARIMA(t["y"], order=(1, 0, 0)).fit(), np.inf),
}


@pytest.mark.parametrize("name", FITS)
def test_one_equation(t, name):
    fit, df = FITS[name][0](t), FITS[name][1]
    pooled = cj.pool_fits([fit, fit]).pooled
    assert pooled.estimate == pytest.approx(np.asarray(fit.params))
    assert pooled.sd == pytest.approx(np.asarray(fit.bse))
    assert pooled.df_complete == df


@pytest.mark.parametrize("kind", ["VAR", "MNLogit"])
def test_several_equations_keep_their_own_names(t, kind):
    fit = sm.tsa.VAR(t[["x", "y"]]).fit(2) if kind == "VAR" else smf.mnlogit("k ~ x", t).fit(disp=0)
    summary = cj.pool_fits([fit, fit]).summary()
    for place, outcome in enumerate(["x", "y"] if kind == "VAR" else [5, 7]):
        rows = summary.loc[[f"{outcome}: {term}" for term in fit.params.index]]
        assert rows["mean"].tolist() == pytest.approx(fit.params.iloc[:, place].tolist())
        assert rows["sd"].tolist() == pytest.approx(fit.bse.iloc[:, place].tolist())


def test_mixed_model(t):
    fit = smf.mixedlm("y ~ x + w", t, groups=t["g"]).fit()
    pooled = cj.pool_fits([fit, fit])
    assert pooled.summary()["mean"].to_dict() == pytest.approx(fit.fe_params.to_dict())
    assert pooled.summary()["sd"].tolist() == pytest.approx(fit.bse_fe.tolist())
    assert pooled.pooled.df_complete.tolist() == [10, 117, 10]
    assert f"Group Var {fit.cov_re.iloc[0, 0]:.4g}" in pooled.notes[0]
    assert pooled.test("w").df < 10 < pooled.test("x").df


def test_df_complete_can_be_given(t):
    imputation = cj.impute(t, m=2)
    pooled = imputation.pool(lambda table: smf.ols("y ~ x", table).fit(), df_complete=10)
    assert pooled.summary()["df"].tolist() == pytest.approx([110 / 13] * 2)
    with pytest.raises(cj.ConjuraError, match="df_complete"):
        imputation.pool(lambda table: smf.ols("y ~ x", table).fit(), df_complete=0)


@pytest.mark.parametrize(
    ("analysis", "message"),
    [
        (lambda t: smf.ols("y ~ x", t), "not the model OLS. Call .fit"),
        (lambda t: smf.ols("y ~ x", t).fit_regularized(alpha=0.1), "RegularizedResults cannot"),
        (lambda t: sm.tsa.ExponentialSmoothing(t["y"]).fit(), "HoltWintersResults cannot"),
        (lambda t: t["y"].mean(), "float64 cannot"),
    ],
)
def test_others_are_refused_by_name(t, analysis, message):
    with pytest.raises(cj.ConjuraError, match=message):
        cj.pool_fits([analysis(t)] * 2)
