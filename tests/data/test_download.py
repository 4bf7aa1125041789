import hashlib
import shutil
import ssl
import subprocess
from types import SimpleNamespace

import pytest

from conjura.core.errors import DataError, UnreachableError
from conjura.data.download import can_be_had, fetch
from tests.data.servers import CONTENT, DROP, HALF, PACKED, PAGE, SHA256, answer, serving


@pytest.fixture
def path(tmp_path):
    return tmp_path / "raw/fish.csv"


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that urllib3 would have slept."""
    asked = []
    monkeypatch.setattr("urllib3.util.retry.time.sleep", asked.append)
    return asked


def refusal(url, path, kind=DataError):
    with pytest.raises(kind) as error:
        fetch(url, SHA256, path)
    assert not list(path.parent.iterdir())
    assert "hunter2" not in str(error.value)
    assert "s3cret" not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize(("manner", "remedy"), [(HALF, "broke off"), (PAGE, "sign-in page")])
def test_a_partial_or_wrong_download_gives_both_sums(server, path, manner, remedy):
    server.manners = [manner] * 3
    message = refusal(server.url, path)
    assert hashlib.sha256(manner[1][: manner[2]]).hexdigest() in message
    assert SHA256 in message
    assert remedy in message
    server.manners = [manner]
    fetch(server.url, SHA256, path)
    assert path.read_bytes() == CONTENT


def test_another_file_is_not_taken_for_a_sign_in_page(server, path):
    server.manners = [answer(body=b"a,b\n", Content_Type="text/html")] * 3
    assert "now holds another file" in refusal(server.url, path)


def test_a_busy_server_is_given_the_time_that_it_asks_for(server, path, waits, capsys):
    server.manners = [answer(429, Retry_After=7), answer(503, Retry_After=45), DROP]
    fetch(server.url, SHA256, path)
    assert waits[:2] == [7, 45]
    assert "trying again in 45 s" in capsys.readouterr().err
    assert path.read_bytes() == CONTENT


@pytest.mark.parametrize("headers", [{}, {"Retry_After": "soon"}])
@pytest.mark.parametrize("status", [429, 503])
def test_a_server_that_stays_busy_gets_half_a_minute(server, path, waits, status, headers):
    server.manners = [answer(status, **headers)] * 6
    message = refusal(server.url, path)
    assert waits == [2, 4, 8, 16]
    assert f"busy or down (HTTP {status}). Run again later" in message
    assert "`url`" not in message


def test_an_hour_is_not_waited_for(server, path, waits):
    server.manners = [answer(429, Retry_After=3600)]
    assert "Run again in 3600 s" in refusal(server.url, path)
    assert (server.requests, waits) == (1, [])


@pytest.mark.parametrize(
    ("status", "words"), [(404, "Correct `url`"), (403, "token"), (511, "asks you to sign in")]
)
def test_a_refusal_is_an_answer_and_is_not_asked_for_again(server, path, status, words):
    server.manners = [answer(status)] * 2
    assert can_be_had(server.url, path)
    assert words in refusal(server.url, path)
    assert server.requests == 2


def test_silence_is_unreachable(silent_url, path):
    assert not can_be_had(silent_url, path)
    assert "CONJURA_MIRROR" in refusal(silent_url, path, UnreachableError)


@pytest.mark.parametrize("manner", [answer(delay=3.2), DROP, answer(503, Retry_After=60)])
def test_a_slow_or_flaky_server_that_drops_head_is_reachable(server, path, waits, manner):
    server.manners = [manner]
    assert can_be_had(server.url, path)
    assert waits == []


@pytest.mark.parametrize(
    ("sent", "pinned"), [(PACKED, PACKED), (PACKED, CONTENT), (CONTENT, CONTENT)]
)
def test_the_checksum_says_whether_gzip_is_the_file_or_its_wrapping(server, path, sent, pinned):
    server.manners = [answer(body=sent, Content_Encoding="gzip")]
    fetch(server.url, hashlib.sha256(pinned).hexdigest(), path)
    assert path.read_bytes() == pinned
    assert (server.requests, list(path.parent.iterdir())) == (1, [path])


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_wants_a_password(server, silent_url, path, monkeypatch, scheme):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv(f"{scheme}_proxy", server.origin)
    server.manners = [answer(407)] * 9
    url = silent_url.replace("http", scheme)
    assert can_be_had(url, path)
    assert "proxy asks for a user and a password" in refusal(url, path)


def test_a_proxy_that_is_down(server, silent_url, path, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", silent_url)
    assert "Check HTTPS_PROXY" in refusal(server.url, path, UnreachableError)


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl to make a certificate")
    folder = tmp_path_factory.mktemp("certificates")
    for name in ("own", "other"):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
            f"-subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    (folder / "text").write_text("No certificate\n")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "own", folder / "own.key")
    with serving(context) as server:
        yield SimpleNamespace(url=server.url, folder=folder)


@pytest.mark.usefixtures("online")
@pytest.mark.parametrize(
    ("bundle", "words"),
    [("absent", "is absent"), ("text", "holds none"), ("other", "cannot be verified")],
)
def test_a_bad_bundle_of_certificates(secure, path, monkeypatch, bundle, words):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(secure.folder / bundle))
    assert can_be_had(secure.url, path)
    assert words in refusal(secure.url, path)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(secure.folder / "own"))
    fetch(secure.url, SHA256, path)
    assert path.read_bytes() == CONTENT


def test_the_mirror_comes_first_and_is_verified(server, path, tmp_path, monkeypatch):
    monkeypatch.setenv("CONJURA_MIRROR", str(tmp_path))
    (tmp_path / "fish.csv").write_bytes(CONTENT + b"1,c\n")
    assert SHA256 in refusal(server.url, path)
    (tmp_path / "fish.csv").write_bytes(CONTENT)
    fetch(server.url, SHA256, path)
    assert path.read_bytes() == CONTENT
    assert server.requests == 0
