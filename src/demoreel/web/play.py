"""The page on which a human plays."""

import asyncio
import io
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Self

import msgspec
import numpy as np
from aiohttp import WSCloseCode, WSMsgType, web
from numpy.typing import NDArray
from PIL import Image

from demoreel.collect.actors import Status
from demoreel.schemas.controls import Controls
from demoreel.schemas.errors import InputError
from demoreel.schemas.pictures import as_rgb, is_image
from demoreel.web.input import Event, Input, View
from demoreel.web.server import LocalServer

_LARGEST_MESSAGE = 1024
_FINISHED, _TAKEN = 4000, 4001  # Close codes that play.js knows.


class Focus(msgspec.Struct, tag="focus"):
    """The page has the pointer, or has lost it."""

    playing: bool


_decode = msgspec.json.Decoder(Event | Focus).decode


class PlayPage:
    """A browser page with pointer lock, keyboard and mouse. Give it to `collect_episodes`.

    It listens on loopback from the moment it is made; open `url` to play. The game runs only
    while the page has the pointer. `name` is recorded as who played. `on_ready`, such as
    `webbrowser.open`, is called with the link once there is something to see.
    """

    def __init__(
        self,
        name: str = "anonymous",
        *,
        port: int = 0,
        on_ready: Callable[[str], object] | None = None,
    ) -> None:
        self.name = name
        self._on_ready = on_ready
        self._input = Input()
        self._input_lock = threading.Lock()
        self._playing = threading.Event()
        self._shown: tuple[NDArray[np.uint8], Status] | None = None
        self._view = View()
        self._due = 0.0
        self._changed = asyncio.Event()
        self._socket: web.WebSocketResponse | None = None
        self._closed = False
        self._server = LocalServer("play", [web.get("/socket", self._serve)], port)
        self.url = self._server.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def show(self, observation: Any, status: Status) -> None:
        parts = observation if isinstance(observation, Mapping) else {"rgb": observation}
        rgb = _picture(parts)
        in_screen, slot = bool(parts.get("ui_mode", 0)), int(parts.get("equipped_slot", 0))
        self._view = View(in_screen, slot, rgb.shape[1] / rgb.shape[0])
        first, self._shown = self._shown is None, (rgb, status)
        self._server.soon(self._changed.set)
        if first and self._on_ready:
            self._on_ready(self.url)

    def controls(self) -> Controls:
        """Wait until the step is due and the player is there, and give the input since the last."""
        assert self._shown
        period = self._shown[1].seconds_per_step
        time.sleep(max(self._due - time.monotonic(), 0))
        if not self._playing.is_set():
            while not self._playing.wait(0.5):  # Windows sees Ctrl-C only between waits.
                pass
            self._due = time.monotonic()
        # Keep to the beat, but never rush to make up for a late step.
        self._due = max(self._due + period, time.monotonic() + period / 2)
        with self._input_lock:
            return self._input.take(self._view)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            if socket := self._socket:
                self._server.run(socket.close(code=_FINISHED))
            self._server.close()

    async def _serve(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(
            timeout=1, heartbeat=2, compress=False, max_msg_size=_LARGEST_MESSAGE
        )
        await socket.prepare(request)
        if self._socket is not None:
            await socket.close(code=_TAKEN)
            return socket
        self._socket = socket
        self._changed.set()
        sender = asyncio.create_task(self._keep_sending(socket))
        try:
            async for message in socket:
                if message.type is WSMsgType.TEXT:
                    self._receive(_decode(message.data))
        except msgspec.DecodeError:
            await socket.close(code=WSCloseCode.UNSUPPORTED_DATA)
        finally:
            sender.cancel()
            self._receive(Focus(playing=False))
            self._socket = None
        return socket

    def _receive(self, message: Event | Focus) -> None:
        with self._input_lock:
            if isinstance(message, Focus):
                self._input.release_all()
                (self._playing.set if message.playing else self._playing.clear)()
            elif self._playing.is_set():
                self._input.add(message)

    async def _keep_sending(self, socket: web.WebSocketResponse) -> None:
        """Only the latest frame is ever sent, so a slow link skips frames and does not lag."""
        with suppress(ConnectionError):
            while await self._changed.wait():
                self._changed.clear()
                if self._shown:
                    rgb, status = self._shown
                    await socket.send_str(msgspec.json.encode(status).decode())
                    await socket.send_bytes(_png(rgb))


def _picture(parts: Mapping[str, Any]) -> NDArray[np.uint8]:
    for part in (parts.get("rgb"), *parts.values()):
        if isinstance(part, np.ndarray) and is_image(part.shape, part.dtype):
            return as_rgb(part).copy()  # The env may reuse its buffer.
    raise InputError("The observation holds no 8-bit picture, so there is nothing to play by.")


def _png(rgb: NDArray[np.uint8]) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()
