import pytest

from conjura.core.errors import SettingsError
from conjura.core.settings import parse
from conjura.regression.settings import RegressionStudy


@pytest.mark.parametrize(
    ("given", "line"),
    [
        ({"predict": 3}, "predict: input should be a list, a string or a dictionary, not 3."),
        ({"predict": []}, "predict: list should have at least 1 item after validation, not 0."),
        ({"predict": [{"x": float("nan")}]}, "predict.0.x: input should be a finite number"),
        ({"compare": {"a": {"weights": 3}}}, "compare.a.weights: input should be a string or F"),
        ({"compare": {"a": {"weights": "f(x)"}}}, "compare.a.weights: Cannot use 'f(x)'"),
        ({"formula": "y ~"}, "formula: In the formula 'y ~'"),
        ({"formula": ["y ~ x", "y ~"]}, "formula.1: In the formula 'y ~'"),
    ],
)
def test_one_mistake_in_a_union_gets_one_line(given, line):
    with pytest.raises(SettingsError) as caught:
        parse(RegressionStudy, {"data": "a.csv", "formula": "y ~ x"} | given)
    [found] = str(caught.value).splitlines()
    assert found.startswith(line)
