import numpy as np
import pandas as pd
import pytest

from conjura import ConjuraError
from conjura.core.evaluation import evaluate
from conjura.core.expressions import FORMULA_TRANSFORMS, check_expression, quote_name

NAN = np.nan
TABLE = pd.DataFrame(
    {
        "x": [1, 4, NAN],
        "small": np.array([100, 120, 0], np.int8),
        "group": ["a", "b", None],
        "day": pd.to_datetime(["2024-01-01", "2024-03-03", None]),
        "clock": pd.to_timedelta([6, 7, None], unit="h"),
    },
    index=[7, 7, 3],
)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("np.log(`Body temp`) + Q('a.b') * 2 * np.pi", ["Body temp", "a.b"]),
        ("C(g, contr.treatment(base='`x`'), levels=['a', 'b'])", ["g"]),
        ("C(Diff, Sum)", ["Diff"]),
        ("bs(x, df=5, degree=2)", ["x"]),
        ("I((x > 1) & (µ < -2))", ["x", "µ"]),
    ],
)
def test_columns_are_found(text, columns):
    assert check_expression(text, FORMULA_TRANSFORMS) == columns


@pytest.mark.parametrize(
    "text",
    [
        *("__import__('os')", "x.__class__", "np.load('f')", "np.log.__self__", "x.mean()"),
        *("x[0]", "(lambda: 1)()", "[y for y in x]", "f'{x}'", "(y := x)", "Q(x)", "`open`('f')"),
        *("log(*x)", "C(x, **y)", "np.log(x, y)", "np.log(x, out=y)", "scale(x, _state=1)"),
        *("I(x, y)", "I(x, by=1)", "lag(x)"),
        *("9**9**9", "abs(9)**abs(9)**9", "I(9)**I(9)**9", "1 << 10**10", "x**10**9"),
        *("'a' * 10**10", "[0] * 10**10", "I('a') * 10**10", "(1 < 2) * 9", "1 / 0"),
        *("poly(x, 10**9)", "poly(x, degree=y)", "bs(x, 4, None, 10**9)", "cr(x, df=1e9)"),
        *("`a'` + '`+open(1)+`'", "`a` + '\\'", "", "x = 1", "-" * 5000 + "x", "x+" * 4000 + "x"),
    ],
    ids=lambda text: text[:30],
)
def test_anything_else_is_refused(text):
    with pytest.raises(ConjuraError, match="Cannot use"):
        check_expression(text, FORMULA_TRANSFORMS)


@pytest.mark.parametrize(
    "name", ["x", "a b", "class", "it's", "a`b", 'say "a"', "a\\b", "Lần cuối"]
)
def test_any_name_can_be_written(name):
    assert check_expression(f"{quote_name(name)} + {quote_name(name)}") == [name]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sqrt(x) - 1", [0, 1, NAN]),
        ("small * small", [10_000, 14_400, 0]),
        ("x != 1", [0, 1, NAN]),
        ("0 < x < 2 or small == 0", [1, 0, 1]),
        ("group not in ['a', 'c']", [0, 1, NAN]),
        ("not blank(x)", [1, 1, 0]),
        ("where(x > 2, x, -1)", [-1, 4, NAN]),
        ("day >= '2024-02-01'", [0, 1, NAN]),
        ("10 * month(day) + weekday(day)", [11, 37, NAN]),
        ("round(x / 3, 1)", [0.3, 1.3, NAN]),
        ("clock > '06:00'", [0, 1, NAN]),
        ("2", [2, 2, 2]),
    ],
)
def test_values(text, expected):
    np.testing.assert_array_equal(evaluate(text, TABLE).to_numpy(float, na_value=NAN), expected)


@pytest.mark.parametrize(
    "text",
    [
        "group * 10**9",
        "group == 1",
        "x == '1'",
        "x > 1 & x < 3",
        "year(x)",
        "x == None",
        "day > 'a'",
        "day != 'soon'",
        "day > '01/02/2024'",
        "day == group",
    ],
)
def test_a_meaningless_expression_is_an_error(text):
    with pytest.raises(ConjuraError, match="Cannot work out"):
        evaluate(text, TABLE)
