"""Group terms, offsets, and designs without a response."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from conjura.core.errors import DataError, SettingsError
from conjura.design.design import Design
from conjura.design.right_side import RightSide
from conjura.design.syntax import check_formula, check_right_side

TABLE = pd.DataFrame(
    {
        "y": [3.0, 1, 4, 1, 5, 9],
        "x": [1.0, 2, 3, 4, 5, 9],
        "n": [1, 10, 100, 1, 10, 100],
        "a": ["south", "south", "north", "north", "north", "south"],
        "b": [2, 2, 1, 1, 2, 2],
    }
)


def learn(formula, table=TABLE):
    return Design.learn(formula, table, extended=True)


@pytest.mark.parametrize(
    ("right", "fixed", "groups"),
    [
        ("x + (1 | a)", "Intercept x", [("a", "Intercept", True)]),
        ("(1|a)", "Intercept", [("a", "Intercept", True)]),
        ("(1 + x | a) + x - 1", "x", [("a", "Intercept x", True)]),
        ("(x | a)", "Intercept", [("a", "Intercept x", True)]),
        ("(0 + x | a) + (1 | a)", "Intercept", [("a", "x", True), ("a", "Intercept", True)]),
        ("(x - 1 | a)", "Intercept", [("a", "x", True)]),
        ("(x || a)", "Intercept", [("a", "Intercept x", False)]),
        ("(a | b)", "Intercept", [("b", "Intercept a[T.south]", True)]),
        ("(1 | a:b)", "Intercept", [("a:b", "Intercept", True)]),
        ("(1 | a/b)", "Intercept", [("a", "Intercept", True), ("a:b", "Intercept", True)]),
        (". + (1 | a) + offset(n)", "Intercept x b", [("a", "Intercept", True)]),
    ],
)
def test_lme4s_notation(right, fixed, groups, kept):
    design = kept(learn(f"y ~ {right}"))
    assert design.terms == fixed.split()
    assert [(g.name, " ".join(g.effects.terms), g.correlated) for g in design.group_terms] == groups


def test_a_bar_inside_a_function_or_a_name_makes_no_group():
    assert not check_formula("y ~ I((x > 1) | (z > 1)) + (`a|b` + x) + C(g, Treatment('|'))").groups


def test_groups_are_replayed_and_a_new_one_is_minus_one(kept):
    outer, inner = kept(learn("y ~ (center(x) | a/b)")).group_terms
    assert outer.levels == ["north", "south"]
    assert inner.levels == ["north:1", "north:2", "south:2"]
    assert inner.codes(TABLE).tolist() == [2, 2, 0, 0, 1, 2]
    new = pd.DataFrame({"a": ["south", "south", "east", None], "b": [2.0, 1, 1, 1], "x": 14})
    assert outer.codes(new).tolist() == [1, 1, -1, -1]
    assert inner.codes(new).tolist() == [2, -1, -1, -1]
    assert inner.effects.matrix(new[:1]).tolist() == [[1, 10]]


def test_a_group_may_have_more_levels_than_a_design_has_columns():
    table = pd.DataFrame({"y": 1.0, "g": np.arange(20_000) // 2})
    assert learn("y ~ (1 | g)", table).group_terms[0].codes(table).tolist() == table["g"].tolist()


@pytest.mark.parametrize(
    ("right", "words"),
    [
        ("(1 | a + b)", "cross them"),
        ("(1 | )", "Write a group term"),
        ("( | a)", "Write a group term"),
        ("(1 | a/)", "Write a group term"),
        ("x * (1 | a)", "brackets of its own"),
        ("x - (1 | a)", "brackets of its own"),
        ("(1 | a | b)", "brackets of its own"),
        ("(. | a)", "terms alone"),
        ("(x + | a)", "ends too soon"),
        ("(open(x) | a)", "not an allowed function"),
        ("(1 | open(a))", "not an allowed function"),
        ("(1 | y)", "both sides"),
        ("x:offset(n)", "term of its own"),
        ("x - offset(n)", "term of its own"),
        ("offset(open(n))", "not an allowed function"),
        ("factor(a)", r"Write C\(x\)"),
        ("as.factor(a)", r"Write C\(x\)"),
    ],
)
def test_a_bad_term_is_refused_without_data(right, words):
    with pytest.raises(SettingsError, match=words):
        check_formula(f"y ~ {right}")


def test_reading_a_formula_loads_no_numeric_library():
    code = (
        "import sys; from conjura.design.syntax import formula_columns;"
        "assert formula_columns('y ~ (x | a/b) + offset(log(n))') == ['y', 'n', 'x', 'a', 'b'];"
        "assert not {'numpy', 'formulaic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("column", "words"),
    [("k", "one level"), (range(6), "for every row"), ([1, 1, 2, 2, None, 2], "blank in row 4")],
)
def test_a_group_that_groups_nothing_is_refused(column, words):
    with pytest.raises(DataError, match=words):
        learn("y ~ (1 | g)", TABLE.assign(g=column))


def test_an_effect_cannot_vary_twice():
    with pytest.raises(SettingsError, match="'Intercept' vary by 'a' twice"):
        learn("y ~ (1 | a) + (x | a)")


@pytest.mark.parametrize("term", ["(1 | a)", "offset(n)"])
def test_a_model_that_would_ignore_a_term_refuses_it(term):
    with pytest.raises(SettingsError, match="takes no offset"):
        Design.learn(f"y ~ x + {term}", TABLE)


def test_offsets_are_summed_and_replayed(kept):
    design = kept(learn("y ~ offset(log10(n)) + b + offset(2 * center(x))"))
    assert (design.terms, design.columns) == (["Intercept", "b"], ["b", "n", "x"])
    assert design.offset(pd.DataFrame({"n": [1000], "x": [5]})) == pytest.approx([5])
    assert not learn("y ~ x").offset(TABLE).any()


def test_an_offset_must_be_finite_numbers():
    with pytest.raises(DataError, match=r"offset\(log\(x - 1\)\) is -inf in row 0"):
        learn("y ~ offset(log(x - 1))")
    with pytest.raises(DataError, match="'a' must hold numbers"):
        learn("y ~ offset(a)")


@pytest.mark.parametrize("formula", ["center(x) + a", "~ center(x) + a"])
def test_a_right_side_alone(formula, kept):
    assert check_right_side(formula).columns == ["x", "a"]
    design = kept(RightSide.learn(formula, TABLE))
    assert design.terms == ["Intercept", "center(x)", "a[T.south]"]
    new = pd.DataFrame({"x": [5, None], "a": ["south", None]})
    np.testing.assert_array_equal(design.matrix(new, check=False), [[1, 1, 1], [1, np.nan, np.nan]])


def test_a_right_side_has_no_response():
    with pytest.raises(SettingsError, match="terms alone"):
        check_right_side("y ~ x")
