import json

import pandas as pd
import pytest

import conjura as cj

FILES = [
    "air_quality_semicolon.csv",
    "gistemp_title_row.csv",
    "melbourne_datamarket.csv",
    "seoul_bike_cp1252.csv",
    "shampoo_year_month.csv",
    "vnindex_bom_newest_first.csv",
]


@pytest.mark.parametrize("name", FILES)
def test_a_messy_file_gives_its_expected_outcome(shared, name):
    path = shared / "cases" / "messy" / name
    case = json.loads(path.with_name("expected.json").read_text("utf-8"))[name]
    numeric, date = case["numeric"], case["date"]
    used = [numeric["column"], date["column"]]
    assert len(cj.read_table(path)) == case["rows"]

    na = None
    if case["outcome"] != "reads":
        with pytest.raises(cj.ConjuraError) as raised:
            cj.read_table(path, columns=used)
        for text in case.get("message_must_name") or [case["option"]["missing_code"]]:
            assert str(text) in str(raised.value)
        na = [-200, "?0.2", "?0.8", "?0.1"]

    values = cj.read_table(path, na=na, columns=used[:1])[used[0]]
    assert (values.count(), values.mean()) == (numeric["count"], pytest.approx(numeric["mean"]))
    times = cj.read_table(path)[used[1]]
    expect = pd.Timestamp if times.dtype.kind == "M" else lambda written: written
    assert (times.min(), times.max()) == (expect(date["first"]), expect(date["last"]))
