"""Write one of a study's tables."""

from conjura.display.tables import parquet_bytes
from conjura.display.typeset import WRITERS
from conjura.study.stored_frames import read_frame


def table(findings: str, name: str, form: str) -> bytes:
    frame = read_frame(findings, "tables", name)
    return parquet_bytes(frame) if form == "parquet" else WRITERS[form](frame).encode()
