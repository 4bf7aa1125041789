"""Default limits follow the spread and shape of the residuals."""

import numpy as np
import pandas as pd
import pytest

import conjura as cj

NOISE = {
    "with the mean": lambda t, rng: t["x"] ** 2 / 10 * rng.normal(size=len(t)),
    "by an idle group": lambda t, rng: np.where(t["g"] == "a", 4, 1) * rng.normal(size=len(t)),
    "skewed": lambda t, rng: rng.exponential(size=len(t)) - 1,
    "heavy": lambda t, rng: rng.standard_t(2.5, len(t)),
}


def rows(rng, count, noise):
    table = pd.DataFrame({"x": rng.uniform(1, 9, count), "g": rng.choice(["a", "b"], count)})
    return table.assign(y=3 * table["x"] + noise(table, rng))


@pytest.mark.parametrize("noise", NOISE)
def test_each_limit_is_passed_as_often_as_it_says_in_every_part(noise, tmp_path):
    rng = np.random.default_rng(0)
    cj.regress("y ~ x + g", rows(rng, 4000, NOISE[noise])).save(tmp_path / "fit.json")
    new = rows(rng, 30_000, NOISE[noise])
    limits = cj.load(tmp_path / "fit.json").predict(new, 0.9)
    for passed in (new["y"] < limits["lower"], new["y"] > limits["upper"]):
        assert passed.groupby([new["g"], new["x"] // 5]).mean().between(0.025, 0.08).all()


@pytest.mark.parametrize("noise", NOISE)
def test_limits_from_few_rows_hold_on_average(noise):
    rng, held = np.random.default_rng(0), []
    for _ in range(40):
        new, fit = (
            rows(rng, 300, NOISE[noise]),
            cj.regress("y ~ x + g", rows(rng, 80, NOISE[noise])),
        )
        limits = fit.predict(new)
        held.append(new["y"].between(limits["lower"], limits["upper"]).mean())
    assert 0.935 < np.mean(held) < 0.98


def test_a_mean_from_the_log_scale_does_not_assume_normal_errors():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=20_000)})
    table["y"] = np.exp(table["x"]) * rng.exponential(size=20_000)  # so E[y | x] = exp(x)
    new = pd.DataFrame({"x": [0.0, 1.0]})
    default, normal = (cj.regress("log(y) ~ x", table, errors=one) for one in ("auto", "iid"))
    np.testing.assert_allclose(default.predict(new, original_scale=True)["mean"], [1, np.e], 0.03)
    assert normal.predict(new, original_scale=True)["mean"][0] > 1.2


def test_an_offset_is_a_term_whose_coefficient_is_one():
    table = rows(np.random.default_rng(0), 50, NOISE["skewed"]).assign(z=np.arange(50.0))
    fit, moved = cj.regress("y ~ x + offset(z)", table), cj.regress("I(y - z) ~ x", table)
    pd.testing.assert_frame_equal(fit.summary(), moved.summary())
    assert fit.loo().elpd == pytest.approx(moved.loo().elpd)
    np.testing.assert_allclose(
        fit.predict(table)["mean"], moved.predict(table)["mean"] + table["z"]
    )


def test_a_fit_that_drops_blanks_gives_blank_predictions_for_them():
    table = rows(np.random.default_rng(0), 30, NOISE["skewed"])
    table.loc[[3, 7], "x"] = np.nan
    fit = cj.regress("y ~ x", table, missing="drop")
    assert fit.predict(table).isna().all(axis=1).equals(table["x"].isna())
    assert fit.predict(table.loc[[3]]).isna().all(axis=None)
