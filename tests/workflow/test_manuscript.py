"""Named numbers, from the config to a compiled page."""

import json
import re
import zipfile

import pandas as pd
import pytest
import typst
from scipy import stats

from conjura.core.errors import SettingsError
from conjura.pipeline.jobs.numbers import numbers
from conjura.pipeline.plan import Plan

NUMBERS = """
numbers:
  length: {study: fish, row: mean, unit: '#"cm\\'}
  heads_up: {study: coin, times: 100, unit: "%"}
"""
MANUSCRIPT = """#import "results/numbers.typ": result
Fish are #result("length") long, and at least #result("NAME", part: "lower")% are heads.
#metadata((result("length"), result("NAME", part: "interval"))) <quoted>
"""


def compiled(folder, name="heads_up"):
    folder.write("paper.typ", MANUSCRIPT.replace("NAME", name))
    path = str(folder / "paper.typ")
    assert typst.compile(path, ignore_system_fonts=True).startswith(b"%PDF")
    return json.loads(typst.query(path, "<quoted>", field="value", one=True))


def test_a_manuscript_follows_the_data_and_is_traced_and_verified(built):
    config = (built / "config/config.yaml").read_text("utf-8")
    built.write("config/config.yaml", config + NUMBERS)
    assert built.run().studies == set()
    low, high = stats.t.interval(0.95, 4, 33, stats.sem([30, 31, 35, 33, 36]))
    heads = 100 * stats.beta.ppf([0.025, 0.975], 27, 75)
    assert compiled(built) == [
        f'33.0 #"cm\\ (95% interval {low:.1f} to {high:.1f})',
        f"{heads[0]:.1f} to {heads[1]:.1f}",
    ]
    with pytest.raises(typst.TypstError, match="There is no number tails"):
        compiled(built, "tails")
    assert "data/fish.csv" in built.call("trace", "results/numbers.tex").stdout

    built.edit("data/fish.csv", "30,a", "35,a")
    assert "results/numbers.typ" in built.call("verify", status=1).text
    built.run()
    assert compiled(built)[0].startswith("34.0 ")
    built.call("pack", "deposit.zip")
    assert "results/numbers.tex" in zipfile.ZipFile(built / "deposit.zip").namelist()

    built.write("config/config.yaml", config)
    built.run()
    assert list((built / "results").glob("numbers.*")) == []


def plan(**number):
    study = {"kind": "regression", "data": "a.csv", "formula": "y ~ x", "predict": "new.csv"}
    return Plan({"studies": {"fit": study}, "numbers": {number.pop("name", "n"): number}})


@pytest.mark.parametrize(
    ("number", "message"),
    [
        ({"study": "fat"}, "numbers.n.study: there is no study 'fat'. Did you mean 'fit'"),
        ({"study": "fit", "table": "score"}, "no table 'score'. Did you mean 'scores'"),
        ({"study": "fit", "name": "a}b"}, "cannot name a number"),
    ],
)
def test_a_wrong_name_is_refused_before_any_job(number, message):
    with pytest.raises(SettingsError, match=message):
        plan(**number)


def test_a_number_from_a_table_of_rows_stays_out_of_a_deposit():
    steps = {name: plan(study="fit", table=name).steps for name in ("scores", "predictions")}
    assert [one["results/numbers.tex"].holds_rows for one in steps.values()] == [False, True]


@pytest.fixture
def quote(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "results/studies/s").mkdir(parents=True)
    (tmp_path / "results/studies/s/t.csv").write_text(
        "term,step,mean,lower,upper,best\n"
        "I(x ** 2),1,-0.12345,-0.2,-0.05,'=a&b\n"
        "z,1,2.51e-9,2.1e-9,2.9e-9,\n"
        "z,2,15000,,,\n"
    )

    def written(form="csv", **settings):
        content = numbers({"n": {"study": "s", "table": "t", **settings}}, {"s": 0.9}, form)
        (tmp_path / "out").write_bytes(content)
        return pd.read_csv("out", dtype="str")["text"][0] if form == "csv" else content.decode()

    return written


def test_numbers_are_rounded_and_typeset(quote):
    assert quote(row="I(x**2)") == "'-0.123 (90% interval -0.200 to -0.050)"
    assert quote(row="I(x**2)", interval=False, decimals=1) == "-0.1"
    assert quote(row={"step": "2.0"}) == "15,000"
    assert r"{$-$0.123 (90\% interval $-$0.200 to $-$0.050)}" in quote("tex", row="I(x**2)")
    assert r"{=a\&b}" in quote("tex", row="I(x**2)", column="best")
    small = {"term": "z", "step": "1"}
    assert r"{2.51$\times 10^{-9}$}" in quote("tex", row=small)
    assert 'estimate = "2.51 × 10⁻⁹"' in quote("lua", row=small)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"row": "Z"}, "no row has the term 'Z'. Did you mean 'z'?"),
        ({"row": "z"}, "2 are left. Their step is '1' and '2'."),
        ({"row": {"step": "2"}, "column": "men"}, "Did you mean 'mean'?"),
        ({"row": {"step": "2"}, "column": "best"}, "is blank"),
        ({"row": {"step": "2"}, "interval": ["lower", "upper"]}, "not both numbers"),
    ],
)
def test_a_cell_that_is_not_there_is_an_error(quote, settings, message):
    with pytest.raises(SettingsError, match=f"^numbers.n, in .*{re.escape(message)}"):
        quote(**settings)
