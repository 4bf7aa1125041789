"""`make docs`: write the API reference, and the tutorial's output and pictures."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.manual import reference, tutorial

for path, text in reference.pages().items():
    path.write_text(text, encoding="utf-8")
with TemporaryDirectory() as scratch:
    tutorial.PAGE.write_text(tutorial.replayed(Path(scratch)), encoding="utf-8")
    tutorial.take_pictures(Path(scratch))
