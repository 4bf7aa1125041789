from importlib.util import find_spec
from pathlib import Path

import grimp
import pytest

from conjura.pipeline.config.kinds import KINDS
from conjura.pipeline.step import JOBS
from conjura.provenance.code import reachable_files

ENTRIES = sorted(
    {f"conjura.pipeline.jobs.{module}" for module, _ in JOBS.values()}
    | {kind.wording_module() for kind in KINDS.values()}
    | {module for kind in KINDS.values() if (module := kind.fitting_module())}
)


@pytest.fixture(scope="module")
def imports():
    return grimp.build_graph("conjura", cache_dir=None)


@pytest.mark.parametrize("entry", ENTRIES)
def test_the_hash_covers_all_that_a_parser_finds_imported(imports, entry):
    modules = imports.find_upstream_modules(entry) | {entry}
    assert {Path(find_spec(name).origin).resolve() for name in modules} <= reachable_files(entry)


def test_templates_count_for_the_report_and_not_for_a_fit():
    def names(entry):
        return {file.name for file in reachable_files(entry)}

    templates = {"page.html", "page_exhibits.html", "page.css", "page.js"}
    assert templates <= names("conjura.pipeline.jobs.report")
    assert not templates & names("conjura.regression.study")
