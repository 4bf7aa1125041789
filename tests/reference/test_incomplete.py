"""Imputation against published numbers, independent calculations and R's mice."""

import io
import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import conjura as cj
from conjura.core.settings import parse
from conjura.display.tables import csv_text
from conjura.imputation.joint.settings import JointStudy
from conjura.pipeline.in_process import run_study

ATTRIBUTES = {
    **{"qbar": "estimate", "ubar": "within", "b": "between", "t": "variance"},
    **{"lambda": "missing_share", "std_error": "sd"},
}


def test_published_pooling(shared):
    cases = json.loads((shared / "cases/incomplete/published.json").read_text())
    assert len(cases) == 14
    for case in cases:
        given, m = case["inputs"], case["inputs"]["m"]
        if "estimates" in given:
            estimates, variances = given["estimates"], given["variances"]
        else:
            spread = np.arange(m) - (m - 1) / 2
            estimates = given["qbar"] + spread * np.sqrt(given["b"] / spread.var(ddof=1))
            variances = [given["ubar"]] * m
        pooled = cj.pool(estimates, variances, given["dfcom"])
        limits = dict(zip(["conf_low", "conf_high"], pooled.interval(), strict=True))
        for key, value in case["outputs"].items():
            ours = limits[key] if key in limits else getattr(pooled, ATTRIBUTES.get(key, key))
            assert ours == pytest.approx(value, rel=1e-5), (case["name"], key)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["airquality", "nhanes2", "nhanes_2011_12_adults"])
def test_real_data_need_no_settings(shared, name):
    table = cj.read_table(shared / f"cases/incomplete/{name}.csv")
    for completed in cj.impute(table, m=5).completed:
        assert all(completed[column].isin(table[column].dropna()).all() for column in table)


def test_nhanes_joint_model(shared):
    def equation(formula, centre, scale):
        sigma = {"family": "half_t", "df": 3, "scale": scale}
        return {"formula": formula, "intercept": {"mean": centre, "scale": scale}, "sigma": sigma}

    equations = [equation("bmi ~ age * chl", 26.8, 4.6), equation("chl ~ age", 187, 28.2)]
    settings = parse(JointStudy, {"data": "nhanes", "equations": equations, "em": True})
    found = run_study(settings, {"data": pd.read_csv(shared / "data/nhanes.csv")})
    assert (list(found.tables), set(found.charts)) == (
        settings.names("table"),
        set(settings.names("figure")),
    )
    computed = json.loads((shared / "thesis/computed.json").read_text())["nhanes"]
    posterior = found.tables["posterior"].frame.set_index("term")
    for name, expected in computed["joint_model"]["values"].items():
        response, term = sorted(name.split("_"), key=lambda part: part not in ("bmi", "chl"))
        ours = posterior.loc[
            f"{response} ~ {term.replace('michl:age', 'age:chl').replace('mi', '')}"
        ]
        sd = expected["sd"]
        assert ours[["mean", "sd"]].tolist() == pytest.approx([expected["mean"], sd], abs=0.04 * sd)
        assert ours[["lower", "upper"]].tolist() == pytest.approx(
            expected["interval95"], abs=0.15 * sd
        )
    assert posterior["rhat"].max() < 1.01
    assert found.tables["em"].frame["mean"].tolist() == pytest.approx(
        computed["em"]["values"]["mean"]
    )
    assert found.tables["totals"].frame["value"].tolist() == [25, 13, 27]


READ_BACK = """
suppressMessages(library(mice))
imputed <- as.mids(read.csv(commandArgs(TRUE)[1], na.strings = "", stringsAsFactors = TRUE))
full <- with(imputed, lm(chl ~ age + bmi + hyp))
test <- D1(full, with(imputed, lm(chl ~ bmi + hyp)), dfcom = 1e9)$result
write.csv(cbind(pool(full)$pooled, statistic = test[1], test_df = test[3]))
"""


def test_mice_reads_the_long_table_and_pools_it_alike(shared, tmp_path):
    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", "library(mice); library(mitml)"]).returncode
    ):
        pytest.skip("needs R's mice and mitml")
    imputation = cj.impute(cj.read_table(shared / "cases/incomplete/nhanes2.csv"), m=6)
    (tmp_path / "long.csv").write_text(csv_text(imputation.long()))
    (tmp_path / "read.R").write_text(READ_BACK)
    run = subprocess.run(["Rscript", "read.R", "long.csv"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stderr
    theirs, ours = (
        pd.read_csv(io.BytesIO(run.stdout)),
        imputation.regress("chl ~ age + bmi + hyp", errors="iid"),
    )
    for key, attribute in {
        "estimate": "estimate",
        "t": "variance",
        "df": "df",
        "fmi": "fmi",
    }.items():
        assert getattr(ours.pooled, attribute) == pytest.approx(theirs[key].to_numpy())
    assert ours.test("age").statistic == pytest.approx(theirs["statistic"][0])
    # mice's degrees of freedom are here the large-sample ones, which ours combine with 20.
    observed = 20 * 21 / 23 / (1 + ours.test("age").riv)
    assert 1 / ours.test("age").df == pytest.approx(1 / theirs["test_df"][0] + 1 / observed, 1e-4)
