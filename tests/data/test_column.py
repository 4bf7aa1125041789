import numpy as np
import pandas as pd
import pytest

import conjura as cj

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12", "1,000"], [1234.5, 12, 1000]),
        (["1.234,5", "12", "1.000"], [1234.5, 12, 1000]),
        (["1,234", "12"], [1234, 12]),
        (["1.234", "25.461"], [1.234, 25.461]),
        (["1\u202f234,5", "7"], [1234.5, 7]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["(5.5)", "-3", "−2", "+4", "１２"], [-5.5, -3, -2, 4, 12]),
        (["$1,200.50", "-$3", "0"], [1200.5, -3, 0]),
        (["12%", "-0.5 %"], [12, -0.5]),
        (["12 kg", "3.5 kg"], [12, 3.5]),
        (["480.54K", "1.1M", "12"], [480_540, 1_100_000, 12]),
        (["-.17", "1e3", "inf"], [-0.17, 1000, np.inf]),
        (["1", "***", "n.a.", "-", "#DIV/0!", "NA", ""], [1, *[NAN] * 6]),
        ([" 2924.4", " 3655.5", " 2020.1"], [2924.4, 3655.5, 2020.1]),
        (["01", "02", "12"], [1, 2, 12]),
    ],
)
def test_numbers(column, cells, expected):
    np.testing.assert_array_equal(column(*cells), expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["00501", "10001"],
        ["12345678901234567890123", "12345678901234567890124"],
        ["None", "Mild", "-"],
        ["18-24", "25-34", "65+"],
        ["1st", "2nd", "3rd"],
        ["AA", "Aa", "aa", "AA", "Aa", "aa"],
        ["2010-11", "2011-12", "2012-13"],
        ["Jan", "Feb", "Mar"],
        ["192.168.0.1", "10.0.0.1"],
        ["=1+1", "@x"],
    ],
)
def test_text_stays_as_it_is(column, cells):
    assert column(*cells).tolist() == cells


def test_long_integers_keep_their_digits_beside_a_blank(column):
    assert column("9007199254740993", "", "1")[0] == 9007199254740993


def test_booleans(column):
    assert column("TRUE", "false").tolist() == [True, False]
    assert column("True", "", "False").dtype == "boolean"


@pytest.mark.parametrize(
    ("cells", "message", "setting", "expected"),
    [
        (["1.5", "?0.2", "3"], r"'\?0.2' on line 3.*--na", {"na": ["?0.2"]}, [1.5, NAN, 3]),
        (["2,6", "25.461"], "'25.461' on line 3.*--decimal", {"decimal": ","}, [2.6, 25461]),
        (["1.234", "2.500"], "'1.234' on line 2.*--decimal", {"decimal": "."}, [1.234, 2.5]),
        (["1,234", "2,500"], "'1,234' on line 2.*--decimal", {"decimal": ","}, [1.234, 2.5]),
        (["1", "5", "9+"], r"'9\+' on line 4.*`text`", {"text": ["x"]}, ["1", "5", "9+"]),
        (["5 kg", "6 kg", "7 lb"], "'7 lb' on line 4", {"na": "7 lb"}, [5, 6, NAN]),
        (["EU", "NA", "AS"], "'NA' on line 3.*--keep NA", {"keep": ["NA"]}, ["EU", "NA", "AS"]),
        (
            ["3", "-200", "5", "-200,0"],
            "-200 on line 3.*--na -200",
            {"na": [-200]},
            [3, NAN, 5, NAN],
        ),
        (["3", "-999", "5"], "-999 on line 3.*keep", {"keep": {"x": [-999]}}, [3, -999, 5]),
        (["1", "77", "2", "99", "99"], "--na 99 --na 77", {"na": [77, 99]}, [1, NAN, 2, NAN, NAN]),
    ],
)
def test_a_doubt_names_the_setting_that_settles_it(column, cells, message, setting, expected):
    with pytest.raises(cj.ConjuraError, match=f"Column 'x'.*{message}"):
        column(*cells, separator=";")
    np.testing.assert_array_equal(column(*cells, separator=";", **setting).tolist(), expected)


def test_the_decimal_mark_of_other_columns_counts(read):
    table = read("a;b;c\n1,5;25.461;1,250\n2,5;3.100;2,000\n")
    assert table["b"].tolist() == ["25.461", "3.100"]
    assert table["c"].tolist() == [1.25, 2]


@pytest.mark.parametrize(
    "values",
    [
        [*range(60, 100), 99],
        [19, 49, 99, 99],
        [60, 62, 65, 97, 98],
        [60, 61, 88, 88],
        [-1, 0, 1, -1],
        [-200, -200, -150, 0, 300],
        [9, 9, 1, 2],
        [9.99, 14.99, 19.99, 29.99, 99.99, 99.99],
        [199, 249, 299, 349, 999, 999],
    ],
)
def test_real_extremes_are_not_taken_for_codes(column, values):
    assert column(*values).tolist() == values


@pytest.mark.parametrize(
    ("cells", "shown"),
    [
        ([-3, *range(100, 9000, 50), *[-999] * 5], "-999"),
        ([1.5, 2.5, 3.5, "9.96921e36", "9.96921e36"], r"9.96921e\+36"),
        ([*range(40), 999, 999, "inf"], "999"),
        ([*range(10_000), 99_999, 5, 99_999], "99999"),
        (["25.000 ₫", "120.000 ₫"], "'25.000 ₫'"),
        (["'12", "'13", "'14"], "12"),
        (["1.5 ± 0.2", "2.5 ± 0.1"], "'1.5 ± 0.2'"),
        (["1.5a", "2.5ab", "3.1"], "'1.5a'"),
        (["1.0D+03", "2.5D-01"], "'1.0D"),
    ],
)
def test_what_must_not_pass_as_numbers_or_categories(column, cells, shown):
    with pytest.raises(cj.ConjuraError, match=f"has .*{shown}.* on line"):
        column(*cells)


def test_currency_codes_and_long_postcodes(column):
    assert column("USD 12.50", "USD 3").tolist() == [12.5, 3]
    assert column("25.000 ₫", "120.000 ₫", decimal=",").tolist() == [25_000, 120_000]
    assert column("10001", "02134", "02134-1234").tolist() == ["10001", "02134", "02134-1234"]


@pytest.mark.parametrize("odd", [" w0", "w0\t", "w0\u00a0", "NA", ""])
def test_one_odd_cell_far_down_a_column_of_names_is_tidied(column, odd):
    values = column(*(f"a word {at}" for at in range(1500)), odd)
    assert values.iloc[-1] == "w0" if "w" in odd else values.isna().iloc[-1]


def test_a_category_spelt_in_two_ways(column):
    with pytest.raises(cj.ConjuraError, match=r"'North' on line 4, and 'north'.*recode"):
        column("north", "south", "North", "north", "south", "north")


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["2024-02-01", "2024-02-13"], "2024-02-01"),
        (["01/02/2024", "13/02/2024"], "2024-02-01"),
        (["2/1/2024", "2/13/2024"], "2024-02-01"),
        (["01.02.24", "13.02.24"], "2024-02-01"),
        (["2024/2/1", "2024/2/3"], "2024-02-01"),
        (["1 Feb 2024", "3 Sept 2024"], "2024-02-01"),
        (["Thursday, February 1st, 2024", "Friday, May 3rd, 2024"], "2024-02-01"),
        (["01-Feb-24", "03-Feb-24"], "2024-02-01"),
        (["01FEB2024", "03FEB2024"], "2024-02-01"),
        (["01FEB2024:10:30:00", "03FEB2024:11:00:00"], "2024-02-01 10:30"),
        (["2024-02", "2024-03"], "2024-02-01"),
        (["2024M02", "2024M03"], "2024-02-01"),
        (["Feb 2024", "March 2024"], "2024-02-01"),
        (["Jan-49", "Feb-49", "Mar-49"], "1949-01-01"),
        (["2024Q2", "Q3 2024"], "2024-04-01"),
        (["2024-W05", "2024-W06"], "2024-01-29"),
        (["2/1/2024 12:30 AM", "2/13/2024 1:00 PM"], "2024-02-01 00:30"),
        (["01.02.2024 24:00", "13.02.2024"], "2024-02-02"),
        (["2024-02-01T01:00:00.5-03:30", "2024-02-02T01:00:00-03:30"], "2024-02-01 04:30:00.5Z"),
        (["2024-03-31 01:00+01:00", "2024-03-31 03:00+02:00"], "2024-03-31 00:00Z"),
    ],
)
def test_dates(column, cells, first):
    assert column(*cells)[0] == pd.Timestamp(first)


@pytest.mark.parametrize(
    ("cells", "form", "first"),
    [
        (["03/04/2020", "05/04/2020"], "%d/%m/%Y", "2020-04-03"),
        (["03/04/2020 10:00", "05/04/2020 11:00"], "%d/%m/%Y", "2020-04-03 10:00"),
        (["1-01", "1-02"], "%y-%m", "2001-01-01"),
    ],
)
def test_unclear_dates_name_the_format(column, cells, form, first):
    with pytest.raises(cj.ConjuraError, match=f"'{cells[0]}' on line 2.*--date-format {form}"):
        column(*cells)
    assert column(*cells, date_format=form)[0] == pd.Timestamp(first)
    assert column(*cells, date_format={"x": form})[0] == pd.Timestamp(first)


@pytest.mark.parametrize("stray", ["2024-02-30", "soon", "2024-02-03 10:00+01:00"])
def test_a_stray_among_dates(column, stray):
    with pytest.raises(cj.ConjuraError, match="line 4, which is not a date"):
        column("2024-02-01", "2024-02-02", stray)


def test_days_without_a_year_are_not_taken_for_months(column):
    with pytest.raises(cj.ConjuraError, match="a year or in a day"):
        column(*pd.date_range("2023-01-01", periods=365).strftime("%b %d"))


def test_a_format_of_digits_leaves_other_numbers_alone(read):
    table = read("t,units,x\n202401,20211,1.5\n202402,20212,2.5\n", date_format="%Y%m")
    assert table.iloc[1].tolist() == [pd.Timestamp("2024-02-01"), 20212, 2.5]


def test_digits_are_dates_only_under_such_a_name(read):
    table = read("date,order,Day\n45323,20240201,20240201\n45324,20240202,20240202\n")
    assert table.iloc[0].tolist() == [
        pd.Timestamp("2024-02-01"),
        20240201,
        pd.Timestamp("2024-02-01"),
    ]


@pytest.mark.parametrize(
    "cells", [["18.00.00", "09.00.00"], ["18:00", "9:30"], ["6:00 PM", "1:00 am"]]
)
def test_times_of_day_can_be_added_to_dates(column, cells):
    assert column(*cells)[0] == pd.Timedelta(hours=18)


def test_a_setting_that_names_no_column(read):
    with pytest.raises(cj.ConjuraError, match="Did you mean 'age'"):
        read("age,x\n1,2\n", na={"agee": [9]})
