"""Write one of a study's tables, or another of its files, in the format that is asked for."""

from conjura.display.tables import csv_text, parquet_bytes
from conjura.display.typeset import WRITERS
from conjura.study.bundle import member
from conjura.study.stored_frames import decode_frame, read_frame


def table(findings: str, name: str, form: str) -> bytes:
    frame = read_frame(findings, "tables", name)
    return parquet_bytes(frame) if form == "parquet" else WRITERS[form](frame).encode()


def file(findings: str, name: str) -> bytes:
    stem, _, form = name.rpartition(".")
    if form == "csv":
        stored = member(findings, f"files/{stem}.parquet")
        return csv_text(decode_frame(stored, keeps_integers=True)).encode()
    return member(findings, f"files/{name}")
