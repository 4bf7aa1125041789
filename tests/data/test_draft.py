import pytest

from conjura.data.draft import draft
from conjura.data.settings import Source


@pytest.mark.parametrize("odd", ["-100", "?0.2"])
@pytest.mark.parametrize(("other", "formula"), [("{}", "x ~ 1"), ("name{}", "height ~ 1")])
def test_a_draft_settles_no_doubt(tmp_path, odd, other, formula):
    rows = [f"{odd if at < 3 else 50 + at % 17},{other.format(at)}\n" for at in range(30)]
    (tmp_path / "t.csv").write_text("height,x\n" + "".join(rows))
    found = draft(Source(path=str(tmp_path / "t.csv")))
    assert found.reading == {}
    assert f"--na {odd}" in found.cautions[0].replace("'", "")
    assert found.studies["regression"]["formula"] == formula
