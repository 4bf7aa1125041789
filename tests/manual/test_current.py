"""What `make docs` writes is up to date."""

import pytest

from tests.manual import reference, tutorial

STALE = "The page is out of date. Run `make docs`, and reread the text around what changed."
PAGES = reference.pages()


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_the_reference_follows_the_docstrings(path):
    assert path.read_text(encoding="utf-8") == PAGES[path], STALE


def test_the_tutorial_shows_what_its_commands_print(tmp_path):
    assert tutorial.PAGE.read_text(encoding="utf-8") == tutorial.replayed(tmp_path), STALE
