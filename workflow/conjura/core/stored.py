"""Saved fits: JSON with a format and a version, and neither code nor rows."""

import importlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from conjura.core.errors import DataError
from conjura.core.files import write_file

VERSION = 1

# Format: the module and the class whose `from_stored` reads it.
_READERS = {
    "conjura.regression": ("conjura.regression.result", "Fit"),
    "conjura.imputer": ("conjura.imputation.result.imputer", "Imputer"),
}


def dumps(kind: str, content: Mapping[str, Any]) -> str:
    """The text of a saved fit whose format is `conjura.<kind>`."""
    stored = {"format": f"conjura.{kind}", "version": VERSION, **content}
    return json.dumps(stored, ensure_ascii=False, allow_nan=False) + "\n"


def save(path: str | os.PathLike[str], kind: str, content: Mapping[str, Any]) -> None:
    write_file(path, dumps(kind, content))


def load(path: str | os.PathLike[str]) -> Any:
    """Read back whatever was written by `.save(path)`. No code in the file is run."""
    try:
        stored = json.loads(Path(path).read_bytes())
        module, name = _READERS[stored["format"]]
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    except (KeyError, TypeError, ValueError, RecursionError):
        raise DataError(f"{path} is not a whole fit saved by Conjura. Save it again.") from None
    if stored.get("version") != VERSION:
        raise DataError(
            f"{path} has format version {stored.get('version')!r}, and this Conjura reads version "
            f"{VERSION}. Upgrade Conjura, or fit and save it again."
        )
    try:
        return getattr(importlib.import_module(module), name).from_stored(stored)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise DataError(f"{path} is damaged ({error!r}). Fit and save it again.") from None
