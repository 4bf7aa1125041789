import numpy as np
import pandas as pd
import pytest

import conjura as cj
from conjura.core.columns import refuse_numbers_as_text

NAN = np.nan


def days(*written):
    return list(pd.to_datetime(list(written)))


@pytest.mark.parametrize(
    ("cells", "option", "setting", "expected"),
    [
        ("12.50-|3.20", "suffixes", {"suffixes": {"-": -1}}, [-12.5, 3.2]),
        ("1935-|1920|1900", "suffixes", {"text": ["x"]}, ["1935-", "1920", "1900"]),
        ("0.1M|0.5M|2M", "suffixes M=1000000", {"suffixes": {"M": 1}}, [0.1, 0.5, 2]),
        ("0.1M|0.5M|2M", "suffixes", {"suffixes": {"M": 1e6}}, [1e5, 5e5, 2e6]),
        ("273K|480.54K|950", "suffixes", {"suffixes": {"K": 1000}}, [273_000, 480_540, 950]),
        ("16B|1K|2M", "suffixes B=", {"suffixes": {"B": 1}}, [16, 1e3, 2e6]),
        ("2 kg|500 g|3 kg", "na", {"suffixes": {"kg": 1, "g": 0.001}}, [2, 0.5, 3]),
        ("None|1|2|None", "na None", {"na": "None"}, [NAN, 1, 2, NAN]),
        ("nil|nil|nil|0.5", "na nil", {"na": "nil"}, [NAN, NAN, NAN, 0.5]),
        ("9999|34|45|50", "na 9999", {"keep": 9999}, [9999, 34, 45, 50]),
        ("1|2|3|5|99", "na 99", {"na": 99}, [1, 2, 3, 5, NAN]),
        ("-99|3|70|150", "na -99", {"na": -99}, [NAN, 3, 70, 150]),
        ("1.200|12.300|950", "decimal", {"decimal": ","}, [1200, 12_300, 950]),
        ("950|1.234", "decimal", {"decimal": "."}, [950, 1.234]),
        ("008.5|250.10", "text", {"text": ["x"]}, ["008.5", "250.10"]),
        ("250.10|008.5", "text", {"decimal": "."}, [250.1, 8.5]),
        ("<0.5|1.2|3.4", "na", {"na": "<0.5"}, [NAN, 1.2, 3.4]),
        ("<5|5|6|7", "na", {"na": "<5"}, [NAN, 5, 6, 7]),
        ("(0.5)|(1.2)", "suffixes", {"suffixes": {")": -1}}, [-0.5, -1.2]),
        ("1|2|3|4|2-3", "na", {"na": "2-3"}, [1, 2, 3, 4, NAN]),
        (
            "24/01/15|24/01/16",
            "date-format",
            {"date_format": "%y/%m/%d"},
            days("2024-01-15", "2024-01-16"),
        ),
        ("03/15/35|04/20/52", "last-year", {"last_year": 1999}, days("1935-03-15", "1952-04-20")),
        ("03/15/21|04/20/52", "last-year", {"last_year": 2060}, days("2021-03-15", "2052-04-20")),
    ],
)
def test_a_cell_with_two_readings_is_asked_about(column, cells, option, setting, expected):
    with pytest.raises(cj.ConjuraError, match=f"Column 'x' has .*--{option}"):
        column(*cells.split("|"))
    np.testing.assert_array_equal(column(*cells.split("|"), **setting).tolist(), expected)


def test_grouped_thousands_far_down_a_column(column):
    with pytest.raises(cj.ConjuraError, match="decimal"):
        column(*range(500, 1000), "1.200")
    with pytest.raises(cj.ConjuraError, match="decimal"):
        column(*(f"{n / 1000:.3f}" for n in range(1500, 999, -1)), "950")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1.2M|3B|12", [1.2e6, 3e9, 12]),
        ("0.1 M|2 M", [0.1, 2]),
        ("1.125|2|3.375", [1.125, 2, 3.375]),
        ("1.200|0.500|950", [1.2, 0.5, 950]),
        ("31/01/24|01/02/24", days("2024-01-31", "2024-02-01")),
        ("98/01/15|99/01/16", days("1998-01-15", "1999-01-16")),
        ("12/31/99|01/15/00", days("1999-12-31", "2000-01-15")),
    ],
)
def test_a_cell_with_one_reading_is_read(column, cells, expected):
    assert column(*cells.split("|")).tolist() == expected


def test_none_among_dates_is_missing(column):
    assert column("13/01/2024", "None", "14/01/2024").isna().tolist() == [False, True, False]


@pytest.mark.parametrize(
    "cells",
    [
        "<25|25-29|30-35|>35",
        "18-49|50+",
        ">= 40|< 40",
        "0-|5-|10-",
        "1900-1919|1920-1934|1935-",
        "0|1|2|3+",
        "0|1-19|20+",
        "4 or less hours|5 hours|6 hours",
        "1. Married|2. Single",
        "(1)|(2)|(3)",
        "+14155550100|+4930123456789",
    ],
)
def test_bands_and_labels_are_categories(column, cells):
    values = column(*cells.split("|"))
    refuse_numbers_as_text(values.to_frame(), ["x"])
    assert values.tolist() == cells.split("|")


@pytest.mark.parametrize(
    ("cells", "form", "last"),
    [
        ("2019.09|2019.10", "%Y.%m", "2019-10-01"),
        ("2019.09|2019.1", "%Y.%m", "2019-10-01"),
        ("09.2019|10.2019", "%m.%Y", "2019-10-01"),
        ("2019-01-02|2019-01-03", "%Y-%d-%m", "2019-03-01"),
        ("2019032|2019033", "%Y%j", "2019-02-02"),
    ],
)
def test_a_given_date_format_is_used(read, cells, form, last):
    table = read("x,y\n" + cells.replace("|", ",1.5\n") + ",2.5\n", date_format=form)
    assert table.iloc[-1].tolist() == [pd.Timestamp(last), 2.5]


def test_a_given_date_format_is_not_swapped_for_one_that_fits(column):
    with pytest.raises(cj.ConjuraError, match="not a date written %d/%m/%Y"):
        column("01/13/2024", "01/14/2024", date_format="%d/%m/%Y")
