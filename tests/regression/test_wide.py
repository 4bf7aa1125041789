"""A category of hundreds of levels, whose products skip the zeros, against dense algebra."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import conjura as cj
from conjura.regression.gaussian.triangular import inverse_of, quadratic_forms, symmetric_product
from conjura.regression.inputs.rows import Rows

FORMULA = "y ~ year + shop"


@pytest.fixture(scope="module")
def table():
    rng, shop = np.random.default_rng(0), np.arange(900) % 225
    year, w = rng.normal(2000, 5, 900), rng.uniform(0.5, 2, 900)
    y = year + rng.normal(size=225)[shop] + rng.standard_t(4, 900)
    return pd.DataFrame({"y": y, "year": year, "w": w, "shop": [f"s{one:03}" for one in shop]})


def test_robust_errors_are_statsmodels_hc3(table):
    ours = cj.regress(FORMULA, table, weights="w", errors="robust").summary()
    theirs = smf.wls(FORMULA, table, weights=table["w"]).fit(cov_type="HC3", use_t=True)
    limits = theirs.conf_int()
    np.testing.assert_allclose(ours.loc[limits.index, ["lower", "upper"]], limits, atol=1e-7)


@pytest.mark.parametrize("options", [{}, {"cluster": "shop"}])
def test_skipping_the_zeros_changes_nothing(table, options, monkeypatch):
    def results():
        fit = cj.regress(FORMULA, table, weights="w", **options)
        return fit.summary(), fit.checks(), fit.predict(table.head())

    sparse = results()
    monkeypatch.setattr(Rows, "sparse", None)
    for ours, dense in zip(sparse, results(), strict=True):
        pd.testing.assert_frame_equal(ours, dense, rtol=1e-7)


def test_panels_cover_a_large_triangle():
    noise = np.random.default_rng(0).normal(size=(600, 600))
    r = np.triu(noise) + 50 * np.eye(600)
    np.testing.assert_allclose(r @ inverse_of(r), np.eye(600), atol=1e-12)
    np.testing.assert_allclose(quadratic_forms(r, noise), np.diag(r @ noise @ r.T), atol=1e-8)
    np.testing.assert_allclose(symmetric_product(r, r), r.T @ r, atol=1e-8)


def test_a_thousand_levels_are_pointed_to_absorb():
    table = pd.DataFrame({"g": np.arange(2002) // 2, "y": np.random.default_rng(0).random(2002)})
    assert 'absorb="g"' in " ".join(cj.regress("y ~ C(g)", table, errors="iid").notes)
