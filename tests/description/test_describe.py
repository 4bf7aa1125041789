import io
import pickle

import numpy as np
import pandas as pd
import pytest

import conjura as cj
from conjura.cli.main import main
from conjura.core.errors import DataError, LimitError
from conjura.description.settings import DescriptionStudy
from conjura.pipeline.in_process import run_study


@pytest.fixture
def trial():
    return pd.DataFrame(
        {
            "patient_id": [901, 902, 903, 904, 905, 906, 907, 908],
            "email": [f"secret{n}@example.org" for n in range(8)],
            "arm": ["drug"] * 4 + ["placebo"] * 3 + [None],
            "age": [30, 40, 50, np.nan, 20, 22, 30, 61],
            "sex": ["F", "F", "F", "M", "M", None, "M", "F"],
            "smokes": [0, 1, 1, 1, 0, 0, 0, 0],
            "remark": [None] * 7 + ["secret remark"],
        }
    )


def test_each_cell_is_what_arithmetic_gives(trial):
    table = cj.describe(trial, by="arm")
    assert list(table.columns) == ["drug", "placebo", "(blank)", "Overall"]
    assert table["drug"].to_dict() == {
        ("Rows", ""): "4",
        ("age", "mean (SD)"): "40.0 (10.0)",
        ("age", "median (quartiles)"): "40.0 (35.0 to 45.0)",
        ("age", "blank"): "1",
        ("sex", "F"): "3 (75.0%)",
        ("sex", "M"): "1 (25.0%)",
        ("sex", "blank"): "0",
        ("smokes", "0"): "1 (25.0%)",
        ("smokes", "1"): "3 (75.0%)",
    }
    assert table.loc["sex", "placebo"].tolist() == ["0 (0.0%)", "2 (100.0%)", "1"]
    assert table.loc[("age", "mean (SD)"), "(blank)"] == "61.0"
    overall = table.numbers.query("variable == 'age' and group == 'Overall'").iloc[0]
    assert (overall["mean"], overall["count"], overall["blank"]) == (253 / 7, 7, 1)


def test_a_study_names_no_one_and_no_unused_column(trial):
    findings = run_study(DescriptionStudy(data="trial.csv", by="arm"), {"data": trial})
    text = repr(findings) + "".join(one.frame.to_csv() for one in findings.tables.values())
    assert [word for word in ("secret", "email", "patient", "remark", "904") if word in text] == []
    assert findings.used == ["age", "sex", "smokes"]
    assert "8 rows, in 3 groups by arm (drug: 4; placebo: 3; (blank): 1)" in findings.answer


def test_an_identifier_that_is_asked_for_is_counted_and_not_listed(trial):
    table = cj.describe(trial, variables=["patient_id", "email"])
    assert table["Overall"].tolist() == ["8", "8", "8"]


def test_options_choose_count_and_label(trial):
    trial["visits"] = [1, 2, 2, 3, 1, 1, 1, 3]
    table = cj.describe(trial, variables=["visits"], categorical=["visits"], labels={"visits": "V"})
    assert table.loc["V", "Overall"].tolist() == ["4 (50.0%)", "2 (25.0%)", "2 (25.0%)"]


def test_groups_keep_their_values_and_their_order():
    rows = pd.DataFrame({"x": [1.0, 2, 4, 8], "dose": [10, 5, 5, np.nan]})
    assert list(cj.describe(rows, by="dose").columns) == [5, 10, "(blank)", "Overall"]
    rows["dose"] = pd.Categorical(["low", "Overall", "low", "low"], ["low", "none", "Overall"])
    assert list(cj.describe(rows, by="dose").columns) == ["low", "Overall", "Overall*"]


def test_what_cannot_be_described_is_refused(trial, tmp_path):
    with pytest.raises(DataError, match="Did you mean 'arm'"):
        cj.describe(trial, by="Arm")
    with pytest.raises(DataError, match="no rows"):
        cj.describe(trial.head(0))
    with pytest.raises(LimitError, match="60 values"):
        cj.describe(pd.DataFrame({"g": range(60), "x": 1.5}), by="g")
    pd.DataFrame({"x": [*np.arange(1, 30) / 4, -999, -999]}).to_csv(tmp_path / "x.csv", index=False)
    with pytest.raises(DataError, match="-999"):
        cj.describe(cj.read_table(tmp_path / "x.csv"))


def test_text_stays_text_in_every_format(tmp_path):
    rows = pd.DataFrame({"<b>_x&": [-1.0, -2, -3, -4], "g": ["=1+1", "=1+1", "é|", "é|"]})
    table = pickle.loads(pickle.dumps(cj.describe(rows, by="g")))
    for form in ("csv", "md", "tex", "html"):
        table.save(tmp_path / f"t.{form}")
    text = {path.suffix: path.read_text("utf-8") for path in tmp_path.iterdir()}
    assert text[".csv"].startswith("variable,statistic,'=1+1,é|,Overall\n")
    assert r"| \<b\>\_x\& | mean (SD) | -1.5 (0.7) |" in text[".md"]
    assert r"\textless{}b\textgreater{}\_x\& & mean (SD) & $-$1.5 (0.7)" in text[".tex"]
    assert ">&lt;b&gt;_x&amp;</td>" in text[".html"]
    assert ">&#233;|</th>" in text[".html"]
    assert (table.to_csv(), table._repr_html_()) == (text[".csv"], text[".html"])
    assert len(table.numbers) == 6
    with pytest.raises(cj.ConjuraError, match="endings"):
        table.save(tmp_path / "t.docx")


def test_it_stays_a_paper_table_when_cut(trial):
    table = cj.describe(trial, by="arm")[["drug"]].rename(columns={"drug": "Drug"}).loc["sex"]
    assert str(table).splitlines()[:2] == ["statistic       Drug", "F          3 (75.0%)"]


def test_the_command_prints_it(trial, tmp_path, capsys):
    trial.to_csv(file := tmp_path / "trial.csv", index=False)
    assert main(["describe", str(file), "--by", "arm", "--variables", "age"]) == 0
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert printed["placebo"].tolist() == ["3", "24.0 (5.3)", "22.0 (21.0 to 26.0)", "0"]
