import io
import math
import zipfile

import numpy as np
import pandas as pd
import pytest

from conjura.study.bundle import pack
from conjura.study.numbers import encode_numbers, read_numbers


def test_frames_arrays_and_json_come_back_from_any_depth():
    frame = pd.DataFrame({"level": pd.Categorical(["b", "a"], ["b", "a"])}, index=["x", "y"])
    draws = np.arange(6.0).reshape(2, 3).T
    given = {"fits": [{"table": frame, "draws": draws}], "df": math.inf, "n": np.int64(3)}
    assert encode_numbers(given) == encode_numbers(given)
    back = read_numbers(io.BytesIO(encode_numbers(given)))
    pd.testing.assert_frame_equal(back["fits"][0]["table"], frame)
    np.testing.assert_array_equal(back["fits"][0]["draws"], draws, strict=True)
    assert (back["df"], back["n"]) == (math.inf, 3)


@pytest.mark.parametrize("value", [object(), np.array([{}])])
def test_what_only_a_pickle_could_hold_is_not_written(value):
    with pytest.raises((TypeError, ValueError), match=r"frames, arrays and JSON|allow_pickle"):
        encode_numbers({"value": value})


def test_a_pickle_put_in_the_bundle_is_not_read():
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}]))
    with zipfile.ZipFile(io.BytesIO(encode_numbers({"a": np.zeros(1)}))) as bundle:
        forged = pack({"numbers.json": bundle.read("numbers.json"), "0.npy": pickled.getvalue()})
    with pytest.raises(ValueError, match="allow_pickle"):
        read_numbers(io.BytesIO(forged))
