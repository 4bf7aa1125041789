import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import conjura as cj
from conjura.imputation.pooling.rubin import joint_test
from conjura.imputation.result.pooling import JointTest


def test_infinite_complete_data_df():
    pooled = cj.pool([13, 14, 15, 16, 17], [3, 4, 5, 6, 7])
    assert (pooled.estimate, pooled.variance) == (15, 8)
    assert pooled.df == pytest.approx(4 * (8 / 3) ** 2)
    assert pooled.mc_error == pytest.approx(math.sqrt(2.5 / 5))
    assert isinstance(pooled.df, float)


def test_identical_estimates():
    assert cj.pool([0.1] * 3, [1] * 3, df_complete=10).df == pytest.approx(110 / 13)
    pooled = cj.pool([0.1] * 3, [1] * 3)
    assert (pooled.df, pooled.fmi) == (math.inf, 0)
    assert pooled.interval()[1] == pytest.approx(0.1 + 1.959964)


def test_no_variance_at_all():
    assert cj.pool([2, 2], [0, 0], 5).interval() == (2, 2)
    assert cj.pool([1, 2], [0, 0], 5).fmi == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1], [1]), "m is 1"),
        (([1, 2], [1]), "one variance for each"),
        (([1, 2], [1, -1]), "negative"),
        (([1, np.nan], [1, 1]), "finite"),
        ((["a", "b"], [1, 1]), "numbers"),
        (([1, 2], [1, 1], 0), "df_complete"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(cj.ConjuraError, match=message):
        cj.pool(*arguments)


def test_columns_pool_as_they_do_alone():
    estimates = pd.DataFrame({"a": [1, 2, 4], "b": [0, 5, 1]})
    summary = cj.pool(estimates, estimates + 1, 20).summary()
    assert summary.loc["b", "df"] == cj.pool([0, 5, 1], [1, 6, 2], 20).df


def test_advice_on_m():
    # λ = 3/8: the error is a tenth of the sd at m = 37.5.
    pooled = cj.pool([13, 14, 15, 16, 17], [3, 4, 5, 6, 7])
    assert pooled.advised_m() == 38
    assert "m = 40" in pooled.advice()[0]
    assert cj.pool([1, 1.01], [1, 1]).advice() == []


def test_joint_test_without_blanks_is_walds():
    covariance = np.array([[2, 0.5], [0.5, 1]])
    test = joint_test(["a", "b"], np.tile([1.0, 2], (5, 1)), np.tile(covariance, (5, 1, 1)), np.inf)
    assert test.statistic == pytest.approx(2)
    assert test.p_value == pytest.approx(stats.chi2.sf(4, 2))


def test_pooled_results_show_a_table_and_a_figure():
    pooled = cj.pool([13, 14, 15, 16, 17], [3, 4, 5, 6, 7])
    test = joint_test(["a"], np.tile([2.0], (5, 1)), np.tile([[1.0]], (5, 1, 1)), np.inf)
    test = JointTest(**vars(test))
    assert "28.4" in str(pooled)
    assert "<td>28.4" in pooled._repr_html_()
    assert "<td>0.0455" in test._repr_html_()
    assert [len(one.plot().axes) for one in (pooled, test)] == [1, 1]
