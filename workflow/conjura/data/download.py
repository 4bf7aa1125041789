"""Bring a pinned file into the project, from the mirror or from its address."""

import os
import shutil
import time
from pathlib import Path

from conjura.core.addresses import public_address
from conjura.core.errors import DataError, UnreachableError
from conjura.core.files import writing
from conjura.core.hashes import file_hash

_ATTEMPTS = 3
_PAUSE_SECONDS = 0.5
_PROBE_SECONDS = 3
_READ_SECONDS = 30


def require_checksum(path: Path, sha256: str, origin: object = None, remedy: str = "") -> None:
    actual = file_hash(path)
    if actual != sha256:
        raise DataError(
            f"{origin or path} has SHA-256 {actual}, but the config expects {sha256}. "
            + (remedy or "Replace the file, or correct `sha256` if it is the right one.")
        )


def at_hand(path: Path) -> Path | None:
    """Where a download can be read without the network: in its place, or in the mirror."""
    mirror = os.environ.get("CONJURA_MIRROR")
    return next(filter(Path.is_file, [path, Path(mirror, path.name)] if mirror else [path]), None)


def can_be_had(url: str, path: Path) -> bool:
    """Whether the file is at hand or its address answers. Any answer counts, even a 404."""
    if at_hand(path):
        return True
    if _offline():
        return False
    import requests

    try:
        requests.head(url, timeout=_PROBE_SECONDS)
    except requests.RequestException as error:
        return not _is_silence(error)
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
        if _offline():
            raise _unreachable(url, path, "CONJURA_OFFLINE is set")
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                _download(url, sha256, path, scratch)
            except (DataError, UnreachableError):
                if attempt == _ATTEMPTS:
                    raise
                time.sleep(_PAUSE_SECONDS * attempt)
            else:
                return


def _download(url: str, sha256: str, path: Path, scratch: Path) -> None:
    import pooch
    import requests

    remedy = "The address now holds another file: check `url` and `sha256`."
    downloader = pooch.HTTPDownloader(
        progressbar=True, chunk_size=1 << 16, timeout=(2 * _PROBE_SECONDS, _READ_SECONDS)
    )
    try:
        downloader(url, str(scratch), None)
    except requests.exceptions.ChunkedEncodingError:
        remedy = "The transfer broke off: run again."
    # The messages of requests quote the whole address, so none of them is passed on.
    except requests.RequestException as error:
        if _is_silence(error):
            raise _unreachable(url, path, "it gives no answer") from None
        response = error.response
        reason = type(error).__name__ if response is None else f"HTTP {response.status_code}"
        raise DataError(
            f"Cannot download {public_address(url)} (SHA-256 {sha256}): {reason}. "
            f"Correct `url`, or put the file at {path}."
        ) from None
    require_checksum(scratch, sha256, f"The download from {public_address(url)}", remedy)


def _is_silence(error: Exception) -> bool:
    import requests

    silent = isinstance(error, requests.ConnectionError | requests.Timeout)
    return silent and not isinstance(error, requests.exceptions.SSLError)


def _unreachable(url: str, path: Path, why: str) -> UnreachableError:
    return UnreachableError(
        f"Cannot download {public_address(url)}: {why}. "
        f"Put the file at {path}, or set CONJURA_MIRROR to a folder that holds {path.name}."
    )


def _offline() -> bool:
    return os.environ.get("CONJURA_OFFLINE", "") not in ("", "0")
