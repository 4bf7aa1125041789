import itertools

import numpy as np
import pandas as pd
import pytest

from conjura.core.errors import DataError
from conjura.design.design import Design

CELLS = pd.DataFrame(itertools.product("abc", "uvw", "pq", range(8)), columns=list("ghkr"))
FULL = CELLS.assign(
    **dict(zip("xy", np.random.default_rng(0).random((2, len(CELLS))), strict=True))
)


def without(*cells):
    return FULL[~(FULL["g"] + FULL["h"]).isin(cells)]


def reduced(formula, table):
    design = Design.learn(formula, table)
    return design.without_empty_cells(design.values(table))


@pytest.mark.parametrize("empty", [["cw"], ["au"], ["av", "bu", "cw"]])
@pytest.mark.parametrize(
    "right",
    [
        *("g * h", "g:h", "0 + g:h", "g / h", "C(g, Sum) * C(h, Sum) + x", "g * h * k"),
        *("(g + h + k)**2", "x * g * h", "x:g:h", "poly(x, 2) * g * h"),
    ],
)
def test_the_columns_that_remain_are_independent_and_span_the_rest(right, empty):
    table = without(*empty)
    whole = Design.learn(f"y ~ {right}", table).matrix(table)
    x = reduced(f"y ~ {right}", table).matrix(table)
    assert x.shape[1] == np.linalg.matrix_rank(x) == np.linalg.matrix_rank(whole) < whole.shape[1]


def test_an_empty_cell_is_noted_and_cannot_be_predicted(kept):
    table = without("cw")
    design = kept(reduced("y ~ g * h", table))
    assert design.groups["g:h"] == [5, 6, 7]
    assert design.notes[0].startswith("No row has g = 'c' with h = 'w'. So 'g[T.c]:h[T.w]' cannot")
    x = design.matrix(table)
    fitted = x @ np.linalg.lstsq(x, table["y"])[0]
    np.testing.assert_allclose(fitted, table.groupby(["g", "h"])["y"].transform("mean"))
    assert design.estimable(FULL).tolist() == FULL.index.isin(table.index).tolist()
    with pytest.raises(DataError, match="Row 128 has g = 'c' with h = 'w', but no row"):
        design.matrix(FULL)


@pytest.mark.parametrize(("formula", "empty"), [("y ~ g * h", []), ("y ~ g + h", ["cw"])])
def test_a_design_that_the_rows_can_estimate_is_left_alone(formula, empty):
    design = reduced(formula, without(*empty))
    assert (design.terms, design.notes) == (Design.learn(formula, FULL).terms, [])
    assert design.estimable(FULL).all()


@pytest.mark.parametrize("empty", ["cw", "cu", "aw", "au"])
@pytest.mark.parametrize("right", ["g * on", "g / on", "x * g * on", "g * on * k", "late * on"])
def test_a_boolean_or_a_column_of_0_and_1_makes_cells_too(right, empty):
    table = without(empty, "av", "bv", "cv", "b" + empty[1])
    table = table.assign(on=table["h"] == "w", late=1 * (table["g"] > "a"))
    table = table[table["g"] != "b"] if "late" in right else table
    whole = Design.learn(f"y ~ {right}", table).matrix(table)
    x = reduced(f"y ~ {right}", table).matrix(table)
    assert x.shape[1] == np.linalg.matrix_rank(x) == np.linalg.matrix_rank(whole) < whole.shape[1]


def test_a_value_between_0_and_1_needs_both_cells(kept):
    design = kept(reduced("y ~ g * on", without("cw").assign(on=lambda t: t["h"] == "w")))
    assert design.notes[0].startswith("No row has g = 'c' with on = 1.")
    new = pd.DataFrame({"g": list("cccb"), "on": [0, 0.5, 1, 0.5]})
    assert design.estimable(new).tolist() == [True, False, False, True]
