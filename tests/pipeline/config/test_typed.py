"""A config means what was typed."""

import pytest
import yaml

from conjura.core.errors import SettingsError
from conjura.pipeline.config.project import parse_project, read_config, read_overrides
from conjura.pipeline.config.thesis import read_thesis
from conjura.pipeline.launch import snakemake_arguments
from tests.workflow.folder import CHECKOUT


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "config.yaml").write_text(text)
        return read_config(tmp_path / "config.yaml")

    return read


@pytest.mark.parametrize(
    "word", ["010", "2021_01", "no", "ON", "1.10", "1e3", "12:30", "2024-01-31", "0x1F", "+1", "="]
)
def test_text_stays_as_typed(read, word):
    source = f"{{path: a.csv, na: [{word}], steps: [{{recode: {{{word}: {{{word}: {word}}}}}}}]}}"
    study = f"{{kind: forecast, data: {source}, value: {word}, horizon: 1, title: {word}}}"
    found = parse_project(read(f"studies:\n  a: {study}")).studies["a"]
    assert (found.value, found.title, found.data.na) == (word, word, [word])
    assert found.data.steps[0].recode == {word: {word: word}}


@pytest.mark.parametrize(
    ("kind", "key", "word", "meant"),
    [
        ("proportion", "successes", "026", 26),
        ("proportion", "successes", "'026'", "026"),
        ("proportion", "trials", "1_000", 1000),
        ("proportion", "trials", "no", "no"),
        ("rate", "exposure", "1e3", 1000.0),
        ("rate", "exposure", "inf", "inf"),
        ("regression", "baseline", "no", False),
        ("regression", "original_scale", "Yes", True),
        ("regression", "compare", "{no: {weights: no}}", {"no": {"weights": False}}),
        ("regression", "prior", "{sigma: 010, scaled: on}", {"sigma": 10, "scaled": True}),
        ("regression", "predict", "[{a: no, b: 010}]", [{"a": "no", "b": "010"}]),
        ("regression", "predict", "[{a: true, b: 9.5}]", [{"a": True, "b": 9.5}]),
        ("forecast", "lags", "012", 12),
        ("forecast", "by", "null", None),
        ("forecast", "by", "[NULL, 07]", ["NULL", "07"]),
        ("forecast", "bounds", "[null, .inf]", [None, float("inf")]),
        ("forecast", "backtest", "5", 5),
        ("mean", "data", "{steps: [{drop_blanks: yes}]}", {"steps": [{"drop_blanks": True}]}),
        ("mean", "data", "{steps: [{drop_blanks: no}]}", {"steps": [{"drop_blanks": "no"}]}),
        ("mean", "data", "{steps: [{join: {on: 01}}]}", {"steps": [{"join": {"on": "01"}}]}),
    ],
)
def test_the_setting_decides_what_a_scalar_is(read, kind, key, word, meant):
    study = read(f"studies:\n  2021_01: {{kind: {kind}, {key}: {word}}}")["studies"]["2021_01"]
    assert repr(study[key]) == repr(meant)


@pytest.mark.parametrize("path", ["config/config.yaml", "workflow/conjura/cli/starter/sample.yaml"])
def test_shipped_configs_mean_what_yaml_would_take_them_for(path):
    guessed = parse_project(yaml.safe_load((CHECKOUT / path).read_bytes()))
    typed = parse_project(read_config(CHECKOUT / path))
    assert typed.datasets == guessed.datasets
    for name, study in guessed.studies.items():
        # The keys of `loss` are classes, and a guess makes the class 1 into true.
        assert dict(typed.studies[name], loss=None) == dict(study, loss=None)


def test_the_thesis_map_keeps_its_text(tmp_path):
    (tmp_path / "none.csv").touch()
    lines = ["about: no", f"published: {tmp_path}/none.csv", "sources: {2022: 1.10}"]
    lines += ["version: 1", "chapters: [{title: 010, sections: []}]"]
    (tmp_path / "map.yaml").write_text("\n".join(lines))
    thesis, _ = read_thesis(str(tmp_path / "map.yaml"), {})
    assert (thesis.about, thesis.sources) == ("no", {"2022": "1.10"})
    assert thesis.chapters[0].title == "010"


def test_overrides_are_typed_as_the_config_is():
    entries = [
        "title=010: a #1",
        "thesis=",
        "studies={07: {successes: 026}}",
        "studies=07: {by: 1}",
    ]
    assert read_overrides(entries) == {
        "title": "010: a #1",
        "thesis": None,
        "studies": {"07": {"successes": 26, "by": "1"}},
    }


def test_a_part_can_be_repeated_and_merged(read):
    text = "studies:\n  a: &a {kind: proportion, trials: 010}\n  b: {<<: *a, trials: 9}\n  c: *a"
    assert [one["trials"] for one in read(text)["studies"].values()] == [10, 9, 10]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("[&a [1], &b [*a, *a], *b]", r"alias \*b repeats a part that holds an alias"),
        ("[&a [1], &b {c: [{<<: *a}]}, *b]", r"alias \*b"),
        ("&a [*a]", r"alias \*a"),
        (f"[&a [{'1,' * 400}], {'*a,' * 400}]", "aliases repeat over 100,000"),
        ("[" * 60 + "]" * 60, "nested over 50 deep"),
        ("[" * 100_000, "nest"),
        ("!!python/name:os.system ''", "Correct the YAML"),
        ("!!bool perhaps", "not YAML"),
    ],
    ids=range(8),
)
def test_what_would_grow_without_bound_or_run_code_is_refused(read, value, message):
    with pytest.raises(SettingsError, match=message):
        read(f"studies: {value}")
    with pytest.raises(SettingsError, match=message):
        read_overrides([f"studies={value}"])


def test_snakemake_is_not_started_on_nested_aliases(tmp_path):
    nested = "[&a [1], &b [*a], *b]"
    (tmp_path / "other.yaml").write_text(f"studies: {nested}")
    for given in (["--configfile", f"{tmp_path}/other.yaml"], ["--config", f"studies={nested}"]):
        with pytest.raises(SettingsError, match="alias"):
            snakemake_arguments(given)
