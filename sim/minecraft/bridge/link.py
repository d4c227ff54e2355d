"""A client's connection to a game: the handshake, numbered requests and keeping it alive."""

import gc
import logging
import math
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar
from weakref import WeakSet

from demoreel.schemas.errors import DemoreelError, InputError
from demoreel.sim.minecraft.bridge.protocol import (
    CONTRACTS,
    NUMBERED,
    BridgeError,
    Greeting,
    Refusal,
)
from demoreel.sim.minecraft.bridge.wire import (
    GarbledError,
    Message,
    Wire,
    encode,
    parse,
    signed,
    typed,
)

T = TypeVar("T")
# Takes a reply, and a function that reads the bytes after it.
Reader = Callable[[Message, Callable[[int], bytearray]], T]

KEEP_ALIVE_SECONDS = 30.0  # Servers hang up after 130.
PATIENCE_SECONDS = 3.0  # After this long, warn that the game is waiting for a person.
_GOODBYE_SECONDS = 2.0
_LONGEST_TEXT = 4 * 2**20  # Bytes in a reply, not counting its frame.
_OUT_OF_STEP = "Something between the two is altering messages. Call reset() to connect again."
_REMEDIES = {
    "no_world": "Load a single-player world, wait until you can see it, and try again.",
    "busy": "Close the other client, or give the port of another game.",
    **dict.fromkeys(("bad_session", "bad_checksum", "bad_step_id"), _OUT_OF_STEP),
}
# minecraft-gym's mod has no codes.
_PHRASES = {
    "single-player": "no_world",
    "must be loaded": "no_world",
    "session_id": "bad_session",
    "payload_sha256": "bad_checksum",
    "step_id": "bad_step_id",
}


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Link:
    """A connection to a game. It hangs up if it is unsure what the game did, and never resends."""

    def __init__(
        self, address: Address, timeout: float, protocols: tuple[int, ...] = (2, 1)
    ) -> None:
        self.address, self._timeout = address, timeout
        self.longest_frame = 0  # In bytes, as base64.
        self.holds_game = False  # If true, the game may stay frozen until it is told to close.
        self._owner = os.getpid()
        # The garbage collector may call `close` in a thread that holds the lock.
        self._lock, self._ended = threading.RLock(), threading.Event()
        self._why_ended = f"The connection to {address} is closed. Call reset() to connect again."
        self._session: str | None = None
        self._step_id, self._last_used = 0, time.monotonic()
        _require_no_other(address)
        self._wire = Wire(_connect(address, timeout))
        try:
            self.greeting = self._greet(protocols)
        except BaseException:
            self._hang_up()
            raise
        self._session = self.greeting.session_id if self._protocol == 2 else None
        _LINKS.add(self)
        threading.Thread(target=self._keep_alive, name="demoreel keep-alive", daemon=True).start()

    def is_open(self) -> bool:
        if self._ended.is_set() or os.getpid() != self._owner:
            return False
        if not self._lock.acquire(timeout=_GOODBYE_SECONDS):  # A thread may be waiting for good.
            return False
        try:
            return self._wire.has_news(0) is False
        finally:
            self._lock.release()

    def ask(self, kind: str, members: Message | None = None, seconds: float = 0) -> None:
        """Send a request whose reply says only that it is done."""
        self.request(kind, members or {}, lambda reply, read: None, seconds)

    def request(self, kind: str, members: Message, reader: Reader[T], seconds: float = 0) -> T:
        """Send a request, and read its reply with `reader`.

        `seconds` is the time that the game may take beyond the time-out. It is inf if the game may
        wait for a person.
        """
        with self._lock:
            if self._ended.is_set():
                raise BridgeError(self._why_ended, "unreachable")
            body = self._encoded(kind, members)
            self.holds_game |= kind == "reset"
            try:
                return self._exchange(kind, body, reader, self._timeout + seconds)
            except _RefusedError as refused:
                raise self._explained(refused.refusal) from None
            except (OSError, EOFError, GarbledError) as error:
                self._why_ended = self._describe(error, kind)
                self._hang_up()
                code = "garbled" if isinstance(error, GarbledError) else "no_answer"
                raise BridgeError(self._why_ended, code) from None
            except BaseException:  # After Ctrl-C, the reply would be taken for the next one's.
                self._hang_up()
                raise

    def close(self) -> None:
        """Release the game, and hang up. minecraft-gym's mod stays frozen unless it is told."""
        if os.getpid() != self._owner:  # A forked copy must leave the parent's game alone.
            return
        self._timeout = min(self._timeout, _GOODBYE_SECONDS)
        try:
            if self.holds_game and self.is_open():
                self.ask("close")
            elif self.holds_game:
                self._hang_up()
                again = Link(self.address, self._timeout)
                again.holds_game = again.is_open()
                again.close()
        except DemoreelError:
            pass  # The game has gone.
        finally:
            self.holds_game = False
            self._hang_up()

    def _greet(self, protocols: tuple[int, ...]) -> Greeting:
        self._protocol, *older = protocols
        try:
            return self.request("hello", {}, self._read_greeting)
        except DemoreelError:
            if self._ended.is_set() or not older:
                raise
        return self._greet(tuple(older))

    def _read_greeting(self, reply: Message, read: object) -> Greeting:
        greeting: Greeting = typed(reply, Greeting)
        self._protocol = greeting.protocol_version
        if self._protocol == 2 and greeting.session_id is None:
            raise GarbledError("a greeting with no session_id")
        for name, ours in CONTRACTS.items():
            if getattr(greeting, name) not in (None, ours):
                raise GarbledError(f"the {name} {getattr(greeting, name)!r} in place of {ours!r}")
        return greeting

    def _encoded(self, kind: str, members: Message) -> bytes:
        request = {"type": kind, "protocol_version": self._protocol, **members}
        try:
            if self._protocol == 1:
                return encode(request)
            if kind == "hello":
                return encode(request | CONTRACTS)
            number = {"step_id": self._step_id} if kind in NUMBERED else {}
            return signed(request | number | {"session_id": self._session})
        except (TypeError, ValueError) as error:
            raise InputError(f"That {kind} cannot be sent to the game: {error}.") from None

    def _exchange(self, kind: str, body: bytes, reader: Reader[T], seconds: float) -> T:
        self._wire.send(body, self._timeout)
        if seconds == math.inf:
            self._wait_for_person()
            seconds = self._timeout
        deadline = time.monotonic() + seconds
        reply = parse(self._wire.receive(self.longest_frame + _LONGEST_TEXT, deadline))
        self._last_used = time.monotonic()
        if reply.get("ok") is not True:
            raise _RefusedError(typed(reply, Refusal))
        if self._session and kind in NUMBERED:
            for name, ours in {"session_id": self._session, "step_id": self._step_id}.items():
                if reply.get(name) != ours:
                    raise GarbledError(f"the {name} {reply.get(name)!r:.60} in place of {ours!r}")
            self._step_id += 1
        return reader(reply, lambda size: self._wire.read(size, deadline))

    def _wait_for_person(self) -> None:
        if self._wire.has_news(PATIENCE_SECONDS) is False:
            logging.getLogger("demoreel").warning(
                "The game is paused, or its window is not in front. Click in it to go on."
            )
            while self._wire.has_news(PATIENCE_SECONDS) is False:
                pass

    def _explained(self, refusal: Refusal) -> BridgeError | InputError:
        said = refusal.error[:1000].rstrip(".")
        code = refusal.code or next((c for text, c in _PHRASES.items() if text in said), None)
        remedy = _REMEDIES.get(code or "", "")
        message = f"The game at {self.address} says: {said}. {remedy}".rstrip()
        if code in ("command_failed", "bad_request"):
            return InputError(message)
        if remedy == _OUT_OF_STEP or code in ("bad_message", "busy"):
            self._why_ended = message
            self._hang_up()
        return BridgeError(message, code)

    def _describe(self, error: Exception, kind: str) -> str:
        if isinstance(error, GarbledError):
            return (
                f"{self.address} sent {error}. Check that the port is the bridge mod's, and not "
                "the game's own or another program's, and run `demoreel conform` against it."
            )
        if not isinstance(error, TimeoutError):
            return (
                f"The game at {self.address} hung up before it had answered a {kind}. If it has "
                "quit or crashed, start it again and load the world. Then reset."
            )
        remedy = (
            "Another client may be connected to it: close that one. Or else"
            if kind == "hello"
            else "If it is paused, go back to the game, where F3+P stops it pausing. If it is slow,"
        )
        return (
            f"The game at {self.address} did not answer a {kind} in time. {remedy} "
            f"raise bridge_timeout from {self._timeout:g} seconds."
        )

    def _keep_alive(self) -> None:
        kind = "keepalive" if "keepalive" in self.greeting.capabilities else "hello"
        while not self._ended.wait(KEEP_ALIVE_SECONDS / 2):
            if time.monotonic() - self._last_used >= KEEP_ALIVE_SECONDS / 2:
                with suppress(DemoreelError):  # If the link has ended, the next request says why.
                    self.ask(kind)

    def _hang_up(self) -> None:
        self._ended.set()
        with suppress(OSError):  # Closing alone would leave it open in a forked process.
            self._wire.socket.shutdown(socket.SHUT_RDWR)
        self._wire.socket.close()


class _RefusedError(Exception):
    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal


_LINKS: WeakSet[Link] = WeakSet()


def _require_no_other(address: Address) -> None:
    """Refuse a second link to a game, which minecraft-gym's mod would leave to time out."""

    def is_taken() -> bool:
        return any(link.address == address and link.is_open() for link in list(_LINKS))

    if is_taken():
        gc.collect()  # The other env may be garbage, as when a notebook's cell is run again.
    if is_taken():
        raise BridgeError(
            f"Another env of this program is connected to {address}, and a game serves one at a "
            "time. Close that one, or give the port of another game.",
            "busy",
        )


def _connect(address: Address, timeout: float) -> socket.socket:
    try:
        connected = socket.create_connection((address.host, address.port), timeout)
    except ConnectionRefusedError:
        raise BridgeError(
            f"Nothing is listening at {address}. Start Minecraft with the bridge mod, or "
            "`demoreel serve`, and check the port.",
            "unreachable",
        ) from None
    except (OSError, UnicodeError) as error:
        raise BridgeError(
            f"{address} cannot be reached ({error}). Check the host.", "unreachable"
        ) from None
    connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # For waits with no time-out.
    return connected
