import numpy as np
import pandas as pd
import pytest

import conjura as cj

pytestmark = pytest.mark.filterwarnings("ignore::conjura.ConjuraWarning")

HEAD, ROWS = "site,a,b|", "A,1.5,10|B,2.25,20|C,3,35|D,4.5,40"


@pytest.fixture
def lines(read):
    return lambda text, **options: read(text.replace("|", "\n") + "\n", **options)


@pytest.mark.parametrize(
    "body",
    [
        f"{ROWS}|Total,11.25,105",
        f"{ROWS}|Total 2024,,105",
        f"{ROWS}|All,11.25,105",
        f"{ROWS}|All sites,11.25,105",
        f"{ROWS}|Mean,2.81,26",
        f"{ROWS}||TOTAL:,11.25,105|Average,2.8,26.25||Source: a survey",
        f"{ROWS}|Tổng cộng,11.25,105",
        f"Total,11.25,105|{ROWS}",
        "A,1.5,10|B,2.25,20|Total,11.25,105|C,3,35|D,4.5,40",
        "A,1.5,10|B,2.25,20|Subtotal,3.75,30|C,3,35|D,4.5,40|Subtotal,7.5,75|Total,11.25,105",
        "North total,3.75,30|A,1.5,10|B,2.25,20|South total,7.5,75|C,3,35|D,4.5,40",
        "A,1.5,10|A Total,1.5,10|B,2.25,20|C,3,35|D,4.5,40|B Total,9.75,95|Grand Total,11.25,105",
    ],
)
def test_summaries_go_aloud_wherever_they_stand(lines, body):
    with pytest.warns(cj.ConjuraWarning, match="left out the totals or means on line"):
        table = lines(HEAD + body)
    pd.testing.assert_frame_equal(table, lines(HEAD + ROWS))


def test_a_total_below_years_leaves_them_numbers(lines):
    assert lines("year,n|2020,1|2021,2|2022,4|Total,7")["year"].tolist() == [2020, 2021, 2022]


def test_a_total_is_found_beside_a_stray_and_in_a_late_column(lines):
    assert len(lines("k,n|a,1|b,2|c,?|d,S|e,4|Total,7")) == 5
    assert len(lines("a,b,c,d,n|x,y,z,p,1|x,y,z,q,2|x,y,z,r,4|,,,Total,7")) == 3


def test_a_short_row_of_numbers_is_no_footnote(lines):
    with pytest.raises(cj.ConjuraError, match="line 7 has 2 cell"):
        lines(f"{HEAD}{ROWS}||East,4")


def test_subtotals_in_a_second_column(lines):
    text = "year,sex,n|2020,f,1|2020,m,2|2020,Total,3|2021,f,4|2021,m,6|2021,Total,10"
    assert lines(text)["n"].tolist() == [1, 2, 4, 6]
    assert len(lines(text, keep=["Total"])) == 6


@pytest.mark.parametrize(
    "text",
    [
        "firm,sales,staff|Shell,386,90|BP,241,67|Eni,132,32|Exxon,413,62|Total,263,101",
        "firm,sales,staff|Total,263,101|Shell,386,90|BP,241,67|Eni,132,32",
        "item,g|Protein,3|Total fat,12|Fibre,2|Total sugars,9",
        "name,age|Ann,31|Bo,45|Cy,9|Max,45",
        "county,jobs,wage|Adams,S,S|Boone,3,5|Clay,5,8|Dade,7,1",
        "county,jobs,wage|Adams,(D),(D)|Boone,3,5|Clay,5,8|Dade,7,1",
        "year,jobs,wage|2020,(D),(D)|2021,3,5|2022,5,8|2023,7,1",
        "week,sales|W1,10|W2,12|W3,13||W4,|W5,",
        "town,sales|Oslo,10|Lima,12|Bern,13||Rome,|New York,",
    ],
)
def test_rows_that_could_be_data_are_kept(lines, text):
    assert len(lines(text)) == text.replace("||", "|").count("|")


def test_a_category_that_is_named_like_a_statistic(read):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"rating": rng.choice(["Poor", "Average", "All"], 300), "answer": "n"})
    table["score"] = rng.integers(1, 4, 300)
    assert len(read(table.to_csv(index=False))) == 300


@pytest.mark.parametrize(
    ("last", "as_data"),
    [
        ("Total,12.5,120", {"keep": ["Total"]}),  # it counts a row that is not shown
        ("Total,2.1,105", {"keep": ["Total"]}),
        ("Median,2.6,27", {"keep": ["Median"]}),
        (",11.25,105", {"all_rows": True}),
    ],
)
def test_a_row_that_may_be_a_summary_is_asked_about(lines, last, as_data):
    text = f"{HEAD}{ROWS}|{last}"
    with pytest.raises(cj.ConjuraError, match=f"line 6 .*--skip 6.*{next(iter(as_data))}"):
        lines(text)
    assert (len(lines(text, skip=[6])), len(lines(text, **as_data))) == (4, 5)


def test_a_spread_below_a_mean_is_asked_about(lines):
    text = f"{HEAD}{ROWS}|Mean,2.81,26.25|SD,1.28,13.8"
    with pytest.raises(cj.ConjuraError, match=r"line 7 \('SD'\)"):
        lines(text)
    assert len(lines(text, skip=7)) == 4


@pytest.mark.parametrize("first", ["rat,10,20,50", "rat,50,20,10", "Ann,7,22,3"])
def test_a_first_line_that_may_be_names_or_data(lines, first):
    text = f"{first}|A,11,22,31|B,13,25,41|C,15,28,52"
    with pytest.raises(cj.ConjuraError, match=r"line 1 may hold.*--header 1"):
        lines(text)
    assert (len(lines(text, header=1)), len(lines(text, header=0))) == (3, 4)


def test_one_setting_keeps_every_row(lines):
    text = f"{HEAD},(kg),(m)|{ROWS}|,,|Total,11.25,105|Source: a survey,,"
    assert (len(lines(text)), len(lines(text, all_rows=True))) == (4, 8)


def test_a_line_of_any_width_can_be_skipped(lines):
    assert len(lines(f"{HEAD}A,1,2|checked by Ann|{ROWS}", skip=3)) == 5


def test_a_mean_that_happens_to_be_a_sum_is_asked_about(read):
    with pytest.raises(cj.ConjuraError, match="may be data"):
        read("name,a\nAl,3\nAnn,5\nMean,9\nBo,1\n")
