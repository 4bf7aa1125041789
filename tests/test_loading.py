import json

import pandas as pd
import pytest

import conjura as cj
from conjura import loading
from conjura.core.stored import SavedFormat

TABLE = pd.DataFrame({"x": [1, 2, 3, 4, 5], "y": [1.1, 1.9, 3.2, 3.9, 5.1]})


def test_a_reader_gets_its_older_versions_and_no_newer_one(tmp_path, monkeypatch):
    monkeypatch.setitem(loading.READERS, SavedFormat("toy", 2), lambda stored: stored["version"])
    path = tmp_path / "toy.json"
    for version in (1, 2):
        SavedFormat("toy", version).save(path, {})
        assert cj.load(path) == version
    for version in (0, 3, "1", None):
        path.write_text(json.dumps({"format": "conjura.toy", "version": version}))
        with pytest.raises(cj.ConjuraError, match="reads up to version 2"):
            cj.load(path)


@pytest.mark.parametrize("content", ["a,b\n1,2\n", '{"format": "other"}', "{"])
def test_saving_leaves_an_unrelated_file(tmp_path, content):
    path = tmp_path / "mine"
    path.write_text(content)
    with pytest.raises(cj.ConjuraError, match="left as it is"):
        cj.regress("y ~ x", TABLE).save(path)
    assert path.read_text() == content


def test_saving_replaces_an_empty_file_or_an_earlier_save_but_no_folder(tmp_path):
    path = tmp_path / "fit.json"
    path.touch()
    for formula in ("y ~ x", "y ~ 1"):
        cj.regress(formula, TABLE).save(path)
        assert cj.load(path).formula == formula
    with pytest.raises(cj.ConjuraError, match="left as it is"):
        cj.regress("y ~ x", TABLE).save(tmp_path)
