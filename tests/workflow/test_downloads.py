import hashlib
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from conjura.core.errors import DataError, UnreachableError
from conjura.data.download import can_be_had, fetch
from tests.workflow.folder import LENGTHS

CONTENT = LENGTHS.encode()
SHA256 = hashlib.sha256(CONTENT).hexdigest()
ONLINE = {"CONJURA_OFFLINE": "0"}


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests += 1
        self.send_error(405)

    def do_GET(self):
        self.server.requests += 1
        manner = self.server.manners.pop(0) if self.server.manners else "whole"
        if manner == "absent":
            self.send_error(404)
            return
        body = b"<html>Sign in</html>" if manner == "page" else CONTENT
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if manner == "half" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    for name in ("CONJURA_OFFLINE", "CONJURA_MIRROR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr("conjura.data.download._PAUSE_SECONDS", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as serving:
        serving.manners, serving.requests = [], 0
        serving.url = (
            f"http://me:it's-hunter2@127.0.0.1:{serving.server_port}/fish.csv?token=s3cret"
        )
        threading.Thread(target=serving.serve_forever, args=(0.02,), daemon=True).start()
        yield serving
        serving.shutdown()


@pytest.fixture
def silent_url():
    """A port of our own that is bound and does not listen."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}/fish.csv"


def configure(folder, url, **settings):
    folder.configure(
        datasets={"fish": {"url": url, "sha256": SHA256, "credit": "The hatchery"}},
        studies={
            "coin": {"kind": "proportion", "successes": 1, "trials": 3},
            "fish": {"kind": "mean", "data": "fish", "value": "length"},
        },
        **settings,
    )


@pytest.mark.parametrize("manner", ["half", "page"])
def test_a_partial_or_wrong_download_gives_both_sums_and_leaves_nothing(server, tmp_path, manner):
    server.manners = [manner] * 3
    with pytest.raises(
        DataError, match=rf"/fish.csv has SHA-256 [0-9a-f]{{64}}, .* {SHA256}"
    ) as error:
        fetch(server.url, SHA256, tmp_path / "fish.csv")
    assert "hunter2" not in str(error.value)
    assert list(tmp_path.iterdir()) == []
    server.manners = [manner]
    fetch(server.url, SHA256, tmp_path / "fish.csv")
    assert (tmp_path / "fish.csv").read_bytes() == CONTENT


def test_only_silence_counts_as_unreachable(server, silent_url, tmp_path):
    server.manners = ["absent"] * 3
    assert can_be_had(server.url, tmp_path / "fish.csv")
    with pytest.raises(DataError, match="HTTP 404"):
        fetch(server.url, SHA256, tmp_path / "fish.csv")
    assert not can_be_had(silent_url, tmp_path / "fish.csv")
    with pytest.raises(UnreachableError, match="CONJURA_MIRROR"):
        fetch(silent_url, SHA256, tmp_path / "fish.csv")


def test_the_mirror_comes_first_and_is_verified(server, tmp_path, monkeypatch):
    monkeypatch.setenv("CONJURA_MIRROR", str(tmp_path))
    (tmp_path / "fish.csv").write_bytes(CONTENT + b"1,c\n")
    with pytest.raises(DataError, match=SHA256):
        fetch(server.url, SHA256, tmp_path / "raw/fish.csv")
    (tmp_path / "fish.csv").write_bytes(CONTENT)
    fetch(server.url, SHA256, tmp_path / "raw/fish.csv")
    assert (tmp_path / "raw/fish.csv").read_bytes() == CONTENT
    assert server.requests == 0


def test_a_skipped_study_is_completed_later_and_no_secret_is_published(folder, server):
    configure(folder, server.url, offline="skip")
    skipped = folder.run()
    assert skipped.studies == {"coin"}
    assert "Left out, as their data cannot be reached: fish" in skipped.stderr
    assert "data/raw/fish.csv" in (folder / "results/report.html").read_text().split("<nav")[0]
    assert server.requests == 0
    folder.call("verify")

    completed = folder.run(env=ONLINE)
    assert completed.studies == {"fish"}
    assert "Left out" not in (folder / "results/report.html").read_text()
    asked = server.requests
    assert folder.run(env=ONLINE).written == set()
    assert server.requests == asked

    trace = folder.call("trace", "results/studies/fish/posteriors.png").stdout
    assert f"address: http://127.0.0.1:{server.server_port}/fish.csv\n" in trace
    assert "The hatchery" in trace
    folder.call("pack", "deposit.zip")
    with zipfile.ZipFile(folder / "deposit.zip") as archive:
        published = [completed.text.encode(), *map(archive.read, archive.namelist())]
    for secret in ("hunter2", "s3cret"):
        assert not any(secret.encode() in content for content in published)


def test_a_404_is_an_error_even_when_skipping(folder, server):
    server.manners = ["absent"] * 3
    configure(folder, server.url, offline="skip")
    assert "Failed: fish: Cannot download" in folder.run(status=1, env=ONLINE).stderr


def test_only_the_download_needs_the_network(folder, silent_url):
    configure(folder, silent_url)
    folder.run("--dry-run", env=ONLINE)
    run = folder.run(status=1, env=ONLINE)
    assert "gives no answer" in run.stderr
    assert "results/studies/coin/posterior.csv" in run.written


def test_a_file_put_there_by_hand_is_verified_and_never_deleted(folder, silent_url):
    configure(folder, silent_url)
    target = "results/studies/fish/posterior.csv"
    folder.write("data/raw/fish.csv", LENGTHS)
    folder.run("--forceall", target)
    folder.run("--delete-all-output")
    assert not (folder / target).exists()
    assert (folder / "data/raw/fish.csv").read_text() == LENGTHS
    folder.write("data/raw/fish.csv", LENGTHS + "1,c\n")
    stderr = folder.run(target, status=1).stderr
    assert SHA256 in stderr
    assert hashlib.sha256(CONTENT + b"1,c\n").hexdigest() in stderr
    assert (folder / "data/raw/fish.csv").read_text() == LENGTHS + "1,c\n"
