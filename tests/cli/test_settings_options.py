"""A field of the settings is an option, written as its type says."""

import shlex
from typing import Literal

import pytest
from cyclopts import App

from conjura.cli.main import main
from conjura.cli.settings_options import Given, options_from
from conjura.core.errors import SettingsError
from conjura.core.settings import StrictModel
from conjura.regression.priors import Prior


class Toy(StrictModel):
    errors: Literal["auto", "iid"] = "auto"
    """How the `errors` are found."""
    cluster: list[str] = []
    time: str | None = None
    df: float | None = None
    is_on: bool = True
    levels: bool | list[str] = False
    lags: int | list[int] = 0
    quantiles: list[float] = []
    bounds: tuple[float | None, float | None] = (None, None)
    where: dict[str, str] = {}
    shift: dict[str, tuple[float, float | None]] = {}
    method: Literal["pmm"] | dict[str, str] | None = None
    na: list[str] | dict[str, list[str]] = []
    prior: Prior | None = None
    hidden: int = 0


@options_from(Toy, "given", omit={"hidden"}, spellings={"quantiles": ["--quantile"]})
def toy(*, given: Given):
    return given


def run(line):
    app = App(default_command=toy, result_action="return_value", help_format="plaintext")
    return app(shlex.split(line))


@pytest.mark.parametrize(
    ("line", "given"),
    [
        ("", {}),
        ("--errors iid --df -1e1", {"errors": "iid", "df": -10.0}),
        ("--time 010 --no-is-on", {"time": "010", "is_on": False}),
        ("--time null", {"time": "null"}),
        ("--cluster a,b --cluster '[no]'", {"cluster": ["a,b", "[no]"]}),
        ("--levels yes", {"levels": True}),
        ("--levels a", {"levels": ["a"]}),
        ("--lags 012", {"lags": 12}),
        ("--lags 12,", {"lags": [12]}),
        ("--lags '[1, 2]'", {"lags": [1, 2]}),
        ("--quantile 0.1", {"quantiles": [0.1]}),
        ("--quantiles 0.1,0.5 --quantile 0.9", {"quantiles": [0.1, 0.5, 0.9]}),
        ("--bounds -5,", {"bounds": [-5, None]}),
        ("--where 'a=b == 1' --where 07=no", {"where": {"a": "b == 1", "07": "no"}}),
        ("--shift a=-1,", {"shift": {"a": [-1, None]}}),
        ("--method pmm", {"method": "pmm"}),
        ("--method a=pmm", {"method": {"a": "pmm"}}),
        ("--na -200 --na a=b --na ''", {"na": ["-200", "a=b", ""]}),
        ("--na '{age: [099]}'", {"na": {"age": ["099"]}}),
        ("--prior ridge", {"prior": "ridge"}),
        (
            "--prior 'coefficients: {no: {sd: 010}}'",
            {"prior": {"coefficients": {"no": {"sd": 10}}}},
        ),
    ],
)
def test_words_become_what_a_config_would_hold(line, given):
    assert repr(run(line)) == repr(given)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--lags x", "--lags takes a number, or a list like 1,12, not 'x'"),
        ("--where a", "--where takes COLUMN=VALUE"),
        ("--where a=1 --where a=2", "--where names 'a' twice"),
        ("--prior '{a: &a [1], b: &b [*a], c: *b}'", "--prior, line 1: the alias"),
    ],
)
def test_a_mistake_names_the_option(line, message):
    with pytest.raises(SettingsError, match=message):
        run(line)


def test_the_docstring_is_the_help(capsys):
    run("--help")
    shown = capsys.readouterr().out
    assert "How the errors are found." in shown
    assert "--hidden" not in shown


FIRST_RELEASE = {
    "regress": "predict prior weights missing level hdi original-scale contrast compare show save",
    "forecast": "value horizon time by period gaps bounds regressor future level quantile total "
    "window above below paths backtest origins stride show lags difference trend seasonal "
    "fourier prior",
    "impute": "formula m out show iterations donors level prior weights test predict save imputer "
    "method predictors bounds derived order ignore",
}
EVERYWHERE = "seed format na keep text decimal date-format sheet header separator pad encoding"


@pytest.mark.parametrize("command", FIRST_RELEASE)
def test_each_option_of_the_first_release_is_still_there(command, capsys):
    assert main([command, "--help"]) == 0
    shown = set(capsys.readouterr().out.split())
    assert {f"--{name}" for name in f"{FIRST_RELEASE[command]} {EVERYWHERE}".split()} <= shown
