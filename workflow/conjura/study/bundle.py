"""A zip file that carries results between jobs. Its bytes depend on its content alone."""

import io
import zipfile
from collections.abc import Mapping

_VERSION = b"conjura bundle 1"


def pack(members: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as bundle:
        bundle.comment = _VERSION
        for name, content in members.items():
            bundle.writestr(zipfile.ZipInfo(name), content)  # ZipInfo's date is fixed
    return buffer.getvalue()


def members(path: str, folder: str) -> dict[str, bytes]:
    """All that lies under one folder of the bundle, by the rest of its name."""
    with zipfile.ZipFile(path) as bundle:
        names = (name for name in bundle.namelist() if name.startswith(f"{folder}/"))
        return {name[len(folder) + 1 :]: bundle.read(name) for name in names}


def member(path: str, name: str) -> bytes:
    with zipfile.ZipFile(path) as bundle:
        return bundle.read(name)
