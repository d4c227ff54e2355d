"""The browser tabs that have the play page open. One plays, and the others watch."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from aiohttp import WSCloseCode, WSMessage, WSMsgType, web

from demoreel.web.messages import Claim, Drawn, Message, Run, decode
from demoreel.web.scene import PlayScene, PlaySetup
from demoreel.web.viewfinder import PagePicture

LARGEST_MESSAGE = 8192
MOST_TABS = 8
MESSAGES_PER_SECOND, BURST = 2000, 4000  # The page itself stays well below these.
_MOST_UNANSWERED = 4  # Updates. More would queue in a slow link, and the picture would lag.
_FINISHED, _FULL, _FAILED = 4000, 4001, 4002  # Close codes that link.js knows.


class _Tab:
    def __init__(self, socket: web.WebSocketResponse) -> None:
        self.socket = socket
        self.stale, self.gone = asyncio.Event(), asyncio.Event()
        self.listening = asyncio.timeout(None)  # It is cut short to dismiss the tab.
        self.close_code: int | None = None
        self.unanswered = 0
        self.refused = 0
        self.sent: dict[str, Any] = {}  # The large parts, which go only when they change.
        self._allowance, self._heard_at = float(BURST), time.monotonic()

    @property
    def is_flooding(self) -> bool:
        return self._allowance < 0

    def count_message(self) -> None:
        earned = (time.monotonic() - self._heard_at) * MESSAGES_PER_SECOND
        self._allowance = min(self._allowance + earned, BURST) - 1
        self._heard_at = time.monotonic()

    def is_news(self, part: str, value: object) -> bool:
        known, self.sent[part] = self.sent.get(part), value
        return known is not value


class Tabs:
    """It lives in the server's thread. `receive` hears the player's tab alone."""

    def __init__(self, receive: Callable[[Message], None]) -> None:
        self._receive = receive
        self._tabs: list[_Tab] = []
        self._player: _Tab | None = None
        self._scene = PlayScene()
        self._setup: PlaySetup | None = None
        self._picture: PagePicture | None = None

    def show(self, scene: PlayScene, setup: PlaySetup | None, picture: PagePicture | None) -> None:
        self._scene, self._setup, self._picture = scene, setup, picture
        self._update_all()

    def set_up(self, setup: PlaySetup) -> None:
        self.show(self._scene, setup, self._picture)

    async def close(self, has_failed: bool) -> None:
        code = _FAILED if has_failed else _FINISHED
        await asyncio.gather(*(self._dismiss(tab, code) for tab in self._tabs))

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(
            timeout=1, heartbeat=4, compress=False, max_msg_size=LARGEST_MESSAGE
        )
        await socket.prepare(request)
        if len(self._tabs) >= MOST_TABS:
            await socket.close(code=_FULL)
            return socket
        self._tabs.append(tab := _Tab(socket))
        self._seat(self._player or tab)
        sender = asyncio.create_task(self._keep_sending(tab))
        try:
            with suppress(TimeoutError):
                await self._listen(tab)
        finally:
            sender.cancel()
            self._tabs.remove(tab)
            if tab is self._player:
                self._receive(Run(playing=False))
                self._seat(None)
        if tab.close_code:
            await socket.close(code=tab.close_code)
        tab.gone.set()
        return socket

    async def _listen(self, tab: _Tab) -> None:
        async with tab.listening:
            async for message in tab.socket:
                tab.count_message()
                if tab.is_flooding:  # Dropping only some could leave a key down.
                    tab.close_code = WSCloseCode.POLICY_VIOLATION
                    break
                self._hear(tab, message)

    def _hear(self, tab: _Tab, raw: WSMessage) -> None:
        if (message := _understood(raw)) is None:
            tab.refused += 1
            tab.stale.set()
            return
        if isinstance(message, Drawn):
            tab.unanswered = max(tab.unanswered - message.updates, 0)
            tab.stale.set()
        if isinstance(message, Claim):
            self._seat(self._player or tab)
        elif tab is self._player and self._is_known(message):
            self._receive(message)

    def _is_known(self, message: Message) -> bool:
        control = getattr(message, "control", None)
        controls = self._setup.controls if self._setup else ()
        return control is None or any(known.name == control for known in controls)

    def _seat(self, player: _Tab | None) -> None:
        self._player = player
        self._update_all()

    def _update_all(self) -> None:
        for tab in self._tabs:
            tab.stale.set()

    async def _keep_sending(self, tab: _Tab) -> None:
        """Only the latest is ever sent, so a slow link skips pictures."""
        with suppress(ConnectionError):
            while await tab.stale.wait():
                tab.stale.clear()
                if tab.unanswered < _MOST_UNANSWERED:
                    await self._send_news(tab)

    async def _send_news(self, tab: _Tab) -> None:
        """An update is the size of its JSON, the JSON, and a picture if there is a new one."""
        role = "player" if tab is self._player else "watcher" if self._player else "heir"
        parts = {"scene": self._scene, "setup": self._setup, "role": role, "refused": tab.refused}
        news = {name: part for name, part in parts.items() if tab.is_news(name, part)}
        picture = self._picture if tab.is_news("picture", self._picture) else None
        if news or picture:
            text = msgspec.json.encode(news)
            tab.unanswered += 1
            pixels = picture.encoded if picture else b""
            await tab.socket.send_bytes(len(text).to_bytes(4, "little") + text + pixels)

    async def _dismiss(self, tab: _Tab, code: int) -> None:
        """From another task, aiohttp would hang up at once, and the browser could lose the code."""
        with suppress(ConnectionError, TimeoutError):
            async with asyncio.timeout(1):
                await self._send_news(tab)
        if tab in self._tabs and not tab.listening.expired():
            tab.close_code = code
            tab.listening.reschedule(0)
            with suppress(TimeoutError):
                await asyncio.wait_for(tab.gone.wait(), 2)


def _understood(raw: WSMessage) -> Message | None:
    if raw.type is WSMsgType.TEXT:
        with suppress(msgspec.DecodeError, RecursionError):
            message: Message = decode(raw.data)
            return message
    return None
