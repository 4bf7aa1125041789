"""A table of rows is stored once, as Parquet, and its CSV is written from that."""

import pandas as pd

from conjura.display.tables import parquet_bytes
from conjura.pipeline.jobs.table import file
from conjura.study.bundle import pack


def test_a_csv_loses_no_digit_on_its_way_through_parquet(tmp_path):
    long = 2**60 + 1
    frame = pd.DataFrame({"id": pd.Categorical([long, None, -1]), "typed": ["008.5", "b", None]})
    (tmp_path / "f.zip").write_bytes(pack({"files/long.parquet": parquet_bytes(frame)}))
    assert file(tmp_path / "f.zip", "long.csv").decode() == f"id,typed\n{long},008.5\n,b\n-1,\n"
