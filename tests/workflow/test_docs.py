"""Each page's `python` and `sh` examples run, in order, in a new project."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from conjura.cli.main import main
from tests.workflow.folder import BIN, CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
RUNNERS = {"python": [sys.executable, "-c"], "sh": ["bash", "-euo", "pipefail", "-c"]}
OWN_DATA = {"survey": "cases/models/nhanes_survey.csv"}


def examples(page, language):
    text = page.read_text(encoding="utf-8")
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S))


@pytest.mark.parametrize(
    ("page", "language"),
    [
        pytest.param(page, language, id=f"{page.stem}-{language}")
        for page in PAGES
        for language in RUNNERS
        if examples(page, language)
    ],
)
def test_examples_run(tmp_path, page, language, request):
    assert main(["init", str(tmp_path)]) == 0
    if page.stem in OWN_DATA:
        shutil.copy(request.getfixturevalue("shared") / OWN_DATA[page.stem], tmp_path / "data")
    environment = os.environ | {"CONJURA_OFFLINE": "1", "PATH": f"{BIN}:{os.environ['PATH']}"}
    command = [*RUNNERS[language], examples(page, language)]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([\w./-]+)[)#]", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
