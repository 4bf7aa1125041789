import json

import formulaic
import numpy as np
import pandas as pd
import pytest

from conjura.core.errors import DataError, LimitError, SettingsError
from conjura.design.design import Design
from conjura.design.syntax import check_formula, formula_columns


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    columns = {name: rng.uniform(1, 9, 60) for name in ("y", "x", "z", "Body temp", "cân_nặng")}
    columns |= {"g": rng.choice(list("cab"), 60), "h": rng.choice(["u", "v"], 60)}
    return pd.DataFrame(columns | {"k": rng.integers(1, 5, 60), "flag": rng.random(60) < 0.5})


FORMULAS = [
    "y ~ x",
    "y ~ 1",
    "log(y) ~ 0 + x + I(x**2)",
    "y ~ x - 1 + g",
    "y ~ g * h * x",
    "y ~ g:h",
    "y ~ 0 + g:h + x:g",
    "y ~ g / x",
    "y ~ (x + z + h)**2 - x:z",
    "y ~ C(k) + flag + C(flag):x",
    "y ~ C(k // 2) + C(x > 4)",
    "y ~ C(g, Treatment('b')) + C(k, contr.sum)",
    "y ~ C(g, contr.helmert) + C(k, contr.poly) + C(h, levels=['v', 'u'])",
    "y ~ center(x) * scale(z) + I(center(z)**2)",
    "scale(y) ~ poly(x, 3) + poly(z, 2, raw=True):h",
    "y ~ bs(x, df=5) + bs(z, knots=[4, 6], degree=2):h",
    "y ~ bs(x, df=5, include_intercept=True)",
    "y ~ cr(x, df=4, constraints='center') + cc(z, df=3, constraints='center')",
    "y ~ `Body temp` + np.log(`Body temp`) + cân_nặng + {x / z}",
    'y ~ Q("Body temp") + np.sqrt(cân_nặng)',
    "y ~ . - g",
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_names_and_values_are_formulaics(formula, table):
    y, x = formulaic.model_matrix(formula, table, context={})
    design = Design.learn(formula, table)
    assert design.terms == list(x.columns)
    np.testing.assert_allclose(design.matrix(table), x.to_numpy(float), atol=1e-12)
    np.testing.assert_allclose(design.outcome(table), y.to_numpy(float)[:, 0])


@pytest.mark.parametrize("formula", [*FORMULAS, "y ~ cr(x, df=4)"])
def test_a_row_is_the_same_alone_and_however_the_design_is_kept(formula, table, kept):
    design = Design.learn(formula, table)
    loaded = kept(design)
    assert loaded.terms == design.terms
    np.testing.assert_allclose(loaded.matrix(table[7:8]), design.matrix(table)[7:8], atol=1e-12)
    assert loaded.outcome(table[7:8]) == design.outcome(table)[7]


@pytest.mark.parametrize("heap", [1, 5, 9])
@pytest.mark.parametrize("spline", ["bs(x, df=9)", "bs(x, df=6, degree=1)", "cr(x, df=5)"])
def test_knots_do_not_collapse_on_a_heap_of_equal_values(spline, heap, kept):
    table = pd.DataFrame({"y": 0, "x": np.r_[np.linspace(1, 9, 41), np.full(400, heap)]})
    x = kept(Design.learn(f"y ~ {spline}", table)).matrix(table)
    assert x.shape[1] == np.linalg.matrix_rank(x)
    np.testing.assert_allclose(x @ np.linalg.lstsq(x, table["x"])[0], table["x"])


def test_tied_knots_that_do_no_harm_stay_where_formulaic_puts_them():
    table = pd.DataFrame({"y": 0, "x": np.r_[np.linspace(1, 9, 41), np.full(41, 5)]})
    expected = formulaic.model_matrix("bs(x, df=5)", table).to_numpy()
    np.testing.assert_allclose(Design.learn("y ~ bs(x, df=5)", table).matrix(table), expected)


def test_a_natural_spline_stands_beside_the_intercept(table):
    x = Design.learn("y ~ cr(x, df=4)", table).matrix(table)
    assert x.shape[1] == np.linalg.matrix_rank(x) == 4


@pytest.mark.parametrize(
    "dtype", ["Int64", "Float64", "int8", "float32", "int64[pyarrow]", "double[pyarrow]", object]
)
def test_numbers_of_any_dtype_stay_numbers_and_never_overflow(dtype):
    table = pd.DataFrame({"y": [1, 2, 4], "x": [100, 101, 127]}).astype(dtype)
    x = Design.learn("y ~ x + I(x**10)", table).matrix(table)
    np.testing.assert_allclose(x[2], [1, 127, 127.0**10])


@pytest.mark.parametrize("dtype", ["string", "string[pyarrow]", "category", object])
def test_text_of_any_dtype_is_a_category(dtype):
    table = pd.DataFrame({"y": [1, 2, 4], "g": pd.Series(["b", "a", "b"], dtype=dtype)})
    assert Design.learn("y ~ g", table).terms == ["Intercept", "g[T.b]"]


def test_a_categorical_keeps_its_order_and_loses_unused_levels():
    levels = pd.Categorical(["high", "low", "high"], categories=["none", "low", "high"])
    design = Design.learn("y ~ g", pd.DataFrame({"y": [1, 2, 3], "g": levels}))
    assert design.terms == ["Intercept", "g[T.high]"]


def test_columns_may_be_named_like_functions_or_parameters():
    table = pd.DataFrame({"y": [1.0, 2], "C": [1, 2], "log": [1, 4], "sigma": [3, 4]})
    design = Design.learn("y ~ C(C) + log(log) + sigma", table)
    assert design.terms == ["Intercept", "C(C)[T.2]", "log(log)", "`sigma`"]
    np.testing.assert_allclose(design.matrix(table)[1], [1, 1, np.log(4), 4])


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ I(__import__('os').getcwd())", "named functions"),
        ("y ~ open('file')", "not an allowed function"),
        ("y ~ {x.values}", "not allowed"),
        ("y ~ np.load(x)", "not an allowed function"),
        ("y ~ lag(x)", "not an allowed function"),
        ("y + x", "then ~"),
        ("~ x", "then ~"),
        ("y ~ x +", "ends too soon"),
        ("y ~ log(x", "not closed"),
        ("y ~ Body temp", "backticks"),
        ("y ~ x + x^2", r"I\(x\*\*2\)"),
        ("y ~ x | g", "brackets of its own"),
        ("y ~ y + x", "both sides"),
        ("y + z ~ x", "one column"),
    ],
)
def test_a_bad_formula_is_refused_without_data(formula, words):
    with pytest.raises(SettingsError, match=words):
        check_formula(formula)


def test_a_stored_formula_is_checked_again(table):
    stored = Design.learn("y ~ x", table).to_stored() | {"formula": "y ~ print(x)"}
    with pytest.raises(SettingsError, match="not an allowed function"):
        Design.from_stored(stored)


def test_the_callers_variables_are_out_of_reach(table):
    w = table["x"]  # noqa: F841
    with pytest.raises(DataError, match="no column 'w'"):
        Design.learn("y ~ log(w)", table)


def test_a_misspelt_column_is_refused_even_when_taken_away(table):
    with pytest.raises(DataError, match="Did you mean 'flag'"):
        Design.learn("y ~ . - flg", table)


def test_columns_are_listed_without_data():
    assert formula_columns("log(y) ~ bs(`a b`, df=4) * C(g, Sum)") == ["y", "a b", "g"]


def test_an_id_column_is_named():
    table = pd.DataFrame({"y": np.arange(6000.0), "who": [f"p{i}" for i in range(6000)]})
    with pytest.raises(LimitError, match="'who' has 6,000 different values"):
        Design.learn("y ~ who", table)


def test_a_wide_interaction_is_refused_with_its_cause():
    rows = np.arange(200)
    with pytest.raises(LimitError, match=r"20,000 columns.*'C\(a\)' has 200 levels"):
        Design.learn("y ~ C(a) * C(b)", pd.DataFrame({"y": rows, "a": rows, "b": rows // 2}))


@pytest.mark.parametrize("right", ["*".join(f"x{i}" for i in range(40)), "(a+b+c+d+e+f)**9"])
def test_interactions_are_counted_before_they_are_multiplied_out(right):
    with pytest.raises(LimitError, match="multiply out"):
        check_formula(f"y ~ {right}")


@pytest.mark.parametrize("name", ["fit_prior", "fit_ridge", "fit_spline", "fit_weighted"])
def test_a_design_that_0_1_0_stored_makes_formulaics_columns(name, shared):
    release = shared / "releases/0.1.0"
    stored = json.loads((release / f"{name}.json").read_text())["design"]
    table = pd.read_csv(release / json.loads((release / "expected.json").read_text())[name]["data"])
    design = Design.from_stored(stored)
    expected = formulaic.model_matrix(stored["formula"], table).rhs
    assert (design.terms, design.to_stored()) == (list(expected.columns), stored)
    np.testing.assert_allclose(design.matrix(table[:3]), expected[:3], atol=1e-9)
