import pytest

from conjura.core.scalars import as_cell


@pytest.mark.parametrize(
    ("typed", "cells", "meant"),
    [
        ("010", ["10", "010"], "010"),
        ("010", [8, 12], 10),
        ("9.50", [1.5], 9.5),
        ("1.10", ["1.1", "1.10"], "1.10"),
        ("2.0", ["1", "2"], "2"),
        (2, ["1", "2"], "2"),
        ("no", ["off", "no"], "no"),
        ("no", ["Yes", "No"], "No"),
        ("no", [True, False], False),
        (True, ["no", "yes"], "yes"),
        ("yes", [0, 1], 1),
        ("1", ["False", "True"], "True"),
        ("1", [2.5], 1),
        ("east", ["west"], "east"),
        ("07", ["a"], "07"),
    ],
)
def test_the_column_decides_what_a_cell_is(typed, cells, meant):
    assert repr(as_cell(typed, cells)) == repr(meant)
