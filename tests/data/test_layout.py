import bz2
import codecs
import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import conjura as cj

HEADER, ROWS = "town,price,units\n", "Huế,1.5,10\nGenève,2.25,20\nOslo,3,30\nLima,4.5,40\n"
PLAIN = HEADER + ROWS
EXPECTED = {
    "town": ["Huế", "Genève", "Oslo", "Lima"],
    "price": [1.5, 2.25, 3, 4.5],
    "units": [10, 20, 30, 40],
}
SAME_TABLE = {
    "plain": PLAIN,
    "crlf": PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.rstrip(),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "aligned with spaces": PLAIN.replace(",", "   "),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "declared separator": "sep=;\n" + PLAIN.replace(",", ";"),
    "bom": codecs.BOM_UTF8 + PLAIN.encode(),
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16 without a mark": PLAIN.encode("utf-16-le"),
    "separate accents": PLAIN.replace("è", "e\u0300"),
    "gzip": gzip.compress(PLAIN.encode()),
    "bzip2, fastest": bz2.compress(PLAIN.encode(), 1),
    "padded": PLAIN.replace(",", " , "),
    "padded and quoted": PLAIN.replace(",", ", ").replace("2.25", '"2.25"'),
    "title": "Sales, by town\n\n" + PLAIN,
    "title as a spreadsheet saves it": "Sales,,\n,,\n" + PLAIN,
    "export details": "Exported,2024-01-31,\nBy,Ann,\n\n" + PLAIN,
    "comments": "# one, two, three\n# 1,2,3\n" + PLAIN,
    "many comments": "# a remark\n" * 200 + PLAIN,
    "comment among rows": PLAIN.replace("Oslo", "# checked\nOslo"),
    "group names": ",Sales,Sales\n" + PLAIN,
    "units": HEADER + ",(EUR),kg\n" + ROWS,
    "no units": HEADER + ",-,-\n" + ROWS,
    "empty rows": PLAIN.replace("Oslo", "\n,,\n  \nOslo") + ",,\n" * 70,
    "empty last column": PLAIN.replace("\n", ",\n"),
    "separator after rows only": HEADER + ROWS.replace("\n", ",\n"),
    "separator after the header only": HEADER.replace("\n", ",\n") + ROWS,
    "rule under the header": HEADER + "----,-----,-----\n" + ROWS,
    "end-of-file mark": PLAIN + "\x1a",
    "footer": PLAIN + "\nFrom the annual report\n",
    "source": PLAIN + "Source: the annual report,,\n",
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_the_same_table_however_it_is_saved(read, form):
    assert read(SAME_TABLE[form]).to_dict("list") == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_western_encodings(read, encoding):
    words = ["Zürich", "Málaga", "5 €"]
    text = "town,n\n" + "".join(f"{word},1\n" for word in words)
    assert read(text.encode(encoding))["town"].tolist() == words


@pytest.mark.parametrize("word", ["McD®", "≥5", "ÉÉ"])
def test_utf8_is_never_taken_for_another_encoding(read, word):
    assert read(f"name,x\n{word},0.0\nabc,1.5\n")["name"][0] == word


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("Москва столица", "cp1251"), ("東京都の人口", "cp932"), ("北京市人口", "gbk")],
)
def test_other_scripts_need_their_encoding_named(read, word, encoding):
    content = ("town,n\n" + f"{word},1\n" * 9).encode(encoding)
    with pytest.raises(cj.ConjuraError, match="--encoding"):
        read(content)
    assert read(content, encoding=encoding)["town"][0] == word


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r'"say \"hi\""', 'say "hi"'),
        (r'"a \"b\", c"', 'a "b", c'),
        (r'"5\""', '5"'),
        (r'"C:\new \"x\" \\"', 'C:\\new "x" \\'),
        (r'"C:\files\"', "C:\\files\\"),
        (r'"a\""b"', r"a\"b"),
    ],
)
def test_a_backslash_before_a_quote(read, written, meant):
    table = read(f'note,x\n"plain",1\n{written},2\n"last",3\n')
    assert table.to_dict("list") == {"note": ["plain", meant, "last"], "x": [1, 2, 3]}


def test_rows_that_only_look_like_clutter_are_kept(read):
    assert len(read("sex,n\nmale,1\nTotal,1\nmale,2\nTotal,2\n")) == 4
    assert len(read("rating,n\nGood,5\nPoor,3\nAverage,4\n")) == 3
    assert len(read(PLAIN + "New York,,\n")) == 5
    assert len(read(PLAIN + ",2.81,25\n")) == 5
    assert len(read(PLAIN + "Average,3,40\n")) == 5
    assert len(read(HEADER + "Bern,NA,NA\n" + ROWS)) == 5
    assert len(read(HEADER + "Bern,unknown,unknown\n" + ROWS)) == 5
    assert len(read("a,b\n1.5,2.5\nNA,NA\n3.5,4.5\n")) == 3
    assert len(read("a,b\n1,2\n3,4\n\nlost,lost\n5,6\n7,8\n9,10\n")) == 6


def test_an_empty_line_of_a_single_column_is_a_missing_value(read):
    np.testing.assert_array_equal(read("y\n1,5\n\n2,5\n")["y"], [1.5, np.nan, 2.5])


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        (",a,b\n0,x,2\n1,y,4\n", ["column1", "a", "b"], 2),
        (",a\n0,1.5\n1,2.5\n", ["column1", "a"], 2),
        ("country,1960,1961\nPeru,6.9,6.8\nChad,6.2,6.3\n", ["country", "1960", "1961"], 2),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", ["column1", "column2", "column3"], 2),
        (
            "Source,WB,\nRows,2,\n\nland,1960,1961\nPeru,6,7\nChad,6,5\n",
            ["land", "1960", "1961"],
            2,
        ),
        (",,x\na,b,1\nc,d,2\n", ["column1", "column2", "x"], 2),
        ("12\n13\n14\n", ["column1"], 3),
        ("Ann,31,1.68\nBo,45,1.80\nCy,9,1.31\n", ["column1", "column2", "column3"], 3),
        ("Ann,31\nBo,45\nCy,9\n", ["column1", "column2"], 3),
        ("patient,1,2,3\nAnn,3,1,4\nBo,2,2,5\n", ["patient", "1", "2", "3"], 2),
        ("sample,400.5,401.0\nA,0.123,0.2\nB,0.4,0.511\n", ["sample", "400.5", "401.0"], 2),
        ("land,2019\nPeru,3251\nChad,1595\n", ["land", "2019"], 2),
        ("a,a,a_1\n1,2,3\n", ["a_2", "a_3", "a_1"], 1),
        ('"a ""b""","two\nlines",$c\n1,2,3\n', ['a "b"', "two lines", "$c"], 1),
        ('"a" "b"\n"1" 5 6\n"2" 7 8\n', ["row", "a", "b"], 2),
        ("first name\nAnn Lee\nBo Wu\n", ["first name"], 2),
        ("# x y\n1.5 2.5\n3.5 4.5\n", ["x", "y"], 2),
        ("# a run\n# x,y\n1.5,2.5\n3.5,4.5\n", ["x", "y"], 2),
        ("# of cars,y\n1,2.5\n3,4.5\n", ["# of cars", "y"], 2),
        ("#,name\n1,Ann\n2,Bo\n", ["#", "name"], 2),
        ("a,b,c,d,e\n1,,,,\n2,,,,\n3,4,5,6,7\n", list("abcde"), 3),
    ],
)
def test_headers(read, text, names, rows):
    table = read(text)
    assert (list(table), len(table)) == (names, rows)


@pytest.mark.parametrize("last", ["Zürich,1.5", '"Zürich",1.5', "Zürich,1.5,"])
def test_an_encoding_that_shows_only_far_down_the_file(read, last):
    rows = "Bern,2.5\n" * 200
    table = read(f"city,x\n{rows}{last}\n{rows}".encode("cp1252"))
    assert (table["city"][200], table["x"][200], len(table)) == ("Zürich", 1.5, 401)


def test_the_header_can_be_named(read):
    assert list(read("a,b\nc,d\n1,2\n", header=2)) == ["c", "d"]
    assert len(read("a,b\nc,d\n", header=0)) == 2


def test_the_separator_can_be_named(read):
    assert list(read("a,b\tc\n1,2\t3\n", separator=",")) == ["a", "b c"]
    assert list(read("a,b\tc\n1,2\t3\n", separator="tab")) == ["a,b", "c"]
    with pytest.raises(cj.ConjuraError, match="separator: give one"):
        read(PLAIN, separator="ab")


def test_a_line_number_counts_titles_empty_lines_and_breaks_in_cells(read):
    with pytest.raises(cj.ConjuraError, match="'1o' on line 7"):
        read('Title\nnote,x\n"a\nb",1\n\nc,2\nd,1o\ne,4\n', columns=["x"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        (HEADER, "no rows"),
        (PLAIN + "Rome,5", "line 6 has 2 cell.*cut short"),
        ("town,price\nOslo,1,5\nLima,2,5\n", "line 2 has 3 cell"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "line 2 has 4 cell"),
        (HEADER + "#ff0000,3\n" + ROWS, "line 2 has 2 cell"),
        (PLAIN + "Rom", "line 6 has 1 cell"),
        (PLAIN + "Rome,5,5,6\n" + ROWS, "line 6 has 4 cell"),
        (PLAIN + 'Rome,5,"6\n' + ROWS, "line 6.*quotation mark"),
        (PLAIN + 'Rome,5,"6', "line 6.*quotation mark"),
        (gzip.compress(PLAIN.encode())[:-12], "cut short"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not a table"),
        (b"PK\x03\x04broken", "not a whole workbook"),
        (b"PAR1\x15broken", "not a whole Parquet"),
        ("<!DOCTYPE html><html>Not found</html>", "web page"),
    ],
)
def test_broken_files(read, content, message):
    with pytest.raises(cj.ConjuraError, match=f"t.csv.*{message}"):
        read(content)


def test_short_rows_are_padded_on_request(read):
    assert read(PLAIN + "Rome,5\n", pad=True).iloc[-1].isna().tolist() == [False, False, True]


def test_a_missing_file_names_its_neighbour(tmp_path):
    (tmp_path / "sales.csv").write_text(PLAIN, "utf-8")
    with pytest.raises(cj.ConjuraError, match=r"Did you mean 'sales\.csv'"):
        cj.read_table(tmp_path / "sale.csv")
    with pytest.raises(cj.ConjuraError, match="directory"):
        cj.read_table(tmp_path)


def test_a_large_file_reads_as_pandas_reads_it(tmp_path):
    rng, rows = np.random.default_rng(0), 220_000
    table = pd.DataFrame(
        {
            "zip": [f"{code:05d}" for code in np.linspace(99_000, 1, rows).astype(int)],
            "count": rng.integers(0, 500, rows),
            "x": np.where(rng.random(rows) < 0.01, np.nan, rng.normal(size=rows)),
            "name": [f"name {number}" for number in range(rows)],
        }
    )
    table.to_csv(tmp_path / "t.csv", index=False)
    pd.testing.assert_frame_equal(cj.read_table(tmp_path / "t.csv"), table, check_exact=True)


PIECES = [*',,;\t\n\n\r"-.:/%#() ', "1", "2.5", "1,234", "007", "NA", "a", "Jan", "2020-01-31", "é"]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.binary(max_size=40))
def test_any_file_gives_a_table_or_a_message(read, content):
    try:
        outcome = not read(content).empty
    except cj.ConjuraError as error:
        outcome = "t.csv" in str(error)
    assert outcome
