"""A real MinIO on loopback, and a proxy in front of it that adds delay and faults.

    def test_it(bucket):              # An s3:// URL with nothing under it yet.
        record(bucket, [0, 1])

    def test_that(bucket, proxy):     # Requests now go through the proxy.
        proxy.fault = once(lambda request: request.is_commit, LOSE_REPLY)

The fixtures set the environment, which `machine.run` and `machine.running` pass on. A process from
`machine.processes` has its server's, so give it `settings()` to put in `os.environ`.
"""

import asyncio
import os
import re
import secrets
import socket
import subprocess
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import unquote

import pytest

import machine

BUCKET = "stores"
USER, PASSWORD = "demoreel", "only-on-loopback"

# What a proxy's `fault` may give for a request, besides None or an HTTP status to answer with.
LOSE_REQUEST = "lose the request"
LOSE_REPLY = "lose the reply"
CUT_REPLY = "cut the reply short"
IGNORE_CONDITION = "ignore If-None-Match"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(folder, program="minio", host="127.0.0.1", prefix=()):
    """Gives the port of a server that has one empty bucket. `prefix` may enter a namespace."""
    (folder / "data" / BUCKET).mkdir(parents=True, exist_ok=True)
    port = free_port()
    words = [*prefix, program, "server", "--quiet", "--address", f"{host}:{port}"]
    words += ["--certs-dir", folder / "certs", folder / "data"]
    environment = {
        "HOME": str(folder),
        "PATH": os.environ["PATH"],
        "MINIO_ROOT_USER": USER,
        "MINIO_ROOT_PASSWORD": PASSWORD,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "MINIO_CI_CD": "1",  # It then reserves less memory.
    }
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def is_ready():
        assert server.poll() is None, (folder / "minio.log").read_text()
        with suppress(OSError), direct.open(f"http://{host}:{port}/minio/health/cluster"):
            return True
        time.sleep(0.05)
        return False

    with (
        (folder / "minio.log").open("w") as log,
        subprocess.Popen(words, env=environment, stdout=log, stderr=log) as server,
    ):
        try:
            machine.wait_for(is_ready)
            yield port
        finally:
            server.kill()


def environment_for(port, folder, host="127.0.0.1"):
    """That of a machine which keeps its journals and its cache in `folder`."""
    return {
        "AWS_ENDPOINT_URL": f"http://{host}:{port}",
        "AWS_ACCESS_KEY_ID": USER,
        "AWS_SECRET_ACCESS_KEY": PASSWORD,
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_METADATA_ENDPOINT": f"http://{host}:{port}",  # Should the credentials ever be lost.
        "AWS_SHARED_CREDENTIALS_FILE": str(folder / "credentials"),
        "AWS_CONFIG_FILE": str(folder / "config"),
        "NO_PROXY": host,
        "DEMOREEL_JOURNAL": str(folder / "journals"),
        "DEMOREEL_CACHE": str(folder / "cache"),
    }


def settings():
    """What another process needs of this one's environment."""
    wanted = ("AWS_", "DEMOREEL_", "NO_PROXY")
    return {name: value for name, value in os.environ.items() if name.startswith(wanted)}


def set_environment(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
        monkeypatch.setitem(machine.ENVIRONMENT, name, str(value))


def objects(url):
    """A store's files through obstore itself, to look at them or to damage them."""
    from obstore.store import S3Store

    endpoint = os.environ["AWS_ENDPOINT_URL"]
    assert endpoint.startswith("http://127.0.0.1:")
    keys = {"access_key_id": USER, "secret_access_key": PASSWORD}
    return S3Store.from_url(url, endpoint=endpoint, client_options={"allow_http": True}, **keys)


def names_in(url, folder=None):
    return sorted(each["path"] for each in objects(url).list(folder).collect())


@pytest.fixture(scope="session")
def minio_port(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("minio"), machine.program("minio")) as port:
        yield port


@pytest.fixture
def bucket(minio_port, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
        monkeypatch.delitem(machine.ENVIRONMENT, name, raising=False)
    set_environment(monkeypatch, **environment_for(minio_port, tmp_path / "machine"))
    return f"s3://{BUCKET}/{secrets.token_hex(4)}/store"


@pytest.fixture
def proxy(bucket, minio_port, monkeypatch):
    with Proxy(minio_port) as running:
        set_environment(monkeypatch, AWS_ENDPOINT_URL=f"http://127.0.0.1:{running.port}")
        yield running


@dataclass(frozen=True)
class Request:
    method: str
    path: str  # With its query.
    range: str | None

    @property
    def is_commit(self):
        return self.method == "PUT" and bool(re.search(r"/log/\d{12}\.json$", self.path))


def once(applies, fault):
    """A `fault` for the first request that a function accepts."""
    left = [fault]
    return lambda request: left.pop() if left and applies(request) else None


class Proxy:
    """Holds each request for `delay` seconds, lists it in `requests`, and asks `fault` about it."""

    def __init__(self, upstream, delay=0.0):
        self.delay, self.fault, self.requests = delay, lambda request: None, []
        self.rate = None  # The bytes a second at which it takes in a request's body.
        self.most_at_once = self._at_once = 0
        self._upstream = upstream
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.port = self._listener.getsockname()[1]
        self._loop, self._stop = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def _run(self):
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._listen())

    async def _listen(self):
        server = await asyncio.start_server(self._serve, sock=self._listener, backlog=1024)
        await self._stop.wait()
        server.close()

    async def _serve(self, incoming, answers):
        with _closing(answers):
            replies, outgoing = await asyncio.open_connection(
                "127.0.0.1", self._upstream, limit=2**20
            )
            with _closing(outgoing):
                while await self._pass_one(incoming, answers, replies, outgoing):
                    await answers.drain()

    async def _pass_one(self, incoming, answers, replies, outgoing):
        """Whether the connection goes on."""
        head, body = await _message(incoming, rate=self.rate)
        method, path, _ = head.decode().split(" ", 2)
        self.requests.append(request := Request(method, unquote(path), _header(head, "range")))
        self._at_once += 1
        self.most_at_once = max(self.most_at_once, self._at_once)
        await asyncio.sleep(self.delay)
        self._at_once -= 1
        fault = self.fault(request)
        if fault == LOSE_REQUEST:
            return False
        if isinstance(fault, int):
            answers.write(b"HTTP/1.1 %d Fault\r\nContent-Length: 0\r\n\r\n" % fault)
            return True
        if fault == IGNORE_CONDITION and _header(head, "if-none-match"):
            # The header is signed, so it cannot just be left out.
            await asyncio.to_thread(self._overwrite, request.path, body)
            answers.write(b'HTTP/1.1 200 OK\r\nETag: "0"\r\nContent-Length: 0\r\n\r\n')
            return True
        outgoing.write(head + body)
        head, body = await _message(replies, has_body=method != "HEAD")
        if head.startswith(b"HTTP/1.1 412"):  # MinIO then hangs up without saying so.
            head = head.replace(b"\r\n", b"\r\nConnection: close\r\n", 1)
        if fault != LOSE_REPLY:
            answers.write(head + (body[: len(body) // 2] if fault == CUT_REPLY else body))
        return fault not in (LOSE_REPLY, CUT_REPLY) and _header(head, "connection") != "close"

    def _overwrite(self, path, body):
        objects(f"s3://{BUCKET}").put(path.removeprefix(f"/{BUCKET}/"), body)


@contextmanager
def _closing(writer):
    with suppress(OSError, EOFError, asyncio.CancelledError):
        yield
    writer.close()


def _header(head, name):
    found = re.search(rb"\r\n%s: *([^\r]*)" % name.encode(), head, re.IGNORECASE)
    return found and found[1].decode()


async def _message(stream, has_body=True, rate=None):
    head, body = await stream.readuntil(b"\r\n\r\n"), b""
    if has_body and _header(head, "transfer-encoding") == "chunked":
        size = None
        while size != 0:
            size = int(line := await stream.readline(), 16)
            body += line + await stream.readexactly(size + 2)
    elif has_body:
        size = int(_header(head, "content-length") or 0)
        while left := size - len(body):
            body += (part := await stream.readexactly(min(left, rate // 20) if rate else left))
            await asyncio.sleep(len(part) / rate if rate else 0)
    return head, body
