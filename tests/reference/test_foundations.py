"""The first chapter and the EM estimates, against values found apart from this code."""

import json

import numpy as np
import pandas as pd
import pytest

from conjura.probability import Gaussian
from tests.foundations.test_estimation import study

CHAPTER_ONE = {
    "proportion": {
        "kind": "proportion",
        "successes": 26,
        "trials": 100,
        "priors": {
            "anna": {"mean": 0.2, "sd": 0.08},
            "bart": "flat",
            "chris": {
                "knots": [0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5],
                "weights": [0, 1, 2, 2, 2, 1, 0],
            },
        },
    },
    "trout": {
        "kind": "mean",
        "n": 12,
        "mean": 32,
        "sd": 2,
        "priors": {
            "arnie": {"mean": 30, "sd": 4},
            "barb": "flat",
            "chuck": {"knots": [18, 24, 40, 46], "weights": [0, 1, 1, 0]},
        },
    },
}


@pytest.mark.parametrize("name", CHAPTER_ONE)
def test_chapter_one(shared, name):
    computed = json.loads((shared / "thesis/computed.json").read_text(encoding="utf-8"))[name]
    tables = study(**CHAPTER_ONE[name]).tables
    ours = tables["estimates"].frame.assign(sd=tables["posterior"].frame["sd"]).set_index("term")
    for person, entry in computed.items():
        expected = entry["values"]
        expected["lower"], expected["upper"] = expected.pop("interval95")
        assert ours.loc[person, list(expected)].to_dict() == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    ("source", "lowest", "tolerance"), [("computed", 1, 1e-8), ("published", 0, 1e-6)]
)
def test_em_on_nhanes(shared, source, lowest, tolerance):
    text = (shared / f"thesis/{source}.json").read_text(encoding="utf-8")
    expected, table = (
        json.loads(text)["nhanes"]["em"]["values"],
        pd.read_csv(shared / "data/nhanes.csv"),
    )
    ours = Gaussian.fit(table.assign(hyp=table["hyp"] - 1 + lowest))
    np.testing.assert_allclose(ours.mean, expected["mean"], rtol=tolerance)
    np.testing.assert_allclose(ours.covariance, expected["covariance"], rtol=tolerance)
