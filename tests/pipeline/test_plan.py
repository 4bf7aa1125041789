import re

import grimp
import pytest

from conjura.core.addresses import public_path
from conjura.core.errors import SettingsError
from conjura.pipeline.config.kinds import KINDS
from conjura.pipeline.plan import Plan
from conjura.pipeline.step import JOBS
from conjura.provenance.code import reachable_files
from tests.workflow.folder import CHECKOUT

PACKAGE = CHECKOUT / "workflow/conjura"
WORDING = {"words", "charts", "result", "study", "report"}
FIT_NOTHING = {"gallery", "description"}
LINE = {"kind": "regression", "data": "d.csv", "formula": "y ~ x", "predict": "new.csv"}


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - FIT_NOTHING))
def test_editing_a_caption_refits_nothing(kind):
    """A fit is redone when a file that it reaches changes, so it must reach no wording."""
    settings = KINDS[kind]
    assert settings.fitting_module()
    entries = "conjura.pipeline.jobs.fit", settings.__module__, settings.fitting_module()
    reached = [file.relative_to(PACKAGE).with_suffix("") for file in reachable_files(*entries)]
    # The package conjura.study is what all kinds share, and holds no words.
    assert sorted(str(file) for file in reached if WORDING & set(file.parts[1:])) == []


def test_each_rule_calls_the_module_whose_code_is_hashed_for_it():
    rules = "".join(file.read_text() for file in (CHECKOUT / "workflow/rules").glob("*.smk"))
    called = re.findall(r'project\.job\("conjura\.pipeline\.jobs\.(\w+):(\w+)"', rules)
    assert {rule: module for module, rule in called} == {r: job[0] for r, job in JOBS.items()}


def test_only_the_adapter_imports_snakemake():
    imports = grimp.build_graph("conjura", include_external_packages=True, cache_dir=None)
    outside = (name for name in imports.modules if name.startswith("snakemake"))
    users = {user for name in outside for user in imports.find_modules_that_directly_import(name)}
    assert users == {"conjura.pipeline.running.adapter"}


def test_labels_bear_on_the_wording_alone():
    plain, labelled = (
        Plan({"studies": {"a": LINE | more}}) for more in ({}, {"labels": {"x": "X"}})
    )
    changed = {step.rule for path, step in plain.steps.items() if step != labelled.steps[path]}
    assert changed == {"describe", "table", "figure", "file"}


def test_a_misspelt_table_of_rows_is_refused():
    with pytest.raises(SettingsError, match=r"a\.show_rows: .* Did you mean 'predictions'"):
        Plan({"studies": {"a": LINE | {"show_rows": ["prediction"]}}})


@pytest.mark.parametrize("path", ["../ann/a.csv", "data/../../ann/a.csv", "/home/ann/a.csv"])
def test_a_path_that_leaves_the_project_loses_its_folders(path):
    assert re.fullmatch(r"outside-\w{8}/a\.csv", public_path(path))
    assert public_path(public_path(path)) == public_path(path)
