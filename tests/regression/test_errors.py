"""Robust, clustered, serial and survey errors, against the textbook formulas on dense matrices."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats

import conjura as cj
from conjura.core.errors import DataError, ModelError, SettingsError
from tests.regression.simulate import dated, with_idle_category


def grouped(rng, groups=20, size=12, tau=1.0):
    """A treatment of whole groups that has no effect."""
    g = np.repeat(np.arange(groups), size)
    table = pd.DataFrame({"school": rng.permutation(groups)[g], "x": rng.normal(size=len(g))})
    table["treated"] = 1.0 * (g % 2)
    noise = tau * rng.normal(size=groups)[g] + rng.normal(size=len(g))
    return table.assign(y=table["x"] + noise)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    return grouped(rng).sample(200, random_state=0).assign(w=rng.uniform(0.5, 2, 200))


def half_width(fit):
    summary = fit.summary().drop("sigma")
    return (summary["upper"] - summary["lower"]) / 2


def cr2_half_width(x, y, groups):
    """Bell and McCaffrey's, by its definition."""
    bread = np.linalg.pinv(x)
    rest = np.eye(len(y)) - x @ bread
    members = [np.flatnonzero(groups == one) for one in np.unique(groups)]
    roots = [linalg.sqrtm(np.linalg.inv(rest[np.ix_(rows, rows)])).real for rows in members]
    for row in bread:
        pairs = zip(members, roots, strict=True)
        forms = np.column_stack([rest[:, rows] @ root @ row[rows] for rows, root in pairs])
        values = np.linalg.eigvalsh(forms.T @ forms)
        df = values.sum() ** 2 / (values @ values)
        yield stats.t.ppf(0.975, df) * np.linalg.norm(y @ forms)


@pytest.mark.parametrize("weights", [None, "w"])
def test_clustered_errors_are_cr2_with_satterthwaites_df(table, weights):
    root = np.sqrt(table["w"].to_numpy()) if weights else np.ones(len(table))
    x = np.column_stack([np.ones(len(table)), table["x"], table["treated"]]) * root[:, None]
    expected = list(cr2_half_width(x, table["y"].to_numpy() * root, table["school"].to_numpy()))
    fit = cj.regress("y ~ x + treated", table, weights=weights, cluster="school")
    np.testing.assert_allclose(half_width(fit), expected)
    assert (fit.errors, fit.cluster) == ("cluster", ["school"])


@pytest.mark.parametrize("rows", [60, 120_000])
def test_robust_errors_are_hc3(rows):
    from statsmodels.formula.api import ols

    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": 1e3 + rng.lognormal(0, 1.5, rows), "z": rng.normal(size=rows)})
    table["y"] = rng.normal(size=rows) * (table["x"] - 999)
    peer = ols("y ~ x + z", table).fit(cov_type="HC3", use_t=True)
    found = half_width(cj.regress("y ~ x + z", table, errors="robust"))
    np.testing.assert_allclose(
        found, np.ptp(peer.conf_int(), axis=1) / 2, 1e-8 if rows < 99 else 3e-3
    )


@pytest.mark.parametrize("groups", [12, 3000])
def test_the_shortcuts_for_many_rows_agree_with_the_full_correction(groups, monkeypatch):
    rng = np.random.default_rng(0)
    table = grouped(rng, groups, 120_000 // groups)
    table.loc[:9000, "school"] = -1  # one heavy cluster among the light ones
    quick = half_width(cj.regress("y ~ x + treated", table, cluster="school"))
    monkeypatch.setattr("conjura.regression.errors.working._FEW_CELLS", 10**9)
    full = half_width(cj.regress("y ~ x + treated", table, cluster="school"))
    np.testing.assert_allclose(quick, full, rtol=0.02)


def test_two_way_errors_are_near_those_of_statsmodels():
    from statsmodels.formula.api import ols

    rng = np.random.default_rng(0)
    a, b = np.indices((60, 50)).reshape(2, -1)
    x, e = (rng.normal(size=60)[a] + rng.normal(size=50)[b] + rng.normal(size=3000) for _ in "xe")
    table = pd.DataFrame({"a": a, "b": b, "x": x, "y": e})
    peer = ols("y ~ x", table).fit(cov_type="cluster", cov_kwds={"groups": table[["a", "b"]]})
    fit = cj.regress("y ~ x", table, cluster=["a", "b"])
    np.testing.assert_allclose(fit.summary()["sd"][:2], peer.bse, rtol=0.06)
    assert sorted(cj.regress("y ~ x", table).cluster) == ["a", "b"]


def test_a_clusters_own_indicators_keep_their_errors(table):
    formula = "y ~ x + C(school)"
    clustered = cj.regress(formula, table, cluster="school").summary()
    plain = cj.regress(formula, table, errors="iid").summary()
    pd.testing.assert_frame_equal(clustered.drop("x"), plain.drop("x"))
    assert clustered.loc["x", "sd"] != pytest.approx(plain.loc["x", "sd"], rel=0.01)


def test_a_normal_prior_meets_the_sandwich_as_its_likelihood(table):
    flat = cj.regress("y ~ 0 + treated", table, cluster="school").posterior.coefficients()[0]
    prior = {"coefficients": {"mean": 2, "sd": 0.3}}
    found = cj.regress("y ~ 0 + treated", table, prior, cluster="school").posterior.coefficients()[
        0
    ]
    precision = flat.scale**-2 + 0.3**-2
    assert found.location == pytest.approx((flat.location / flat.scale**2 + 2 / 0.3**2) / precision)
    assert found.scale == pytest.approx(precision**-0.5)


@pytest.mark.parametrize("prior", ["ridge", "zellner", {"coefficients": {"sd": 100}}])
def test_a_weak_prior_keeps_the_clustered_width_and_has_no_evidence(table, prior):
    flat = half_width(cj.regress("y ~ x + treated", table, cluster="school"))
    fit = cj.regress("y ~ x + treated", table, prior, cluster="school")
    assert 0.7 < half_width(fit)["treated"] / flat["treated"] < 1.01
    with pytest.raises(ModelError, match="no likelihood"):
        fit.log_evidence()


def test_a_surveys_mean_has_the_textbook_variance():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"stratum": np.repeat(np.arange(8), 30), "unit": np.arange(240) % 3})
    table = table.assign(w=rng.uniform(1, 9000, 240), y=rng.normal(size=240) + table["unit"])
    table.loc[(table["stratum"] == 0) & (table["unit"] == 0), "y"] = np.nan  # the unit still counts
    w = table["w"] * table["y"].notna()
    mean = (w * table["y"]).sum() / w.sum()
    totals = (w * (table["y"] - mean) / w.sum()).groupby([table["stratum"], table["unit"]]).sum()
    error = np.sqrt(3 * totals.groupby(level=0).var().sum())
    design = {"sampling_weights": "w", "strata": "stratum", "cluster": "unit", "missing": "drop"}
    fit = cj.regress("y ~ 1", table, **design)
    assert fit.summary()["mean"]["Intercept"] == pytest.approx(mean)
    assert half_width(fit)["Intercept"] == pytest.approx(stats.t.ppf(0.975, 24 - 8) * error)
    assert fit.summary()["mean"]["sigma"] == pytest.approx(table["y"].std(), rel=0.1)
    assert table["y"].between(*fit.predict(table[:1]).iloc[0][["lower", "upper"]]).mean() > 0.88
    assert fit.loo().coverage == pytest.approx(0.95, abs=0.04)


def covered(fits, term, truth):
    return np.mean(
        [one.summary().loc[term].pipe(lambda r: r.lower < truth < r.upper) for one in fits]
    )


def test_default_intervals_hold_on_grouped_rows():
    rng = np.random.default_rng(0)
    assert (
        covered((cj.regress("y ~ x + treated", grouped(rng)) for _ in range(150)), "treated", 0)
        > 0.92
    )


def test_default_intervals_hold_when_a_few_whole_groups_are_treated():
    rng = np.random.default_rng(0)
    fits = (cj.regress("y ~ x + treated", grouped(rng, 6, 40, 0.5)) for _ in range(150))
    assert covered(fits, "treated", 0) > 0.85


def test_groups_are_found_when_only_the_mean_response_would_be_too_sure():
    table = grouped(np.random.default_rng(0)).assign(year=np.tile(np.arange(2000, 2012), 20))
    fit = cj.regress("y ~ year", table.drop(columns=["x", "treated"]))
    between = table.groupby("school")["y"].mean().sem()
    assert fit.cluster == ["school"]
    assert fit.contrast("Intercept + 2005.5 * year")["sd"] == pytest.approx(between, rel=0.1)


def test_a_few_levels_that_no_predictor_follows_are_no_grouping():
    assert cj.regress("y ~ x", grouped(np.random.default_rng(0), 6, 40)).cluster == []


def test_default_intervals_hold_on_dated_rows():
    rng = np.random.default_rng(0)
    assert covered((cj.regress("y ~ x", dated(rng)) for _ in range(150)), "x", 1) > 0.92


def test_default_intervals_hold_under_unequal_spread():
    rng = np.random.default_rng(0)
    tables = (
        pd.DataFrame({"x": x, "y": x * rng.normal(size=150)}) for x in rng.normal(size=(600, 150))
    )
    assert covered((cj.regress("y ~ x", one) for one in tables), "x", 0) > 0.92


@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ x + z + idle"])
def test_a_right_model_keeps_its_exact_posterior(formula):
    rng = np.random.default_rng(0)
    kinds = [cj.regress(formula, with_idle_category(rng)).errors for _ in range(120)]
    assert kinds.count("iid") >= 114


@pytest.mark.parametrize("make", [grouped, dated])
def test_the_choice_ignores_row_order_and_never_narrows(make):
    table = make(np.random.default_rng(1))
    fit, shuffled = (
        cj.regress("y ~ x", one) for one in (table, table.sample(frac=1, random_state=0))
    )
    pd.testing.assert_frame_equal(fit.summary(), shuffled.summary())
    assert fit.errors != "iid"
    assert (half_width(fit) >= half_width(cj.regress("y ~ x", table, errors="iid"))).all()
    (note,) = fit.notes
    assert 'times as wide as under errors="iid"' in note


def test_dates_typed_as_text_and_a_named_time_order_the_rows():
    table = dated(np.random.default_rng(0)).sample(frac=1, random_state=0)
    expected = cj.regress("y ~ x", table).summary()
    as_text = cj.regress("y ~ x", table.assign(day=table["day"].dt.strftime("%Y-%m-%d")))
    numbered = table.assign(day=table["day"].rank())
    assert cj.regress("y ~ x", numbered).errors != "serial"
    for fit in (as_text, cj.regress("y ~ x", numbered, time="day")):
        pd.testing.assert_frame_equal(fit.summary(), expected)


@pytest.mark.parametrize("name", ["age", "v"])
@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + {}"])
def test_a_measure_is_no_grouping(name, formula):
    rng = np.random.default_rng(0)
    measure = rng.integers(20, 70, 2000)
    table = pd.DataFrame(
        {name: measure, "square": measure**2, "x": measure + rng.normal(0, 9, 2000)}
    )
    table["y"] = np.sin(measure / 8) + rng.normal(size=2000)
    assert cj.regress(formula.format(name), table).cluster == []


def test_a_code_in_the_order_of_its_response_is_still_a_grouping():
    table = grouped(np.random.default_rng(0), 40)
    table["g"] = table.groupby("school")["y"].transform("mean").rank(method="dense")
    assert cj.regress("y ~ x + treated", table.drop(columns="school")).cluster == ["g"]


def test_leverage_alone_is_not_called_unequal_spread():
    x = np.append(np.linspace(0, 1, 19), 4)
    fit = cj.regress("y ~ x", pd.DataFrame({"x": x, "y": np.append(np.resize([1, -1], 19), 3)}))
    assert fit.errors == "robust"
    assert "leverage" in fit.notes[0]
    assert "unequal" not in fit.notes[0]


def test_a_stated_prior_is_fitted_as_stated_and_the_check_names_the_cluster(table):
    prior = {"coefficients": {"sd": 10}}
    fit = cj.regress("y ~ x + treated", table, prior)
    assert fit.errors == "iid"
    assert fit.warnings[0].endswith('Add cluster="school".')
    assert not cj.regress("y ~ x + treated", table, prior, cluster="school").warnings


def test_draws_contrasts_and_means_agree_with_the_summary(table):
    table["year"] = 2000 + table["x"].rank() % 10  # a far origin, where large terms must cancel
    fit = cj.regress("y ~ year + x + treated", table)
    draws, summary = fit.draws(40_000), fit.summary()
    np.testing.assert_allclose(
        draws.quantile(0.975)[:4] - summary["mean"][:4], half_width(fit), 0.05
    )
    assert fit.contrast("treated")[:4].tolist() == pytest.approx(summary.loc["treated"].tolist())
    line = fit.contrast("Intercept + 2005 * year")
    assert (draws["Intercept"] + 2005 * draws["year"]).std() == pytest.approx(line["sd"], rel=0.15)


def test_a_clustered_fit_is_saved_pickled_updated_and_compared(table, tmp_path):
    fit = cj.regress("y ~ x + treated", table)
    fit.save(tmp_path / "fit.json")
    for other in (cj.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit))):
        pd.testing.assert_frame_equal(other.predict(table), fit.predict(table))
        assert (other.notes, other.cluster) == (fit.notes, ["school"])
    updated = cj.regress("y ~ x + treated", table[:150]).update(table[150:])
    plain = cj.regress("y ~ x + treated", table, errors="iid")
    assert half_width(updated)["treated"] > 1.5 * half_width(plain)["treated"]
    assert "carried forward" in updated.notes[-1]
    pd.testing.assert_frame_equal(updated.with_rows(table).summary(), fit.summary())
    assert cj.compare([fit, plain])["elpd_diff"].abs().max() == 0


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"errors": "hc3"}, SettingsError, "errors"),
        ({"errors": "serial"}, SettingsError, "need `time`"),
        ({"errors": "iid", "cluster": "school"}, SettingsError, "leave out errors"),
        ({"cluster": ["x", "w", "school"]}, SettingsError, "one or two"),
        ({"cluster": "schol"}, DataError, "Did you mean 'school'"),
        ({"cluster": "one"}, DataError, "at least two clusters"),
        ({"cluster": "holed"}, DataError, "blanks"),
        ({"sampling_weights": "x"}, DataError, "not negative"),
        ({"strata": "school", "cluster": "school"}, DataError, "one sampling unit"),
    ],
)
def test_errors_that_cannot_be_are_refused(table, options, error, words):
    table = table.assign(one="a", holed=table["school"].where(table["x"] > 0))
    with pytest.raises(error, match=words):
        cj.regress("y ~ x", table, **options)
