import csv
import io
import json

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from conjura.display.tables import csv_text, json_text, parquet_bytes
from conjura.display.typeset import aligned_text, latex_text, markdown_text

MIXED = pd.DataFrame(
    {
        "x": [-1.23456789, np.nan, np.inf],
        "ok": pd.array([True, None, False]),
        "day": pd.to_datetime(["2020-01-31", None, "2020-02-01"]),
        "size": pd.Categorical(["s", None, "l"]),
        "any": [2, "b", True],
    },
    pd.Index(["a", "b", "c"], name="term"),
)


def rows_of(frame):
    return list(csv.reader(io.StringIO(csv_text(frame), newline="")))


def test_csv_of_each_type():
    assert csv_text(MIXED).splitlines() == [
        "term,x,ok,day,size,any",
        "a,-1.23456789,true,2020-01-31,s,2",
        "b,,,,,b",
        "c,inf,false,2020-02-01,l,true",
    ]


@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_numbers_read_back_exactly(values):
    assert [float(cell) for (cell,) in rows_of(pd.DataFrame({"x": values}))[1:]] == values


@given(st.lists(st.text('a,;"\n\r é\\', max_size=5).map("x".__add__), min_size=1))
def test_text_reads_back_exactly(cells):
    assert rows_of(pd.DataFrame({cells[0]: cells})) == [[cell] for cell in [cells[0], *cells]]


def test_a_spreadsheet_runs_no_cell():
    formulas = ["=1+1", "+A1", "-2+A1", "@SUM(1)", " =1", "\t=1"]
    for dtype in ("str", object, "category"):
        frame = pd.DataFrame({"=h": [*formulas, "-2.5"]}, dtype=dtype)
        assert rows_of(frame) == [["'=h"], *([f"'{cell}"] for cell in formulas), ["-2.5"]]


def test_a_lone_blank_is_not_an_empty_line_and_no_block_is_lost():
    values = np.arange(70_000.0)
    values[5] = np.nan
    read = pd.read_csv(io.StringIO(csv_text(pd.DataFrame({"x": values}))))
    np.testing.assert_array_equal(read["x"], values)


def test_json_is_strict():
    rows = json.loads(json_text(MIXED))
    assert [row["x"] for row in rows] == [-1.23456789, None, "inf"]
    assert list(rows[0].values())[2:] == [True, "2020-01-31", "s", 2]


def test_tables_for_readers_are_rounded_and_escaped():
    frame = pd.DataFrame({"a_b": ["$1|<b>\x1b"], "year": [2020.0], "x": [1.23456]})
    assert markdown_text(frame).splitlines()[1:] == [
        "| --- | ---: | ---: |",
        "| \\$1\\|\\<b\\>\x1b | 2020 | 1.235 |",
    ]
    assert r"a\_b & year & x \\" in latex_text(frame)
    assert r"\$1\textbar{}" in latex_text(frame)
    assert aligned_text(frame) == "a_b      year      x\n$1|<b>   2020  1.235\n"


def test_parquet_keeps_types_and_text():
    typed = MIXED.assign(phone=["+14155550100", "=1+1", "008.5"])
    read = pd.read_parquet(io.BytesIO(parquet_bytes(typed)))
    pd.testing.assert_frame_equal(read, typed.assign(any=["2", "b", "true"]).reset_index())


def test_parquet_takes_any_names_and_mixed_levels():
    frame = pd.DataFrame({"x": pd.Categorical([1, "a", None]), 7: [2**70, 1, 2]})
    read = pd.read_parquet(io.BytesIO(parquet_bytes(frame.rename_axis("x"))))
    assert list(read) == ["x", "x.1", "7"]
    assert read["x.1"].dropna().tolist() == ["1", "a"]
    assert read["7"][0] == str(2**70)
