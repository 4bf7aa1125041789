"""Bring a pinned file into the project, from the mirror or from its address."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from conjura.core.addresses import public_address
from conjura.core.errors import DataError, UnreachableError
from conjura.core.files import file_hash, writing
from conjura.data import transfer

_TRANSFERS = 3


def require_checksum(path: Path, sha256: str, origin: object = None, remedy: str = "") -> None:
    actual = file_hash(path)
    if actual != sha256:
        raise DataError(
            f"{origin or path} has SHA-256 {actual}, but the config expects {sha256}. "
            + (remedy or "Replace the file, or correct `sha256` if it is the right one.")
        )


def at_hand(path: Path) -> Path | None:
    """Where a download can be read without the network: in its place, or in the mirror."""
    places = [path]
    if mirror := os.environ.get("CONJURA_MIRROR"):
        places.append(Path(mirror, path.name))
    return next(filter(Path.is_file, places), None)


def can_be_had(url: str, path: Path) -> bool:
    """Whether the file is at hand or its address answers. Any answer counts, even a 404."""
    if at_hand(path):
        return True
    try:
        _require_online()
        # By GET, as some servers drop HEAD. The body is not read.
        with suppress(DataError), transfer.opened(url, is_patient=False):
            pass
    except UnreachableError:
        return False
    return True


def fetch(url: str, sha256: str, path: Path) -> None:
    """Put the file at `path`, whole and verified. A file already there is only verified."""
    if path.is_file():
        require_checksum(path, sha256)
        return
    with writing(path) as scratch:
        if mirrored := at_hand(path):
            require_checksum(mirrored, sha256)
            shutil.copyfile(mirrored, scratch)
            return
        try:
            remedy = _download(url, sha256, scratch)
        except (DataError, UnreachableError) as error:
            raise type(error)(
                f"Cannot download {public_address(url)} (SHA-256 {sha256}): {error} You can also "
                f"put the file at {path}, or set CONJURA_MIRROR to a folder that holds {path.name}."
            ) from None
        require_checksum(scratch, sha256, f"The download from {public_address(url)}", remedy)


def _download(url: str, sha256: str, scratch: Path) -> str:
    """Write the file to `scratch`, and return what to do should its checksum be wrong."""
    _require_online()
    for _ in range(_TRANSFERS):
        with transfer.opened(url) as response:
            is_whole = transfer.save(response, scratch)
        # Content-Encoding may describe the pinned file itself, or only how it travelled.
        if is_whole and file_hash(scratch) != sha256:
            transfer.decode(response, scratch)
        if file_hash(scratch) == sha256:
            break
    if not is_whole:
        return "The transfer broke off: run again."
    if transfer.is_web_page(response, scratch):
        return (
            "A web page came in place of the file. If this network has a sign-in page, sign in "
            "with a browser and run again. Otherwise check that `url` leads to the file itself."
        )
    return "The address now holds another file: check `url` and `sha256`."


def _require_online() -> None:
    if os.environ.get("CONJURA_OFFLINE", "") not in ("", "0"):
        raise UnreachableError("CONJURA_OFFLINE is set.")
