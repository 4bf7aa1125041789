"""A server on loopback that answers each request in the next of the manners that a test lists."""

import gzip
import hashlib
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

CONTENT = b"length,site\n30,a\n31,b\n35,a\n33,b\n36,a\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()
PACKED = gzip.compress(CONTENT, mtime=0)


def answer(status=200, body=CONTENT, *, sent=None, delay=0, **headers):
    return status, body, sent, delay, headers


DROP = "drop"
HALF = answer(sent=len(CONTENT) // 2)
PAGE = answer(body=b"<html>Sign in</html>")


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        """Closes the connection without a word."""

    def do_GET(self):
        self.server.requests += 1
        manner = self.server.manners.pop(0) if self.server.manners else answer()
        if manner == DROP:
            return
        status, body, sent, delay, headers = manner
        threading.Event().wait(delay)
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body[:sent])

    def do_CONNECT(self):
        """As a proxy, it answers for itself and connects to nothing."""
        self.do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def serving(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.manners, server.requests = [], 0
        server.origin = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.url = server.origin.replace("//", "//me:it's-hunter2@") + "/fish.csv?token=s3cret"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def online(monkeypatch):
    for name in ("CONJURA_OFFLINE", "CONJURA_MIRROR", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def server(online):  # noqa: ARG001
    with serving() as started:
        yield started


@pytest.fixture
def silent_url(online):  # noqa: ARG001
    """A port of our own that is bound and does not listen."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}/fish.csv"
