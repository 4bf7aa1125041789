"""The public functions take their settings by name, and say so in `help()`."""

import doctest
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import docstring_parser
import numpy as np
import pandas as pd
import pytest

import conjura as cj
from conjura.data.settings import Reading
from conjura.pipeline.config.kinds import KINDS
from conjura.study.settings import Study

ROOT = Path(__file__).parents[1]
MANUAL = "".join(page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
FUNCTIONS = {
    name: one
    for module in (cj, cj.probability)
    for name in module.__all__
    if inspect.isfunction(one := getattr(module, name))
}

OF_A_REPORT = {*Study.model_fields, "drawn", "baseline", "shards", "write"}
OF_AN_OUTLOOK = "quantiles total above below paths backtest autocorrelation"
OF_A_HOLDOUT = "holdout baseline_lags skip"
OF_A_POOLED_FIT = """prior weights df spread missing errors time sampling_weights
    tests contrasts effects means shift shift_where predict apply"""
# Function: its settings, those of them that it leaves to its result, and its own arguments.
SETTINGS = {
    "regress": (
        KINDS["regression"],
        "predict original_scale contrasts compare effects means tests model_table",
        "table",
    ),
    "forecast": (KINDS["forecast"], f"{OF_AN_OUTLOOK} {OF_A_HOLDOUT}", "table progress"),
    "outlook": (KINDS["forecast"], f"{OF_AN_OUTLOOK} {OF_A_HOLDOUT}", "table progress"),
    "backtest": (
        KINDS["forecast"],
        f"{OF_AN_OUTLOOK} {OF_A_HOLDOUT} future",
        "table progress origins stride",
    ),
    "autoregress": (
        KINDS["forecast"],
        f"{OF_AN_OUTLOOK} {OF_A_HOLDOUT} future horizon by hierarchy holidays",
        "series",
    ),
    "impute": (KINDS["imputation"], OF_A_POOLED_FIT, "table"),
    "regress_jointly": (KINDS["joint"], "em", "table"),
    "classify": (KINDS["classification"], "loss by boundary predict", "table"),
    "read_table": (Reading, "", "path columns verbatim"),
}


def result_methods():
    """The methods that the manual shows, of whatever a public function leads to."""
    names = [one.name for one in pkgutil.walk_packages(cj.__path__, "conjura.")]
    modules = [importlib.import_module(name) for name in names if ".result" in name]
    classes = {
        name: one
        for module in modules
        for name, one in inspect.getmembers(module, inspect.isclass)
        if one.__module__.startswith("conjura.")
    }
    waiting, found = [getattr(cj, name) for name in FUNCTIONS if name in cj.__all__], {}
    while waiting:
        returned = str(waiting.pop().__annotations__.get("return"))
        for result in filter(None, map(classes.get, re.findall(r"\w+", returned))):
            for name, method in inspect.getmembers(result, inspect.isfunction):
                is_shown = method.__module__.startswith("conjura.") and re.search(
                    rf"[.`]{name}\(", MANUAL
                )
                if is_shown and method.__qualname__ not in found:
                    found[method.__qualname__] = method
                    waiting.append(method)
    return found


METHODS = result_methods()


def test_the_search_finds_the_results():
    assert {name.rpartition(".")[2] for name in METHODS} >= {"summary", "total", "regress", "save"}


@pytest.mark.parametrize("name", SETTINGS)
def test_a_signature_holds_its_settings_with_their_defaults(name):
    settings, left, own = SETTINGS[name]
    fields, arguments = settings.model_fields, inspect.signature(FUNCTIONS[name]).parameters
    assert arguments.keys() - fields.keys() == set(own.split())
    assert fields.keys() - arguments.keys() - OF_A_REPORT - set(left.split()) == set()
    for key in fields.keys() & arguments.keys():
        default = fields[key].default
        if isinstance(default, str | int | float) and arguments[key].default is not None:
            assert (key, arguments[key].default) == (key, default)


@pytest.mark.parametrize("name", sorted(FUNCTIONS | METHODS))
def test_each_argument_and_the_result_are_described(name):
    function = (FUNCTIONS | METHODS)[name]
    signature = inspect.signature(function)
    arguments = [one for one in signature.parameters.values() if one.name not in ("self", "cls")]
    assert [one.name for one in arguments if one.kind is one.VAR_KEYWORD] == []
    text = docstring_parser.parse(inspect.getdoc(function) or "", docstring_parser.Style.NUMPYDOC)
    described = {word for one in text.params for word in re.findall(r"\w+", one.arg_name)}
    assert described == {one.name for one in arguments}
    assert text.returns or signature.return_annotation in (None, "None")


@pytest.mark.filterwarnings("ignore::conjura.ConjuraWarning")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _, _, section = inspect.getdoc(FUNCTIONS[name]).partition("\nExamples\n--------\n")
    names = {"cj": cj, "np": np, "pd": pd, name: FUNCTIONS[name]}
    test = doctest.DocTestParser().get_doctest(section, names, name, None, None)
    for example in test.examples:
        example.want = example.want or "..."  # output is checked only where it is shown
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.DocTestRunner(optionflags=flags, verbose=False).run(test)
    assert (failed, attempted > 0) == (0, True)
