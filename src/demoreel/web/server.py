"""A web server for one person on this machine, in a thread of its own."""

import asyncio
import hmac
import secrets
import socket
import threading
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler

from demoreel.schemas.errors import InputError

T = TypeVar("T")

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class LocalServer:
    """Serves `static/<page>.html` and `routes` under a secret path, which `url` gives.

    The server listens on the first of `ports` that is free. Port 0 means any free port.
    """

    def __init__(self, page: str, routes: Iterable[web.RouteDef], ports: Sequence[int]) -> None:
        listener = _listen(*ports)
        self._token = secrets.token_urlsafe(16)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/{self._token}/"
        self._page = f"{page}.html"
        self._static = dict(_files_under(files("demoreel.web") / "static"))
        app = web.Application(middlewares=[self._guard])
        app.add_routes(web.route(r.method, f"/{{token}}{r.path}", r.handler) for r in routes)
        app.router.add_get("/{token}/{name:.*}", self._file)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.run(self._start(listener))

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Do something in the server's thread, and wait for it."""
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def soon(self, function: Callable[[], object]) -> None:
        self._loop.call_soon_threadsafe(function)

    def close(self) -> None:
        self.run(self._runner.cleanup())
        self.soon(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self, listener: socket.socket) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, listener).start()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # Any web site can make a browser call loopback, by its address or by a name of its own.
        # The port is not checked, since an SSH tunnel may change it.
        name = request.host.rsplit(":", 1)[0].strip("[]")
        own = f"http://{request.host}"
        if name not in _LOOPBACK_NAMES or request.headers.get("Origin", own) != own:
            raise web.HTTPForbidden(text="This page answers only to itself, at 127.0.0.1.")
        token = request.match_info.get("token", "").encode(errors="replace")
        if not hmac.compare_digest(token, self._token.encode()):
            raise web.HTTPForbidden(text="Open the whole link that demoreel printed.")
        response = await handler(request)
        if not response.prepared:  # A WebSocket's headers have been sent already.
            response.headers.update(_HEADERS)
        return response

    async def _file(self, request: web.Request) -> web.Response:
        name = request.match_info["name"] or self._page
        kind = _TYPES.get(name.rpartition(".")[2])
        if name not in self._static or kind is None:
            raise web.HTTPNotFound
        text = self._static[name].read_text(encoding="utf-8")
        return web.Response(text=text, content_type=kind)


def _files_under(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, Traversable]]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _files_under(entry, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, entry


def _listen(port: int, *others: int) -> socket.socket:
    if others:
        with suppress(InputError):
            return _listen(port)
        return _listen(*others)
    try:
        return socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError, TypeError) as error:
        why = "it is in use, or reserved" if isinstance(error, OSError) else "there is no such port"
        raise InputError(f"Cannot listen on port {port}: {why}. Give another, or 0.") from error
