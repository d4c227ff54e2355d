"""Messages on a socket, for both sides: framing, limits and the checksum."""

import hashlib
import socket
import time
from typing import Any, TypeVar, cast

import msgspec
import numpy as np

T = TypeVar("T")
Message = dict[str, Any]

DEEPEST = 32
_NOT_OPENERS = bytes(set(range(256)) - set(b"[{"))
_NOT_MARKS = bytes(set(range(256)) - set(b'[]{}"'))
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")], _STEPS[list(b"]}")] = 1, -1
_decode = msgspec.json.Decoder(Message).decode
_decode_verbatim = msgspec.json.Decoder(Message, float_hook=msgspec.Raw).decode


class GarbledError(Exception):
    """The peer broke the protocol. The message completes the sentence "It sent ..."."""


class Wire:
    """A socket that carries messages. A read raises TimeoutError at its deadline, or EOFError."""

    def __init__(self, connected: socket.socket) -> None:
        self.socket = connected
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, body: bytes, seconds: float, after: bytes = b"") -> None:
        self.socket.settimeout(seconds)
        self.socket.sendall(b"".join((len(body).to_bytes(4), body, after)))

    def receive(self, longest: int, deadline: float) -> bytearray:
        length = int.from_bytes(self.read(4, deadline))
        if length > longest:
            raise GarbledError(f"a length of {length:,} bytes, where the limit is {longest:,}")
        return self.read(length, deadline)

    def read(self, size: int, deadline: float) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            self.socket.settimeout(max(deadline - time.monotonic(), 1e-6))
            if not (count := self.socket.recv_into(rest)):
                raise EOFError
            rest = rest[count:]
        return data

    def has_news(self, seconds: float) -> bool | None:
        """Wait for a byte without reading it.

        Return whether one came, or None if the peer has gone.
        """
        try:
            self.socket.settimeout(seconds)
            return bool(self.socket.recv(1, socket.MSG_PEEK)) or None
        except (TimeoutError, BlockingIOError):
            return False
        except OSError:
            return None


def parse(body: bytes | bytearray) -> Message:
    """Parse one JSON object, and drop its null members."""
    if _is_too_deep(body):
        raise GarbledError(f"JSON that is nested more than {DEEPEST} deep")
    try:
        return without_nulls(_decode(body))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise GarbledError(f"something that is not one JSON object ({error})") from None


def typed(message: Message, kind: type[T] | Any) -> T:
    try:
        return cast(T, msgspec.convert(message, kind))
    except msgspec.ValidationError as error:
        raise GarbledError(f"a message that breaks the protocol ({str(error)[:200]})") from None


def without_nulls(message: Message) -> Message:
    return {
        name: without_nulls(value) if type(value) is dict else value
        for name, value in message.items()
        if value is not None
    }


def encode(message: Message) -> bytes:
    """Encode a message in the canonical form."""
    return msgspec.json.encode(message, order="sorted", enc_hook=_as_builtin)


def signed(request: Message) -> bytes:
    canonical = encode(request)
    digest = hashlib.sha256(canonical).hexdigest().encode()
    return b'%b,"payload_sha256":"%b"}' % (canonical[:-1], digest)


def checksum(body: bytes | bytearray) -> str:
    """Hash a request that `parse` has accepted. Its numbers are hashed as they were written."""
    request = _decode_verbatim(body)
    request.pop("payload_sha256", None)
    return hashlib.sha256(encode(request)).hexdigest()


def _is_too_deep(body: bytes | bytearray) -> bool:
    if len(body.translate(None, _NOT_OPENERS)) <= DEEPEST:
        return False
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_MARKS), np.uint8)
    in_string = np.logical_xor.accumulate(marks == ord('"'))
    return bool(_STEPS[marks[~in_string]].cumsum(dtype=np.int32).max(initial=0) > DEEPEST)


def _as_builtin(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")
