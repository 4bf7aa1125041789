import gzip

import pandas as pd
import pytest
import yaml

from conjura.core.errors import SettingsError
from conjura.data import header
from conjura.data.settings import Source
from conjura.pipeline import layout
from conjura.pipeline.plan import Plan
from conjura.pipeline.running.preflight import Preflight
from conjura.pipeline.running.workers import attempt

DATASETS = """
people: {path: people.csv, steps: [{rename: {age: years}}]}
faulty: {path: people.csv, steps: [{first: 2}, {select: [id, agee]}]}
remote: {url: "https://example.org/far.csv", sha256: "%s"}
""" % ("0" * 64)


class InThisProcess:
    def call(self, function, **arguments):
        return attempt(function, arguments)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CONJURA_MIRROR", raising=False)
    (tmp_path / "people.csv").write_text("id,age,size,w (kg)\n1,30,S,1\n2,40,L,2\n3,50,M,3\n")
    (tmp_path / "pay.csv").write_text("id,pay,note,note\n1,100,a,b\n2,200,c,d\n")
    (tmp_path / "page.csv").write_text("<html>Sign in</html>")
    (tmp_path / "doses.csv").write_text("1.5,2.5\n3.1,4.2\n5.3,6.4\n")


def faults(*studies):
    named = {f"s{place}": yaml.safe_load(f"{{{study}}}") for place, study in enumerate(studies)}
    plan = Plan({"datasets": yaml.safe_load(DATASETS), "studies": named})
    try:
        Preflight(plan, InThisProcess()).check({layout.CLEAN.format(study=name) for name in named})
    except SettingsError as error:
        return [line.split(": ")[0].removeprefix("studies.") for line in str(error).splitlines()]
    return []


def mean_of(value, source):
    return f"kind: mean, value: {value}, data: {source}"


@pytest.mark.parametrize(
    ("study", "keys"),
    [
        ("regression, formula: years ~ log(age), weights: 1 / x", "formula weights"),
        ("regression, formula: years ~ . - idd", "formula"),
        (
            "regression, formula: id ~ 1, compare: {b: {formula: id ~ x}}",
            "compare.b.formula",
        ),
        ("forecast, value: a, time: b, by: c, horizon: 1", "value time by"),
        ("imputation, formula: a ~ id, ignore: [b], weights: c", "formula weights ignore"),
        ("joint, equations: [years ~ id, id ~ a]", "equations.1"),
        ("classification, value: a, poisson: [b]", "value poisson"),
        ("proportion, successes: a, trials: id", "successes"),
        ("rate, counts: id, exposure: a", "exposure"),
    ],
)
def test_each_kind_names_its_wrong_keys(study, keys):
    assert faults(f"data: people, kind: {study}") == [f"s0.{key}" for key in keys.split()]


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ("text: [sise]", "text"),
        ("na: {years: 99}", "na"),
        ("steps: [{filter: age > 1}]", "steps.0.filter"),
        ("steps: [{derive: {a: id, b: a + c}}]", "steps.0.derive.b"),
        ("steps: [{select: id}, {drop_blanks: size}]", "steps.1.drop_blanks"),
        ("steps: [{order: {sise: [S, M, L]}}]", "steps.0.order"),
        ("steps: [{join: {data: pay.csv, on: size}}]", "steps.0.join.on"),
        ("steps: [{join: {data: {path: pay.csv, text: x}, on: id}}]", "steps.0.join.data.text"),
    ],
)
def test_a_wrong_name_in_reading_or_cleaning(settings, key):
    assert faults(mean_of("id", f"{{dataset: people, {settings}}}")) == [f"s0.data.{key}"]


def test_a_data_sets_fault_is_told_once_under_its_own_key():
    assert faults(mean_of("age", "faulty"), mean_of("id", "faulty")) == [
        "datasets.faulty.steps.1.select"
    ]


@pytest.mark.parametrize(
    "study",
    [
        mean_of("pay", "{dataset: people, steps: [{na: [9]}, {join: {data: pay.csv, on: id}}]}"),
        mean_of("pay", "{path: pay.csv, text: note, steps: [{drop_blanks: true}]}"),
        mean_of("column2", "{path: pay.csv, header: 0}"),
        mean_of("pay", "{path: pay.csv, suffixes: {M: 1000000}}"),
        mean_of("'1.5'", "{path: doses.csv, all_rows: true}"),
        mean_of("income", "{example: engel}"),
        "kind: imputation, data: people, formula: years ~ id, weights: w (kg)",
        mean_of("any", "remote"),
        mean_of("any", "{dataset: people, steps: [{join: {data: remote, on: id}}]}"),
        mean_of("any", "absent.csv"),
        mean_of("any", "page.csv"),
    ],
)
def test_what_is_right_or_cannot_be_known_yet_passes(study):
    assert faults(study) == []


@pytest.mark.parametrize("name", ["large.csv", "large.csv.gz", "large.parquet", "large.dta"])
def test_a_large_file_is_read_whole_only_to_confirm_a_fault(tmp_path, monkeypatch, name):
    table = pd.DataFrame({"x": range(500), "y": range(500)})
    (tmp_path / "large.csv").write_text(table.to_csv(index=False))
    (tmp_path / "large.csv.gz").write_bytes(gzip.compress(table.to_csv(index=False).encode()))
    table.to_parquet("large.parquet")
    table.to_stata("large.dta", write_index=False)
    monkeypatch.setattr(header, "_START", 200)
    assert faults(mean_of("z", name)) == ["s0.value"]
    monkeypatch.delattr(header, "read_source")
    assert header.column_names(Source(path=name), exact=False) == ["x", "y"]


def test_a_glance_that_is_wrong_refuses_nothing(monkeypatch):
    monkeypatch.setattr(header, "_START", 1)
    monkeypatch.setattr(header, "_at_a_glance", lambda *_: ["other"])
    assert faults(mean_of("age", "people.csv")) == []
