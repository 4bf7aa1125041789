"""Awkward tables go in, and come back the same but for their blanks."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import conjura as cj

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:The blanks of")


def assert_only_filled(table, completed, unused=()):
    assert completed.dtypes.equals(table.dtypes)
    pd.testing.assert_index_equal(completed.index, table.index)
    pd.testing.assert_index_equal(completed.columns, table.columns)
    for name in table.columns:
        known = table[name].notna().to_numpy()
        pd.testing.assert_series_equal(completed[name][known], table[name][known], check_exact=True)
        assert completed[name].isna().sum() == ((~known).sum() if name in unused else 0)
        assert set(completed[name].dropna()) == set(table[name].dropna())


@pytest.fixture
def awkward():
    rng, n = np.random.default_rng(0), 60
    number, word = rng.integers(0, 9, n), rng.choice(["Hà Nội", "a $b", 'say "x"'], n)
    flags = number > 4
    columns = {
        "float32": pd.array(number / 3, "float32"),
        "Float64": pd.array(rng.normal(size=n), "Float64"),
        "Int8": pd.array(number, "Int8"),
        "arrow": pd.array(rng.integers(0, 50, n), "int64[pyarrow]"),
        "arrow text": pd.array(word, "string[pyarrow]"),
        "arrow flag": pd.array(flags, "bool[pyarrow]"),
        "text": pd.array(word[::-1], "str"),
        "boolean": pd.array(flags[::-1], "boolean"),
        "category": pd.Categorical(number % 3, [2, 1, 0, 7]),
        "ordered": pd.Categorical(word, ["a $b", 'say "x"', "Hà Nội"], ordered=True),
        "bands": pd.cut(rng.normal(size=n), 3),
        "objects": pd.Series(flags, dtype=object),
        "mixed": pd.Series([1, "two", 3.5] * 20, dtype=object),
        "decimal": pd.Series([Decimal(int(k)) / 10 for k in number]),
        "sparse": pd.arrays.SparseArray(number * 1.0),
        "constant": np.full(n, 0.1),
        "one level": ["only"] * n,
        7: rng.normal(size=n) * 1e200,
        "patient_id": np.arange(n) + 1000.0,
        "name": [f"person {k}" for k in range(n)],
        "day": pd.date_range("2020-01-01", periods=n, tz="UTC"),
        "written day": ["2020-01-01", "2020-02-01"] * 30,
    }
    table = pd.DataFrame(columns)
    table = table.apply(lambda column: column.mask(rng.random(n) < 0.15))
    return table.set_axis(pd.MultiIndex.from_arrays([number, word]))


UNUSED = ["patient_id", "name", "day", "written day"]


def test_types_index_and_known_cells_come_back(awkward):
    before = awkward.copy()
    with pytest.warns(UserWarning, match="The blanks of 'patient_id', 'name', 'day' and"):
        imputation = cj.impute(awkward, m=2, iterations=2)
    assert list(imputation.unused) == UNUSED
    for completed in imputation.completed:
        assert_only_filled(awkward, completed, UNUSED)
    pd.testing.assert_frame_equal(awkward, before)
    long = imputation.long()
    second = long[long[".imp"] == 2].iloc[:, 2:].set_axis(awkward.index)
    pd.testing.assert_frame_equal(second, imputation.completed[1])
    assert len(imputation.cells()) == awkward.drop(columns=UNUSED).isna().to_numpy().sum()
    assert all(repr(name) in " ".join(imputation.notes) for name in UNUSED)


def test_saved_imputer_takes_the_same_table(awkward, tmp_path):
    cj.impute(awkward, m=1, iterations=1).save(tmp_path / "imputer.json")
    completed = cj.load(tmp_path / "imputer.json").apply(awkward).completed[0]
    assert_only_filled(awkward, completed, UNUSED)


def test_diagnostics_take_the_same_table(awkward):
    imputation = cj.impute(awkward.drop(columns=7), m=2, iterations=1)
    assert imputation.recovery().notna()["error"].all()
    assert imputation.summary().loc["ordered", "method"] == "ordinal"
    assert imputation.means().summary().loc["constant", "mean"] == 0.1


def test_arrow_dictionary_keeps_its_levels_apart():
    words = pa.array(["a", "b", None, "c"] * 30).dictionary_encode()
    table = pd.DataFrame({"word": pd.arrays.ArrowExtensionArray(words)})
    table["x"] = [0.0, 10, 10, 20] * 30
    table["far"] = (table["x"] - 10).abs()
    imputation = cj.impute(table, m=1, iterations=1)
    assert_only_filled(table, imputation.completed[0])
    assert (imputation.completed[0]["word"][2::4] == "b").mean() > 0.8
    assert imputation.recovery().loc["word", "error"] == 0


@pytest.mark.parametrize(("dtype", "least"), [("UInt8", 0), ("int8[pyarrow]", -128)])
def test_normal_draws_stay_within_the_type(dtype, least):
    table = pd.DataFrame({"n": pd.array([least, least + 255, None, None] * 50, dtype)})
    drawn = cj.impute(table, 1, 1, "normal").completed[0]["n"][table["n"].isna()]
    assert drawn.dtype == dtype
    assert drawn.between(least + 1, least + 254).mean() > 0.9


def test_fills_too_large_for_the_type():
    table = pd.DataFrame({"n": pd.array([300, 400, 500, None], "Int64")})
    new = pd.DataFrame({"n": pd.array([3, None], "UInt8")})
    assert cj.impute(table, m=1).apply(new).completed[0]["n"][1] in {300, 400, 500}
    table = pd.DataFrame({"a": [1, 5, 200], "twice": pd.array([2, 10, None], "UInt8")})
    with pytest.raises(cj.ConjuraError, match="'twice' has the type UInt8"):
        cj.impute(table, m=1, derived={"twice": "2 * a"}).complete(0)


def test_long_whole_numbers_are_never_rounded():
    table = pd.DataFrame({"code": pd.array([2**60 + 1, 2**60 + 3, None], "Int64"), "x": [1, 2, 4]})
    assert list(cj.impute(table, m=1).unused) == ["code"]
    assert_only_filled(table, cj.impute(table, m=1, method={"code": "logistic"}).complete(0))
    with pytest.raises(cj.ConjuraError, match="'code' has whole numbers of 16 digits"):
        cj.impute(table, method={"code": "pmm"})


def test_later_edits_do_not_reach_the_imputation():
    table = pd.DataFrame({"a": [1, 2, 4, None], "b": [3.0, 1, 7, 2]})
    imputation = cj.impute(table, m=2)
    table.loc[0, "b"] = imputation.completed[0].loc[1, "b"] = 99
    assert imputation.completed[1]["b"].tolist() == [3, 1, 7, 2]


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    truth = pd.DataFrame(rng.normal(size=(30, 1)) + 0.3 * rng.normal(size=(30, 60)))
    table = truth.mask(rng.random(truth.shape) < 0.1)
    imputation = cj.impute(table, m=2, iterations=3)
    assert_only_filled(table, imputation.completed[0])
    assert (imputation.completed[0] - truth)[table.isna()].stack().std() < 0.7
    assert "too many columns" in imputation.notes[0]


def test_many_levels():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 40, 2000)
    table = pd.DataFrame(rng.normal(size=(40, 8))[codes] + 0.1 * rng.normal(size=(2000, 8)))
    truth = pd.Series([f"county {code}" for code in codes])
    completed = cj.impute(table.assign(county=truth[:1500]), m=1, iterations=1).completed[0]
    assert (completed["county"] == truth)[1500:].mean() > 0.97


@pytest.mark.filterwarnings("ignore::conjura.core.errors.ConjuraWarning")
@given(
    st.lists(
        st.tuples(
            st.sampled_from([None, 0.0, 1.0, -2.5, 1e9]),
            st.sampled_from([None, "a", "b", "c"]),
            st.sampled_from([None, 3.0, 4.0]),
        ),
        max_size=8,
    )
)
def test_any_small_table_is_filled(rows):
    table = pd.DataFrame([(1.0, "a", 3.0), *rows], columns=["x", "g", "z"])
    assert_only_filled(table, cj.impute(table, m=2, iterations=2).completed[1])


def test_column_in_doubt_is_an_error_unless_ignored(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("a,b,c\n" + "".join(f"{k},{k % 9 or -999},{k % 7 or ''}\n" for k in range(30)))
    table = cj.read_table(path)
    with pytest.raises(cj.ConjuraError, match="'b'"):
        cj.impute(table)
    assert cj.impute(table, m=1, ignore=["b"]).completed[0]["c"].notna().all()


TABLE = pd.DataFrame({"x": [1, 2, 4, None, 8], "g": ["a", "b", "c", "a", None], "y": range(5)})


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (TABLE.to_numpy(), {}, "DataFrame"),
        (TABLE.head(0), {}, "no rows"),
        (TABLE.set_axis(["x", "x", "y"], axis=1), {}, "More than one column"),
        (TABLE.assign(y=np.inf), {}, "'y' is infinite"),
        (pd.DataFrame({"x": [*map(str, range(30)), "n/a"]}), {}, "numbers as text"),
        (TABLE, {"m": 0}, "m: "),
        (TABLE, {"m": 10**6}, "m: "),
        (TABLE, {"seed": -1}, "seed"),
        (TABLE, {"method": "norm"}, "'pmm' or 'normal'"),
        (TABLE, {"method": {"xx": "pmm"}}, "Did you mean 'x'"),
        (TABLE, {"method": {"g": "normal"}}, "'g' does not hold numbers"),
        (TABLE, {"method": {"g": "ordinal"}}, "no order"),
        (TABLE, {"bounds": {"x": (2, None)}}, "outside its bounds"),
        (TABLE, {"bounds": {"x": (9, 0)}}, "lower, then a higher"),
        (TABLE, {"ignore": ["z"]}, "no column 'z'"),
        (TABLE, {"ignore": ["x"], "formula": "y ~ x"}, "both name 'x'"),
        (TABLE, {"derived": {"x": "y", "y": "x"}}, "from itself"),
        (TABLE, {"derived": {"x": "open('f')"}}, "not an allowed function"),
        (TABLE, {"formula": "y ~ log(x - 1)"}, "finite"),
    ],
)
def test_bad_input(table, settings, message):
    with pytest.raises(cj.ConjuraError, match=message):
        cj.impute(table, **settings)


def test_all_wholly_blank_columns_are_named_at_once():
    with pytest.raises(cj.ConjuraError, match="Columns 'a', 'b' and 'c' are wholly blank"):
        cj.impute(TABLE.assign(a=np.nan, b=None, c=pd.array([None] * 5, "str")))


DAYS = pd.Series(pd.date_range("2020-01-01", periods=200))


@pytest.mark.parametrize(
    ("days", "method"),
    [
        (DAYS, "pmm"),
        (DAYS, "normal"),
        (DAYS.dt.tz_localize("Europe/Paris"), "pmm"),
        (DAYS - DAYS[0], "normal"),
        (DAYS.dt.date, "pmm"),
        (DAYS.dt.strftime("%Y-%m-%d"), "pmm"),
        (DAYS.dt.to_period("D"), "pmm"),
    ],
)
def test_dates_are_imputed_on_request(days, method, tmp_path):
    x = np.arange(200) + np.random.default_rng(0).normal(size=200)
    table = pd.DataFrame({"x": x, "day": days.mask(np.arange(200) % 5 == 2)})
    imputation = cj.impute(table, 2, 1, {"day": method})
    completed = imputation.complete(0)
    assert completed["day"].dtype == days.dtype
    assert np.abs(pd.Index(days).get_indexer(completed["day"]) - np.arange(200))[10:-10].max() < 8
    assert imputation.cells()["mode"].str.match(r"2020-|2019-12|-?\d+ days").all()
    assert len(imputation.plot().axes) == 1
    imputation.save(tmp_path / "imputer.json")
    new = table.head(9).assign(day=None)
    assert cj.load(tmp_path / "imputer.json").apply(new).complete(0)["day"].notna().all()


def test_a_stay_and_its_start_give_its_end():
    table = pd.DataFrame({"start": DAYS, "stay": np.arange(200) % 9})
    end = table["start"] + pd.to_timedelta(table["stay"], unit="D")
    table["end"] = end.mask(table.index % 4 == 1)
    assert cj.impute(table, m=1, derived={"stay": "end - start"}).complete(0)["end"].equals(end)
