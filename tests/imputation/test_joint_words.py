import numpy as np
import pandas as pd

from conjura.imputation.joint.settings import JointStudy
from conjura.pipeline.in_process import run_study


def test_the_answer_is_a_slope_that_can_be_read_alone():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(200, 3)), columns=["dose", "a", "b"])
    table["y"] = -2 * table["dose"] + 9 * table["a"] + random.normal(size=200)
    table.loc[:9, "y"] = np.nan
    labels = {"dose": "Dose (mg)", "y": "Pressure (mmHg)"}
    equations = [{"formula": "y ~ dose + a * b"}]
    settings = JointStudy(data="rows.csv", equations=equations, labels=labels, iterations=100)
    found = run_study(settings, {"data": table})
    assert found.answer.startswith("A rise of 1 mg in dose goes with ")
    assert abs(float(found.answer.split()[9]) - 2) < 0.2
    assert "less pressure" in found.answer
    assert "10 blanks in pressure" in found.trust
