"""Each study's estimate covers the arrays that its model must hold, by their plain sizes."""

import numpy as np
import pandas as pd
import pytest

from conjura.pipeline.config.kinds import KINDS
from conjura.pipeline.footprint import megabytes
from conjura.study.bundle import pack
from conjura.study.stored_frames import encode_frames

ROWS = np.arange(6000)


@pytest.fixture(scope="module")
def estimate(tmp_path_factory):
    table = pd.DataFrame({"y": ROWS / 7, "x": np.where(ROWS % 9, ROWS % 11, np.nan)})
    table = table.assign(a=ROWS % 60, b=ROWS // 100, many=ROWS % 2000, more=ROWS // 2)
    clean = tmp_path_factory.mktemp("work") / "clean.zip"
    clean.write_bytes(pack(encode_frames("tables", {"data": table})))
    return lambda kind, **settings: megabytes(KINDS[kind](data="t", **settings), str(clean))


@pytest.mark.parametrize(
    ("kind", "settings", "numbers"),
    [
        ("regression", {"formula": "y ~ x + C(a) * C(b)"}, 3600**2),
        ("regression", {"formula": "y ~ x + (1 | many) + (1 | more)"}, 2000**2),
        ("imputation", {"m": 1000}, 1000 * 6000 * 6),
        ("forecast", {"value": "y", "by": "a", "horizon": 100, "paths": 5000}, 60 * 100 * 5000),
    ],
)
def test_a_large_model_of_a_small_table(estimate, kind, settings, numbers):
    assert 2 * 8 * numbers < 1e6 * estimate(kind, **settings) < 50 * 8 * numbers


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ x + (1 | more)", "y ~ misspelt"])
def test_a_small_or_faulty_model_asks_for_little(estimate, formula):
    assert estimate("regression", formula=formula) < 20
