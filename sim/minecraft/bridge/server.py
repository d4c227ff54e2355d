"""Serves the built-in world to one client at a time."""

import logging
import socket
import socketserver
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from demoreel.schemas.arguments import whole
from demoreel.schemas.errors import InputError
from demoreel.sim.minecraft.bridge.link import Address
from demoreel.sim.minecraft.bridge.protocol import USUAL_HOST, USUAL_PORT
from demoreel.sim.minecraft.bridge.session import Session, refusal
from demoreel.sim.minecraft.bridge.wire import GarbledError, Wire
from demoreel.sim.minecraft.world.backend import WorldBackend

LONGEST_REQUEST = 2**20
IDLE_SECONDS = 130.0
MESSAGE_SECONDS = 10.0
_GRACE_SECONDS = 1.0
_MOST_CONNECTIONS = 16  # All but one are about to be refused.

logger = logging.getLogger("demoreel")


class Server(socketserver.ThreadingTCPServer):
    """A server for the built-in world.

    It listens once it is made, and answers in `serve_forever`.
    """

    # On Windows, reusing the address would let two servers share the port.
    allow_reuse_address = not hasattr(socket, "SO_EXCLUSIVEADDRUSE")
    request_queue_size = _MOST_CONNECTIONS

    def __init__(
        self,
        host: str = USUAL_HOST,
        port: int = USUAL_PORT,
        new_session: Callable[[], Session] = lambda: Session(WorldBackend()),
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._new_session = new_session
        self._turn = threading.Lock()
        self._connections: set[socket.socket] = set()
        if not host:  # The socket library would take that for every interface.
            raise InputError("The host is an address to listen at, such as 127.0.0.1.")
        wanted = Address(host, whole("The port", port, 0, 65_535))
        try:
            super().__init__((wanted.host, wanted.port), socketserver.BaseRequestHandler)
        except (OSError, TypeError) as error:
            raise InputError(
                f"Cannot listen at {wanted} ({error}). Give another port, or an address of this "
                "machine."
            ) from None
        self.address = Address(*self.socket.getsockname()[:2])

    def verify_request(self, request: Any, client_address: Any) -> bool:
        if has_room := len(self._connections) < _MOST_CONNECTIONS:
            self._connections.add(request)
        return has_room

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            with suppress(OSError):  # The client has gone.
                wire = Wire(request)
                if refused := self._take_turn(wire):
                    logger.warning("Refused a client: %s", refused[1])
                    _part_with(wire, refusal(*refused))
        finally:
            self._connections.discard(request)

    def server_close(self) -> None:
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        super().server_close()

    def _take_turn(self, wire: Wire) -> tuple[str, str] | None:
        """Serve one client.

        Return the code and text of the error that ends the connection, if any.
        """
        if not self._turn.acquire(timeout=_GRACE_SECONDS):
            return "busy", "Another client is connected, and a game serves one at a time."
        try:
            _converse(wire, self._new_session())
        except (EOFError, TimeoutError):
            return "bad_message", "Only part of a message came. Send it whole, after its length."
        except GarbledError as error:
            return "bad_message", f"That is {error}. Send a 4-byte length, then a JSON object."
        finally:
            self._turn.release()
        return None


def _converse(wire: Wire, session: Session) -> None:
    while wire.has_news(IDLE_SECONDS):
        request = wire.receive(LONGEST_REQUEST, time.monotonic() + MESSAGE_SECONDS)
        body, after = session.answer(request)
        try:
            wire.send(body, IDLE_SECONDS, after)
        except TimeoutError:  # The client is not reading, so it would not read an error either.
            return


def _part_with(wire: Wire, last_words: bytes) -> None:
    """Send a last message and drain the input. Closing with unread input could lose the message."""
    deadline = time.monotonic() + _GRACE_SECONDS
    wire.send(last_words, _GRACE_SECONDS)
    wire.socket.shutdown(socket.SHUT_WR)
    with suppress(EOFError):
        while time.monotonic() < deadline:
            wire.read(2**16, deadline)
