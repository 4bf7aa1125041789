import pandas as pd
import pytest

import conjura as cj
from conjura.core.columns import refuse_numbers_as_text, require_columns


@pytest.fixture
def table(tmp_path):
    rows = "1.5,-999,03/04/2020,1\n?2,5,04/04/2020,2\n3,6,05/04/2020,3\n"
    (tmp_path / "t.csv").write_text(f"stray,code,day,fine\n{rows}")
    return cj.read_table(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("name", "repair"),
    [
        ("stray", lambda cells: pd.to_numeric(cells, errors="coerce")),
        ("stray", lambda cells: cells.astype("category")),
        ("code", lambda cells: cells.mask(cells < 0)),
        ("day", lambda cells: pd.to_datetime(cells, dayfirst=True)),
        ("day", lambda _: "spring"),
    ],
)
def test_a_doubt_stands_until_the_column_is_repaired(table, name, repair):
    require_columns(table, ["fine"])
    with pytest.raises(cj.ConjuraError, match=f"Column '{name}' has"):
        require_columns(table.head(2).copy(), [name])
    table[name] = repair(table[name])
    require_columns(table, [name])


def test_a_doubt_follows_a_rename_in_pandas(table):
    renamed = table.rename(columns=str.upper)
    require_columns(renamed, ["FINE"])
    with pytest.raises(cj.ConjuraError, match=r"'CODE'.*-999"):
        require_columns(renamed, ["CODE"])


@pytest.mark.parametrize("dtype", ["str", object, "string"])
def test_numbers_held_as_text_do_not_become_categories(dtype):
    table = pd.DataFrame(
        {"x": ["1.5", "2", "n/a"], "zip": ["00501", "10001", None], "word": ["a", "b", "3"]},
        dtype=dtype,
    )
    refuse_numbers_as_text(table.assign(children=["0", "1", "2+"]), ["zip", "word", "children"])
    refuse_numbers_as_text(table.astype("category"), ["x"])
    with pytest.raises(cj.ConjuraError, match=r"'x' holds numbers as text.*'n/a'"):
        refuse_numbers_as_text(table, ["x"])
