import numpy as np
import pandas as pd
import pytest
import yaml

from conjura import ConjuraError
from conjura.core.columns import require_columns, require_used
from conjura.core.settings import parse
from conjura.data.examples import example_credit
from conjura.data.load import load
from conjura.data.settings import Source, resolve

FILES = {
    "people.csv": "id,age,size,score\n1,30,S,1.5\n2,,L,?2\n3,50,M,3\n4,99,L,4\n",
    "pay.csv": "id,pay\n3,-999\n1,100\n2,200\n,5\n7,700\n",
    "cards.csv": "id,card,valid\n2,9007199254740993,true\n",
    "sizes.csv": "size,width\nL,3\nXL,4\n,5\nS,1\n",
    "visits.csv": "id,day\n1,Mon\n1,Tue\n",
}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)


def clean(*steps, used=None):
    given = {
        "path": "people.csv",
        "steps": [yaml.safe_load(step) for step in steps],
    }
    table, log = load(resolve(parse(Source, given), {}))
    require_used(table, used or {})
    return table, log


def test_the_log_says_where_each_row_went():
    table, log = clean(
        "join: {data: pay.csv, on: id, how: inner}",
        "filter: age > 20",
        "derive: {decades: age / 10, old: decades > 4}",
        "rename: {id: person}",
        "select: [person, decades, old]",
        "first: 1",
    )
    assert table.to_dict("list") == {"person": [1], "decades": [3], "old": [False]}
    assert log["rows_out"].tolist() == [4, 5, 3, 2, 2, 2, 2, 1]
    assert "1 row without a match dropped; 1 row of the joined" in log["detail"][2]
    assert "1 row dropped because a blank" in log["detail"][3]


def test_a_join_keeps_every_row_in_its_place():
    table, _ = clean("join: {data: {path: pay.csv, na: -999}, on: id}")
    np.testing.assert_array_equal(table["pay"], [100, 200, np.nan, np.nan])


def test_unmatched_rows_do_not_change_the_joined_values():
    table, _ = clean("join: {data: cards.csv, on: id}")
    assert (table["card"][1], table["valid"].dtype) == (9007199254740993, "boolean")


@pytest.mark.parametrize(("how", "widths"), [("left", [1, 3, np.nan, 3]), ("inner", [1, 3, 3])])
def test_a_join_on_text(how, widths):
    table, log = clean(f"join: {{data: sizes.csv, on: size, how: {how}}}")
    np.testing.assert_array_equal(table["width"], widths)
    assert "1 row of the joined table matched nothing" in log["detail"][2]


def test_codes_labels_and_blanks():
    table, log = clean("na: {age: 99}", "drop_blanks: age", "recode: {size: {S: small}}")
    assert table["size"].tolist() == ["small", "M"]
    assert log["detail"][2] == "blanks in age (2)"


@pytest.mark.parametrize("step", ["na: ['?2']", "filter: id != 2"])
def test_a_column_becomes_numbers_once_its_stray_is_gone(step):
    table, _ = clean(step, used={"formula": ["score"]})
    assert table["score"].sum() == 8.5


def test_doubts_follow_joins_and_renames_and_survive_parquet():
    steps = ["join: {data: pay.csv, on: id}", "rename: {pay: wage}", "order: {size: [S, M, L]}"]
    table, _ = clean(*steps, used={"formula": ["age"]})
    table.to_parquet("clean.parquet")
    table = pd.read_parquet("clean.parquet")
    assert table["size"].cat.categories.tolist() == ["S", "M", "L"]
    assert table["size"].cat.ordered
    for name, cause in [("wage", "-999"), ("score", r"\?2")]:
        with pytest.raises(ConjuraError, match=cause):
            require_columns(table, [name])
    with pytest.raises(ConjuraError, match=r"steps\.3\.derive: .*-999"):
        clean(*steps, "derive: {monthly: wage / 12}")


def test_yes_and_no_can_be_ordered_without_quotes():
    table, _ = clean("derive: {a: \"where(id > 2, 'Yes', 'No')\"}", "order: {a: [yes, no]}")
    assert table["a"].cat.categories.tolist() == ["Yes", "No"]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("join: {data: visits.csv, on: id}", "'id' = 1 more than once"),
        ("join: {data: people.csv, on: id}", "Both tables have 'age'"),
        ("join: {data: {path: pay.csv, text: id}, on: id}", "numbers here and text"),
        ("select: [agee]", "steps.0.select: .*Did you mean 'age'"),
        ("rename: {id: age}", "Two columns"),
        ("filter: age > 200", "None of the 4 rows"),
        ("filter: age + 1", "not true or false"),
        ("order: {size: [S, M]}", "also holds 'L'"),
        ("recode: {size: {XL: L}}", "has no 'XL'"),
    ],
)
def test_a_faulty_step(step, message):
    with pytest.raises(ConjuraError, match=message):
        clean(step)


def test_a_used_column_is_reported_under_its_key():
    with pytest.raises(ConjuraError, match=r"^value: .*Did you mean 'age'"):
        clean(used={"value": ["Age"]})


def test_an_example_has_its_dates_as_a_column():
    table, _ = load(Source(example="co2"))
    assert table.iloc[0].tolist() == [pd.Timestamp("1958-03-29"), 316.1]
    assert "Keeling" in example_credit("co2")


def test_the_log_quotes_no_left_out_row_and_keeps_notes_on_columns_apart(tmp_path):
    text = "Secret title\nwho,pay,x\nA,$1,9\nB,$2,\nC,$4,3\nAnn total,$7,12\nSource: Bo\n"
    (tmp_path / "people.csv").write_text(text)
    _, log = clean("rename: {pay: wage}", "na: [9]", "drop_blanks: true")
    assert log["column"].dropna().tolist() == ["wage"]
    assert log["detail"].drop(2).tolist() == [
        "people.csv; the header is on line 2; left out a footer of 1 line; "
        "left out the totals or means on line 6",
        "read as numbers in $",
        "blanked cells in 1 of the columns (1)",
        "blanks in 1 of the columns (2)",
    ]
