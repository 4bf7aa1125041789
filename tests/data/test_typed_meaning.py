import re
import shutil
import subprocess
import zipfile

import openpyxl
import pandas as pd
import pyreadstat
import pytest

import conjura as cj

pytestmark = pytest.mark.filterwarnings("ignore::conjura.ConjuraWarning")


@pytest.fixture
def workbook(tmp_path):
    def workbook(rows, *merged):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return workbook


def test_a_merged_cell_belongs_to_each_of_its_rows(workbook):
    rows = [["Sales"], ["region", "tax", "x"], ["north", 7, 1], [None, None, 2], [None, 8, 4]]
    table = cj.read_table(workbook([*rows, ["Total", None, 7]], "A1:C1", "A3:A4", "B3:B4", "A6:B6"))
    assert table.fillna("").to_numpy().tolist() == [["north", 7, 1], ["north", 7, 2], ["", 8, 4]]


@pytest.mark.parametrize("corner", [["A1:A2"], []])
@pytest.mark.parametrize("below", [[2022, 2023], ["low", "high"]])
def test_merged_names_join_those_below(workbook, corner, below):
    rows = [["site", "sales", None, "costs"], [None, *below, *below]]
    rows += [[site, 1, 2, 3, 4] for site in "ABC"]
    table = cj.read_table(workbook(rows, "B1:C1", "D1:E1", *corner))
    names = [f"{group} {name}" for group in ("sales", "costs") for name in below]
    assert (list(table), len(table)) == (["site", *names], 3)


def test_a_number_merged_across_columns_is_refused(workbook):
    path = workbook([["n", "a", "b"], [1, 2, 3], [2, 5, None], [3, 4, 4]], "B3:C3")
    with pytest.raises(cj.ConjuraError, match=r"'b'.*row 3.*merged"):
        cj.read_table(path, columns=["b"])


def test_cells_merged_only_to_widen_a_column(workbook):
    rows = [["a", None, "b"], [1, None, 2], [3, None, 5]]
    table = cj.read_table(workbook(rows, "A1:B1", "A2:B2", "A3:B3"))
    assert table.to_dict("list") == {"a": [1, 3], "b": [2, 5]}


@pytest.mark.parametrize(("stored", "is_computed"), [("0", False), ("4", True)])
def test_zeros_that_stand_in_for_results(workbook, tmp_path, stored, is_computed):
    rows = [["n", "x"], [1, 2], [2, "=A3*2"]]
    with zipfile.ZipFile(workbook(rows)) as old, zipfile.ZipFile(tmp_path / "z.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(
                name, re.sub("<v ?/>|<v></v>", f"<v>{stored}</v>", old.read(name).decode())
            )
    assert (cj.read_table(tmp_path / "z.xlsx")["x"][1] == 4) == is_computed
    assert ("conjura.doubts" in cj.read_table(tmp_path / "z.xlsx").attrs) != is_computed


def test_merged_cells_in_ods(tmp_path):
    def row(first, number):
        cell = f'<table:table-cell office:value-type="float" office:value="{number}"/>'
        return f"<table:table-row>{first}{cell}</table:table-row>"

    north = (
        '<table:table-cell table:number-rows-spanned="2" office:value-type="string">'
        "<text:p>north</text:p></table:table-cell>"
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    rows = row(north, 1) + row("<table:covered-table-cell/>", 2)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="s">{rows}'
            "</table:table></office:document-content>",
        )
    assert cj.read_table(tmp_path / "t.ods", header=0)["column1"].tolist() == ["north", "north"]


@pytest.mark.parametrize(
    ("cell", "problem", "code"),
    [
        ("#REF!", "error", "#REF!"),
        ("#DIV/0!", "error", "#DIV/0!"),
        ("=A3*2", "never", "#UNCOMPUTED"),
    ],
)
def test_a_cell_without_a_value_is_not_a_missing_value(workbook, cell, problem, code):
    path = workbook([["n", "x"], [1, 2.5], [2, cell], [3, "#N/A"]])
    assert len(cj.read_table(path, columns=["n"])) == 3
    with pytest.raises(cj.ConjuraError, match=f"'x'.*row 3.*{problem}.*{code}"):
        cj.read_table(path, columns=["x"])
    assert cj.read_table(path, code, ["x"])["x"].fillna(0).tolist() == [2.5, 0, 0]


def test_a_whole_column_of_formulas_that_were_never_computed(workbook):
    with pytest.raises(cj.ConjuraError, match=r"'x'.*row 2.*formula"):
        cj.read_table(workbook([["n", "x"], [1, "=A2"], [2, "=A3"]]), columns=["x"])


def test_every_date_format_of_spss(tmp_path):
    dates = ["DATE11", "ADATE10", "EDATE10", "JDATE7", "SDATE10", "MOYR8", "QYR8", "WKYR10"]
    dates += ["DATETIME20", "YMDHMS19"]
    spans = ["TIME8", "DTIME11", "MTIME8"]
    seconds = (pd.Timestamp("2020-01-01").toordinal() - 577_735) * 86_400.0  # since 14 October 1582
    table = pd.DataFrame(dict.fromkeys(dates, seconds) | dict.fromkeys(spans, 90_000.0), [0, 1])
    table.loc[1] = None
    pyreadstat.write_sav(table, tmp_path / "t.sav", variable_format={name: name for name in table})
    read = cj.read_table(tmp_path / "t.sav")
    assert set(read.loc[0, dates]) == {pd.Timestamp("2020-01-01")}
    assert set(read.loc[0, spans]) == {pd.Timedelta(hours=25)}
    assert read.loc[1].isna().all()


def test_an_evenly_spaced_parquet_index(tmp_path):
    table = pd.DataFrame({"y": [1.5, 2.5]}, pd.RangeIndex(2000, 2010, 5, name="year"))
    table.to_parquet(tmp_path / "t.parquet")
    assert cj.read_table(tmp_path / "t.parquet")["year"].tolist() == [2000, 2005]


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_the_classes_of_r(tmp_path):
    script = """
    labelled <- function(x, ...) structure(x, ..., class = c("haven_labelled", "vctrs_vctr"))
    a <- data.frame(at = as.POSIXct(c("2020-01-01", "2020-07-01", NA), tz = "Asia/Tokyo"))
    a$series <- ts(c(5, 6, 7), start = 2000)
    a$scaled <- scale(1:3)
    a$wide <- matrix(1:6, 3)
    a$items <- list(1, 2:3, "a")
    a$long <- structure(c(5e-324, 1e-323, -0), class = "integer64")
    a <- unclass(a)
    a$sex <- labelled(c(2, 1, 9), labels = c(m = 1, f = 2, refused = 9), na_values = 9)
    a$age <- labelled(c(35L, 90L, -5L), labels = c(old = 90L), na_range = c(-9, -1))
    a$side <- labelled(c("l", "r", NA), labels = c(left = "l", right = "r"))
    class(a) <- "data.frame"
    saveRDS(a, "a.rds")
    saveRDS(AirPassengers, "air.rds")
    saveRDS(Seatbelts, "belts.rds")
    """
    subprocess.run(["Rscript", "-e", script], cwd=tmp_path, check=True)
    table = cj.read_table(tmp_path / "a.rds")
    assert str(table["at"][0]) == "2020-01-01 00:00:00+09:00"
    expected = {"series": [5, 6, 7], "scaled": [-1, 0, 1], "long": [1, 2], "sex": ["f", "m"]}
    expected |= {"age": [35, 90], "side": ["l", "r"]}
    assert {name: table[name].dropna().tolist() for name in expected} == expected
    for name in ("wide", "items"):
        with pytest.raises(cj.ConjuraError, match=f"'{name}'.*matrix, list"):
            cj.read_table(tmp_path / "a.rds", columns=[name])
    assert cj.read_table(tmp_path / "air.rds").iloc[1].tolist() == [pd.Timestamp("1949-02"), 118]
    assert cj.read_table(tmp_path / "belts.rds")["DriversKilled"][0] == 107
