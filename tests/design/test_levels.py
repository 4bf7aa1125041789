import pandas as pd
import pytest

from conjura.core.errors import DataError
from conjura.design.levels import factorize, known_codes, level_codes, plain_levels


def test_a_categorical_keeps_its_order_and_text_is_sorted():
    text = pd.Series(["mid", "low", None, "high"])
    ordered = text.astype(pd.CategoricalDtype(["none", "low", "mid", "high"]))
    codes, levels = factorize(ordered)
    assert (codes.tolist(), levels) == ([1, 0, -1, 2], ["low", "mid", "high"])
    codes, levels = factorize(text)
    assert (codes.tolist(), levels) == ([2, 1, -1, 0], ["high", "low", "mid"])


@pytest.mark.parametrize("levels", [[1, 2], [1.0, 2.0], ["1", "2"]])
@pytest.mark.parametrize("values", [[2, 1, 3, None], ["2", "1", "3", None]])
def test_a_number_matches_its_text(levels, values):
    assert level_codes(pd.Series(values), levels).tolist() == [1, 0, -1, -1]


def test_dates_match_their_stored_levels():
    days = pd.Series(pd.to_datetime(["2020-02-01", "2020-01-01"]))
    assert level_codes(days, plain_levels(factorize(days)[1])).tolist() == [1, 0]


def test_a_new_level_is_named_with_its_row():
    assert known_codes(pd.Series(["a", None]), ["a"], "Column 'g'").tolist() == [0, -1]
    with pytest.raises(DataError, match="Column 'g' has the level 'z' in row 2"):
        known_codes(pd.Series(["a", None, "z"]), ["a"], "Column 'g'")


def test_lists_are_not_levels():
    with pytest.raises(DataError, match="'g' holds values that cannot be categories"):
        factorize(pd.Series([[1], [2]], name="g"))
