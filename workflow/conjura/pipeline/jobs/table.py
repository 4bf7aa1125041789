"""Write one of a study's tables."""

from conjura.core.stored_frames import read_frame
from conjura.display.tables import csv_text, latex_text, markdown_text, parquet_bytes

_WRITERS = {"csv": csv_text, "md": markdown_text, "tex": latex_text}


def table(findings: str, name: str, form: str) -> bytes:
    frame = read_frame(findings, "tables", name)
    return parquet_bytes(frame) if form == "parquet" else _WRITERS[form](frame).encode()
