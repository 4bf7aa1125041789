import pytest

from conjura.provenance.compare import moved_cells

BEFORE = "term,mean\na,1000\nb,1e-14\nc,0.001\nd,inf\ne,\n"


@pytest.mark.parametrize(
    ("old", "new", "moved"),
    [
        ("1000", "1000.0001", []),
        ("1000", "1000.01", ["line 2 (a), mean: 1000 became 1000.01"]),
        ("1e-14", "-3e-14", []),
        ("0.001", "0.00101", ["line 4 (c), mean: 0.001 became 0.00101"]),
        ("inf", "7", ["line 5 (d), mean: inf became 7"]),
        ("e,", "e,0", ["line 6 (e), mean:  became 0"]),
        ("e,\n", "", ["5 rows of term, mean became 4 of term, mean"]),
    ],
)
def test_cells_move_past_a_relative_millionth(tmp_path, old, new, moved):
    (tmp_path / "before").write_text(BEFORE)
    (tmp_path / "after").write_text(BEFORE.replace(old, new))
    assert list(moved_cells(tmp_path / "before", tmp_path / "after")) == moved
