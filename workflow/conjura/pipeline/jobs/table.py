"""Write one of a study's tables."""

from conjura.core.stored_frames import read_frame
from conjura.display.tables import csv_text, latex_text, markdown_text

_WRITERS = {"csv": csv_text, "md": markdown_text, "tex": latex_text}


def table(bundle: str, name: str, form: str) -> bytes:
    return _WRITERS[form](read_frame(bundle, "tables", name)).encode()
