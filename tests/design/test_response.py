import numpy as np
import pandas as pd
import pytest

from conjura.core.errors import DataError
from conjura.design.design import Design
from conjura.design.response import response_kind
from conjura.design.syntax import check_formula

GRADES = pd.CategoricalDtype(["none", "low", "mid", "high"], ordered=True)


def table_of(values, dtype=None):
    return pd.DataFrame({"y": pd.Series(values, dtype=dtype)})


@pytest.mark.parametrize(
    ("values", "dtype", "kind"),
    [
        ([True, True], None, "binary"),
        ([True, None, False], "boolean", "binary"),
        ([0, 1, None], None, "binary"),
        (["yes", "no", None], None, "binary"),
        ([1, 2], "category", "binary"),
        (["low", "high"], GRADES, "binary"),
        (["low", "high", "mid"], GRADES, "ordinal"),
        (["low", "high", "mid"], None, "nominal"),
        ([1, 2, 2], None, "two_numbers"),
        ([0, 1, 5], None, "count"),
        ([0, -1, 5], None, "continuous"),
        ([0, 1, 0.5], None, "continuous"),
    ],
)
def test_the_kind_of_a_response(values, dtype, kind):
    assert response_kind(check_formula("y ~ 1").response, table_of(values, dtype)) == kind


@pytest.mark.parametrize(
    ("left", "values", "dtype", "coding", "levels", "codes"),
    [
        ("y", [True, False], None, "binary", [False, True], [1, 0]),
        ("y", [1.0, 1.0], None, "binary", [0, 1], [1, 1]),
        ("y", [1, 0], pd.CategoricalDtype([1, 0]), "binary", [0, 1], [1, 0]),
        ("y", [2, 1], None, "binary", [1, 2], [1, 0]),
        ("y", ["yes", "no", None], None, "binary", ["no", "yes"], [1, 0, np.nan]),
        ("y", ["high", "low"], GRADES, "binary", ["low", "high"], [1, 0]),
        ("I(y > 2)", [3, 2, None], None, "binary", [False, True], [1, 0, np.nan]),
        ("C(y, levels=['b', 'a'])", ["a", "b"], None, "binary", ["b", "a"], [1, 0]),
        ("y", ["high", "low", "mid"], GRADES, "ordinal", ["low", "mid", "high"], [2, 0, 1]),
        ("y", [10, 2, 5], None, "ordinal", [2, 5, 10], [2, 0, 1]),
        ("C(y, levels=['c', 'a', 'b'])", list("abc"), None, "ordinal", list("cab"), [1, 2, 0]),
        ("y", [10, 2, 5], "category", "numbers", None, [10, 2, 5]),
    ],
)
def test_a_response_is_coded_in_the_order_of_its_levels(
    left, values, dtype, coding, levels, codes, kept
):
    table = table_of(values, dtype)
    design = kept(Design.learn(f"{left} ~ 1", table, response=coding))
    assert design.response_levels == levels
    np.testing.assert_array_equal(design.outcome(table, check=False), codes)
    assert design.outcome(table[:1]) == codes[0]


@pytest.mark.parametrize(
    ("values", "coding", "words"),
    [
        ([0, 1, 2], "binary", "two values, but 'y' has 3"),
        (["low", "mid", "high"], "ordinal", "have no order"),
        ([1, 1], "ordinal", "two levels or more"),
        (["yes", "no"], "numbers", "must hold numbers"),
    ],
)
def test_a_response_that_does_not_suit_its_coding_is_refused(values, coding, words):
    with pytest.raises(DataError, match=words):
        Design.learn("y ~ 1", table_of(values), response=coding)


def test_a_new_level_of_the_response_is_refused():
    design = Design.learn("y ~ 1", table_of(["no", "yes"]), response="binary")
    with pytest.raises(DataError, match="level 'maybe' in row 0"):
        design.outcome(table_of(["maybe"]))
