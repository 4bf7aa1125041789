"""One HTTP request: its retries, its body, and what each way of failing means."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import requests
from requests.adapters import HTTPAdapter
from tqdm import tqdm
from urllib3 import BaseHTTPResponse, HTTPResponse, Retry
from urllib3.exceptions import DecodeError, HTTPError, InvalidHeader, MaxRetryError

from conjura.core.errors import ConjuraError, DataError, UnreachableError
from conjura.core.files import writing

_TIMEOUTS = (10, 60)  # seconds to connect, and to wait for the next byte
_BACKOFF = 1  # the waits are 0, 2, 4, 8 and 16 times this many seconds
_LONGEST_WAIT = 120
_BUSY = (408, 429, 500, 502, 503, 504)
_CHUNK = 1 << 16
_PROXY_SIGN_IN = (
    "your proxy asks for a user and a password (HTTP 407). Give them in HTTPS_PROXY and "
    "HTTP_PROXY, as http://user:password@host:port."
)


class _Patience(Retry):
    """Wait as long as Retry-After asks, and say so; give up at once if that is too long."""

    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        with suppress(InvalidHeader):
            return super().get_retry_after(response)
        return None

    def increment(self, *request: Any, **outcome: Any) -> Self:
        later = super().increment(*request, **outcome)
        if (response := outcome.get("response")) is not None:
            wait = self.get_retry_after(response) or later.get_backoff_time()
            if wait > _LONGEST_WAIT:
                raise MaxRetryError(outcome["_pool"], "")
            print(f"The server is busy: trying again in {wait:.0f} s.", file=sys.stderr)
        return later


@contextmanager
def opened(url: str, *, is_patient: bool = True) -> Iterator[requests.Response]:
    """A successful response whose body is yet to be read. No error quotes the address."""
    retry = _Patience(
        connect=1,
        read=1,
        other=0,
        status=5 if is_patient else 0,
        status_forcelist=_BUSY,
        backoff_factor=_BACKOFF,
        raise_on_status=False,
    )
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        try:
            response = session.get(url, stream=True, timeout=_TIMEOUTS)
        except (OSError, HTTPError) as error:
            raise _failure(error) from None
        with response:
            if not response.ok:
                raise DataError(_refusal(response))
            yield response


def save(response: requests.Response, path: Path) -> bool:
    """Write the body as it was sent, and return whether all of it came."""
    size = response.raw.length_remaining
    bar = tqdm(total=size, unit="B", unit_scale=True, delay=1, leave=False)
    with bar, path.open("wb") as file, suppress(HTTPError):
        for chunk in response.raw.stream(_CHUNK, decode_content=False):
            bar.update(file.write(chunk))
        return True
    return False


def decode(response: requests.Response, path: Path) -> None:
    """Undo the Content-Encoding of a saved body. One that is not so encoded stays as it is."""
    if encoding := response.headers.get("Content-Encoding"):
        with (
            suppress(DecodeError),
            writing(path) as scratch,
            path.open("rb") as sent,
            scratch.open("wb") as file,
        ):
            body = HTTPResponse(sent, {"Content-Encoding": encoding}, preload_content=False)
            shutil.copyfileobj(body, file)


def is_web_page(response: requests.Response, path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1024).lower()
    is_declared = "html" in response.headers.get("Content-Type", "") and b"<" in start
    return is_declared or b"<html" in start or b"<!doctype html" in start


def _refusal(response: requests.Response) -> str:
    status = response.status_code
    if status == 407:
        return _PROXY_SIGN_IN
    if status == 511:
        return "this network asks you to sign in (HTTP 511). Do so with a browser, and run again."
    if status in (401, 403):
        return f"access is refused (HTTP {status}). Check any password or token in `url`."
    if status in _BUSY or status >= 500:
        asked = response.headers.get("Retry-After", "")
        when = f"in {asked} s" if asked.isdecimal() else "later"
        return f"the server is busy or down (HTTP {status}). Run again {when}."
    return f"HTTP {status}. Correct `url`."


def _failure(error: Exception) -> ConjuraError:
    """The messages of requests quote the whole address, so none of them is passed on."""
    if isinstance(error, requests.exceptions.ProxyError):
        if "Tunnel connection failed: 407" in str(error):
            return DataError(_PROXY_SIGN_IN)
        return UnreachableError(
            "your proxy gives no way through. Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY."
        )
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return DataError(
            "the server's certificate cannot be verified. If this network has a sign-in page, sign "
            "in with a browser. If it inspects traffic, set REQUESTS_CA_BUNDLE to a file that "
            "holds its certificate."
        )
    if "CA certificate bundle" in str(error) or "[X509" in str(error):
        return DataError(
            "the file of trusted certificates is absent or holds none. "
            "Correct or unset REQUESTS_CA_BUNDLE and CURL_CA_BUNDLE."
        )
    if isinstance(error, requests.exceptions.SSLError):
        return DataError("no secure connection could be made. Check `url`, and your proxy.")
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return UnreachableError("it gives no answer.")
    return DataError(f"{type(error).__name__}. Correct `url`.")
