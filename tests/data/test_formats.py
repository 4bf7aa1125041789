import datetime
import decimal
import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import rdata

import conjura as cj

TABLE = pd.DataFrame(
    {"town": ["Huế", "Oslo", "Lima"], "price": [1.5, np.nan, 25.461], "units": [1.0, 2.0, 3.0]}
)
WRITERS = {
    "t.xlsx": lambda table, path: table.to_excel(path, index=False),
    "t.parquet": pd.DataFrame.to_parquet,
    "t.dta": lambda table, path: table.to_stata(path, write_index=False, version=118),
    "t.sav": pyreadstat.write_sav,
    "t.rds": lambda table, path: rdata.write_rds(path, table.astype({"town": object})),
    "t.rda": lambda table, path: rdata.write_rda(path, {"t": table.astype({"town": object})}),
    "t.tsv.gz": lambda table, path: table.to_csv(path, sep="\t", index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](TABLE, path)
    pd.testing.assert_frame_equal(cj.read_table(path), TABLE, check_dtype=False)
    WRITERS[name](TABLE.fillna(-999), path)
    with pytest.raises(cj.ConjuraError, match="-999"):
        cj.read_table(path, columns=["price"])
    pd.testing.assert_frame_equal(cj.read_table(path, na=[-999]), TABLE, check_dtype=False)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(cj.ConjuraError, match=name):
        cj.read_table(path)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_the_table_can_be_edited(tmp_path, name):
    table = TABLE.assign(day=pd.date_range("2020-01-01", periods=3), ok=True, n=1)
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_parquet(tmp_path / "t.parquet")
    read = cj.read_table(tmp_path / name)
    for place in range(read.shape[1]):
        read.iloc[0, place] = read.iloc[2, place]
    assert read.iloc[0].tolist() == table.iloc[2].tolist()


def test_a_workbook_as_people_keep_it(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Notes"
    book.active.append(["The figures are on the next sheet."])
    sheet = book.create_sheet("Sales")
    for row in [
        ["Sales by day"],
        [],
        [None, "day", "at", "price", 2024],
        [None, datetime.date(2024, 2, 1), datetime.time(9), 25.461, 1],
        [None, datetime.datetime(2024, 2, 2, 6), datetime.time(10), "2,5", 2],
        [None, datetime.date(2024, 2, 3), datetime.time(11), "n/a", "two"],
    ]:
        sheet.append(row)
    book.save(path := tmp_path / "t.xlsx")
    table = cj.read_table(path)
    assert list(table) == ["day", "at", "price", "2024"]
    assert (table["day"] + table["at"])[1] == pd.Timestamp("2024-02-02 16:00")
    np.testing.assert_array_equal(table["price"], [25.461, 2.5, np.nan])
    for name in ("Sales", 2):
        with pytest.raises(cj.ConjuraError, match="'two' on row 6"):
            cj.read_table(path, sheet=name, columns=["2024"])
    with pytest.raises(cj.ConjuraError, match="Did you mean 'Sales'"):
        cj.read_table(path, sheet="sale")


def test_a_stray_cell_far_away_is_refused_before_memory_is_taken(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "x", 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(cj.ConjuraError, match="stray cells"):
        cj.read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize("name", ["t.sav", "t.dta"])
def test_labels_make_categories_only_when_every_value_has_one(tmp_path, name):
    write = pyreadstat.write_sav if name == "t.sav" else pyreadstat.write_dta
    labels = {"health": {1: "poor", 2: "fair", 3: "good"}, "age": {90: "90 or more"}}
    table = pd.DataFrame({"health": [3, 1, 2], "age": [35, 90, 70]})
    write(table, tmp_path / name, variable_value_labels=labels)
    read = cj.read_table(tmp_path / name)
    assert read["health"].cat.categories.tolist() == ["poor", "fair", "good"]
    assert read["age"].tolist() == [35, 90, 70]


def test_parquet_keeps_its_index_and_types(tmp_path):
    pd.DataFrame(
        {
            "size": pd.Categorical(["s", "l"], ["s", "l"], ordered=True),
            "cost": [decimal.Decimal("1.5"), None],
            "month": pd.period_range("2020-01", periods=2, freq="M"),
        },
        pd.date_range("2020-01-01", periods=2, name="day"),
    ).to_parquet(tmp_path / "t.parquet")
    table = cj.read_table(tmp_path / "t.parquet")
    assert table.iloc[0][["cost", "size"]].tolist() == [1.5, "s"]
    assert table["size"].cat.ordered
    assert table["day"][0] == table["month"][0] == pd.Timestamp("2020-01-01")


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_data_saved_by_r(tmp_path):
    script = """
    a <- data.frame(day = as.Date(c("2020-01-31", NA)), f = factor(c("y", "x")), n = c(1L, NA),
                    ok = c(TRUE, NA), at = as.POSIXct(c("2020-01-31 10:00", NA), tz = "UTC"))
    class(a) <- c("tbl_df", "tbl", "data.frame")
    b <- mtcars
    save(a, b, file = "t.RData")
    """
    subprocess.run(["Rscript", "-e", script], cwd=tmp_path, check=True)
    with pytest.raises(cj.ConjuraError, match="'a' and 'b'"):
        cj.read_table(tmp_path / "t.RData")
    table = cj.read_table(tmp_path / "t.RData", sheet="a")
    day = pd.Timestamp("2020-01-31")
    assert table.iloc[0].tolist() == [day, "y", 1, True, day + pd.Timedelta(hours=10)]
    assert table.iloc[1].isna().tolist() == [True, False, True, True, True]
    assert cj.read_table(tmp_path / "t.RData", sheet="b")["row"][0] == "Mazda RX4"


def test_a_workbook_keeps_its_numbers_beside_marks_and_blanks_coded_dates(tmp_path):
    path = tmp_path / "t.xlsx"
    days = pd.to_datetime(["2024-01-05 10:30", "1950-01-01 00:00", "2024-01-07 09:00"])
    columns = {"x": [1.234, "n/a", 3.567], "y": ["1,5", "2,5", "3,5"], "day": days}
    pd.DataFrame(columns).to_excel(path, index=False)
    table = cj.read_table(path, na=["1950-01-01"], columns=list(columns))
    assert table["x"].dropna().tolist() == [1.234, 3.567]
    assert table["day"].dropna().tolist() == [days[0], days[2]]


def test_dates_of_a_file_of_many_blocks_can_be_changed(read):
    table = read("day,x\n" + "2024-01-05,1.5\n" * 100_000 + "1900-01-01,2.5\n", na="1900-01-01")
    table.loc[0, "day"] = pd.NaT
    assert table["day"].isna().to_numpy().nonzero()[0].tolist() == [0, 100_000]


def test_categories_that_first_appear_in_a_late_block_are_checked(read):
    table = read("side,x\n" + "north-by-east,1\n" * 100_000 + " south ,2\nNA,3\nSouth,4\n")
    assert table["side"].iloc[-4:].fillna("").tolist() == ["north-by-east", "south", "", "South"]
    assert "'South' on line 100004" in table.attrs["conjura.doubts"]["side"]["message"]
