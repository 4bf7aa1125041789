from conjura.data.draft import draft
from conjura.data.settings import Source


def test_a_code_is_not_blanked_where_it_is_an_ordinary_value(tmp_path):
    rows = [f"{-100 if at < 3 else 50 + at % 7},{20 * at - 300}\n" for at in range(30)]
    (tmp_path / "t.csv").write_text("height,balance\n" + "".join(rows))
    assert draft(Source(path=str(tmp_path / "t.csv"))).reading == {"na": {"height": ["-100"]}}
