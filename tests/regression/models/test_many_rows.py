"""On many rows the posterior is normal, and predictions need no draws."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import conjura as cj


@pytest.mark.parametrize("family", [sm.families.Binomial(), sm.families.Poisson()])
def test_a_means_limits_are_those_of_maximum_likelihood(family):
    rng, name = np.random.default_rng(0), type(family).__name__.lower()
    table = pd.DataFrame({"x": rng.normal(size=60_000), "z": rng.normal(0, 0.2, 60_000)})
    means = family.fitted(0.5 * table["x"] + table["z"])
    table["y"] = rng.poisson(means) if name == "poisson" else rng.binomial(1, means)
    fit, new = cj.regress("y ~ x + offset(z)", table, family=name, errors="iid"), table.head(20)
    classical = smf.glm("y ~ x", table, family=family, offset=table["z"]).fit()
    expected = classical.get_prediction(new, offset=new["z"]).summary_frame()
    found = fit.predict(new)[["mean", "mean_lower", "mean_upper"]].to_numpy()
    misses = found - expected[["mean", "mean_ci_lower", "mean_ci_upper"]].to_numpy()
    assert "normal" in fit.method
    assert np.abs(misses / expected[["mean_se"]].to_numpy()).max() < 0.05
