import numpy as np
import pandas as pd
import pytest

from conjura.cli.drafting.draft import draft
from conjura.cli.main import main
from conjura.core.errors import DataError
from conjura.data.settings import Source
from conjura.pipeline.config.project import parse_project

RANDOM = np.random.default_rng(0)
X, Z, NOISE = RANDOM.normal(size=(3, 120)).round(3)
DAYS, SUBJECTS = np.tile(range(10), 12), np.repeat(range(301, 313), 10)
WAGE = np.exp(X + NOISE).round(4)
RATING = np.digitize(X + NOISE, [-1, 1])


@pytest.fixture
def drafted(tmp_path):
    def of(columns, response=None):
        pd.DataFrame(columns).to_csv(tmp_path / "t.csv", index=False)
        found = draft(Source(path=str(tmp_path / "t.csv")), response)
        parse_project({"studies": found.studies})
        return found

    return of


@pytest.mark.parametrize(
    ("columns", "response", "expected"),
    [
        (
            {"Reaction": X, "Days": DAYS, "Subject": SUBJECTS},
            None,
            {"formula": "Reaction ~ Days + (1 + Days | Subject)"},
        ),
        (
            {"row": range(120), "lwage": np.log(WAGE), "wage": WAGE, "zsq": Z**2, "z": Z},
            None,
            {"formula": "log(wage) ~ z"},
        ),
        ({"lwage": np.log(WAGE), "wage": WAGE, "z": Z}, "lwage", {"formula": "lwage ~ z"}),
        ({"low": X < 0, "bwt": X, "z": Z}, "bwt", {"formula": "bwt ~ z"}),
        ({"a": X, "b": NOISE, "sum": X + NOISE, "z": Z}, "sum", {"formula": "sum ~ z"}),
        (
            {"bleed": np.where(X > 0, "yes", "no"), "z": Z, "race": DAYS % 3 + 1},
            "bleed",
            {"formula": "bleed ~ z + C(race)", "family": "binomial"},
        ),
        (
            {"sick": RANDOM.binomial(DAYS + 5, 0.3), "size": DAYS + 5, "z": Z},
            "sick",
            {"formula": "sick ~ z", "family": "binomial", "trials": "size"},
        ),
        (
            {"claims": RANDOM.poisson(2, 120), "exposure": WAGE, "z": Z},
            None,
            {"formula": "claims ~ z", "family": "poisson", "exposure": "exposure"},
        ),
        (
            {"y": RANDOM.negative_binomial(1, 0.2, 120), "z": Z},
            None,
            {"formula": "y ~ z", "family": "negative_binomial"},
        ),
        (
            {"y": np.array(["Low", "Medium", "High"])[RATING], "z": Z},
            None,
            {"formula": "C(y, levels=['Low', 'Medium', 'High']) ~ z", "family": "ordinal"},
        ),
        (
            {"y": X, "z": Z, "psu": DAYS, "sampling_weight": WAGE},
            None,
            {"formula": "y ~ z", "cluster": "psu", "sampling_weights": "sampling_weight"},
        ),
    ],
)
def test_the_model_suits_the_columns(drafted, columns, response, expected):
    assert drafted(columns, response).studies == {
        "regression": {"kind": "regression", "data": "table", **expected}
    }


def test_classes_without_an_order_are_classified(drafted):
    (study,) = drafted({"y": np.array(["ash", "elm", "oak"])[RATING], "z": Z}).studies.values()
    assert (study["kind"], study["predictors"]) == ("classification", ["z"])


def test_an_unclear_response_gets_a_description_and_a_way_on(tmp_path, capsys):
    table = pd.DataFrame({"id": range(120), "arm": RATING, "a": X, "b": Z})
    table.to_csv(tmp_path / "t.csv", index=False)
    assert main(["init", str(tmp_path / "p"), "--data", str(tmp_path / "t.csv")]) == 0
    config = (tmp_path / "p/config/config.yaml").read_text("utf-8")
    assert "kind: description\n    data: table\n    by: arm\n    variables: [a, b]\n" in config
    assert "  #   formula: RESPONSE ~" in config
    assert "--response" in capsys.readouterr().err


@pytest.mark.parametrize(("name", "message"), [("Y", "Did you mean 'y'"), ("who", "text")])
def test_a_response_that_cannot_be_modelled_is_refused(drafted, name, message):
    with pytest.raises(DataError, match=message):
        drafted({"y": X, "who": [f"p{n}" for n in range(120)]}, name)


@pytest.mark.parametrize("odd", ["-100", "?0.2"])
def test_a_draft_settles_no_doubt(drafted, odd):
    columns = {"height": [odd if at < 3 else 50 + at % 17 for at in range(120)], "a": X, "b": Z}
    found = drafted(columns)
    assert found.reading == {}
    assert f"--na {odd}" in found.cautions[0].replace("'", "")
    assert found.studies["description"]["variables"] == ["a", "b"]
    assert drafted(columns, "a").studies["regression"]["formula"] == "a ~ b"
    assert drafted(columns, "height").studies["regression"]["formula"] == "height ~ a + b"


def test_blank_predictors_are_imputed_under_the_same_family_and_groups(drafted):
    columns = {"y": X > 0, "z": np.where(DAYS == 3, np.nan, Z), "subject": SUBJECTS}
    study = drafted(columns).studies["imputation"]
    assert (study["formula"], study["family"]) == ("y ~ z + (1 | subject)", "binomial")
