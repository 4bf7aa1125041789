import pandas as pd
import pytest

import conjura as cj
from conjura.core.settings import parse
from conjura.data.cells.dates import parse_dates
from conjura.data.load import load_with_cells
from conjura.data.settings import Source, resolve
from conjura.display.tables import csv_text

PEOPLE = "id,phone,code,x\n01,+14155550100,250.10,1.50\n02,NA,1E1,2.50\n03,,4.0,-9\n04,+1,5,7\n"


def test_columns_come_back_as_they_were_typed(read):
    table = read(PEOPLE, verbatim=["phone", "code"]).fillna("")
    assert table["phone"].tolist() == ["+14155550100", "NA", "", "+1"]
    assert table["code"].tolist() == ["250.10", "1E1", "4.0", "5"]
    assert table["x"].tolist() == [1.5, 2.5, -9, 7]


@pytest.mark.parametrize(("how", "rows"), [("left", 3), ("inner", 2)])
def test_typed_cells_follow_the_cleaning_steps(tmp_path, monkeypatch, how, rows):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "people.csv").write_text(PEOPLE)
    (tmp_path / "rooms.csv").write_text("id,room\n3,1.10\n2,1.20\n1,1.30\n")
    steps = [
        {"filter": "id > 1"},
        {"join": {"data": "rooms.csv", "on": "id", "how": how}},
        {"na": {"x": [-9]}},
        {"rename": {"code": "icd"}},
        {"derive": {"phone": "id * 2"}},
    ]
    table, _, cells = load_with_cells(
        resolve(parse(Source, {"path": "people.csv", "steps": steps}), {})
    )
    assert list(cells) == list(table)
    expected = [
        ["02", 4, "1E1", "2.50", "1.20"],
        ["03", 6, "4.0", "", "1.10"],
        ["04", 8, "5", "7", ""],
    ]
    assert cells.fillna("").to_numpy().tolist() == expected[:rows]


def test_our_own_spreadsheet_guard_is_undone(read):
    table = pd.DataFrame({"=sign": ["+", "-", "-5 to 0", "@x", "'tis", "=1+1"], "n": range(6)})
    assert "'=1+1" in csv_text(table)
    pd.testing.assert_frame_equal(read(csv_text(table)), table)


def test_dates_in_a_frame_are_parsed_as_in_a_file():
    dates = parse_dates(pd.Series(["13/02/2024", None, "01/02/2024"]))
    assert dates.tolist() == [pd.Timestamp("2024-02-13"), pd.NaT, pd.Timestamp("2024-02-01")]
    assert parse_dates(pd.Series([202401]), "%Y%m")[0] == pd.Timestamp("2024-01-01")
    assert parse_dates(pd.Series(["18h30", "6:00"]))[0] == pd.Timedelta(minutes=1110)
    offsets = pd.Series(["2024-03-31 01:00+01:00", "2024-03-31 03:00+02:00"])
    assert str(parse_dates(offsets, latest_offset=True)[0]) == "2024-03-31 02:00:00+02:00"
    for cells in (["03/04/2020"], ["soon"]):
        with pytest.raises(cj.ConjuraError, match=f"'day' has '{cells[0]}' in row 1.*date_format"):
            parse_dates(pd.Series(cells, name="day"))
