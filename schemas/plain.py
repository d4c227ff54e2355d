"""Converts Python values to JSON and back, for infos, env arguments and reset options.

A value that JSON lacks is written as an object with one key, which starts with `$`.
"""

import base64
import enum
import math
import reprlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from demoreel.schemas.leaves import as_numbers

OPAQUE = "$repr"
WITHHELD = "$withheld"
_DEEPEST = 32
_CONTAINERS = (dict, list, tuple, set, frozenset, Mapping)
_FLAT = frozenset({bool, int, float, np.bool_, np.int64, np.float32, np.float64, np.ndarray})
_short = reprlib.Repr()
_short.maxother = _short.maxstring = 200


def to_plain(value: Any, parents: tuple[int, ...] = ()) -> Any:
    """Return a copy that JSON can hold. This never fails: an unknown object becomes its `repr`."""
    kind = type(value)
    if kind is bool or value is None:
        return value
    if kind is float:
        return value if math.isfinite(value) else {"$float": repr(value)}
    if kind is int:
        return value if value.bit_length() < 64 else {"$int": hex(value)}
    if kind is str:
        return value if _is_unicode(value) else {"$str": _base64(_utf8(value))}
    if isinstance(value, _CONTAINERS):
        if id(value) in parents or len(parents) >= _DEEPEST:
            return {OPAQUE: "..."}
        return _container(value, (*parents, id(value)))
    return _other(value, parents)


def _container(value: Any, parents: tuple[int, ...]) -> Any:
    if not isinstance(value, Mapping):
        items = [to_plain(item, parents) for item in value]
        return {"$tuple": items} if isinstance(value, tuple) else items
    if all(type(key) is str and key[:1] != "$" and _is_unicode(key) for key in value):
        return {key: to_plain(item, parents) for key, item in value.items()}
    return {"$dict": [[to_plain(k, parents), to_plain(v, parents)] for k, v in value.items()]}


def _other(value: Any, parents: tuple[int, ...]) -> Any:
    if isinstance(value, enum.Enum):
        return to_plain(value.value, parents)
    for base in (float, int, str):
        if isinstance(value, base):
            return to_plain(base(value))
    if isinstance(value, bytes | bytearray):
        return {"$bytes": _base64(bytes(value))}
    if isinstance(value, np.generic) and not isinstance(value.item(), np.generic):
        return to_plain(value.item(), parents)
    if hasattr(type(value), "detach") and (tensor := as_numbers(value)) is not None:
        value = tensor
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
        return {"$array": [value.dtype.str, list(value.shape), _base64(value.tobytes())]}
    if isinstance(value, np.ndarray) and id(value) not in parents:
        return to_plain(value.tolist(), (*parents, id(value)))
    return {OPAQUE: _utf8(_short.repr(value)).decode(errors="replace")}


def from_plain(value: Any) -> Any:
    """Undo `to_plain`. It builds only numbers, text, bytes, containers and numeric arrays.

    What `to_plain` could not have made stays as it is.
    """
    if not isinstance(value, dict | list):
        return value
    try:
        return _built(value)
    except (ValueError, TypeError, OverflowError, SyntaxError, RecursionError):
        return value


def _built(value: dict[str, Any] | list[Any]) -> Any:
    match value:
        case list():
            return [from_plain(item) for item in value]
        case {"$float": str(text)}:
            return float(text)
        case {"$int": str(text)}:
            return int(text, 16)
        case {"$str": str(text)}:
            return base64.b64decode(text).decode(errors="surrogatepass")
        case {"$bytes": str(text)}:
            return base64.b64decode(text)
        case {"$tuple": list(items)}:
            return tuple(from_plain(items))
        case {"$dict": list(pairs)}:
            return {_hashable(from_plain(key)): from_plain(item) for key, item in pairs}
        case {"$array": [str(dtype), list(shape), str(data)]} if np.dtype(dtype).kind in "biufc":
            return np.frombuffer(base64.b64decode(data), dtype).reshape(shape).copy()
        case {"$repr": str(text)} | {"$withheld": str(text)}:
            return text
    return {key: from_plain(item) for key, item in value.items()}


def is_whole(plain: Any) -> bool:
    """Say whether `from_plain` gives back the original, with no part replaced by a description."""
    return not (_holds(plain, OPAQUE) or is_withheld(plain))


def is_withheld(plain: Any) -> bool:
    """Say whether a credential or a path has been taken out of a value."""
    return _holds(plain, WITHHELD)


def _holds(plain: Any, marker: str) -> bool:
    if isinstance(plain, dict):
        return marker in plain or any(_holds(item, marker) for item in plain.values())
    return isinstance(plain, list) and any(_holds(item, marker) for item in plain)


def to_json(value: Any) -> str:
    if type(value) is dict and (flat := _flat_json(value)):
        return flat
    # Most infos are plain already, and proving that by a round trip is far quicker than a walk.
    with suppress(Exception):
        text = msgspec.json.encode(value).decode()
        shallow = text.count("{") + text.count("[") <= _DEEPEST
        if shallow and '"$' not in text and msgspec.json.decode(text) == value:
            return text
    return msgspec.json.encode(to_plain(value)).decode()


def _flat_json(value: dict[Any, Any]) -> str | None:
    """Encode a dict of numbers and arrays quickly. Return None if it needs `to_plain`."""
    if _FLAT.issuperset(map(type, value.values())):
        with suppress(TypeError, ValueError, OverflowError):
            if "$" not in "".join(value) and b":null" not in (data := _encode_flat(value)):
                return data.decode()
    return None


def _from_numpy(value: Any) -> Any:
    if type(value) is not np.ndarray:
        return bool(value) if type(value) is np.bool_ else value.item()
    if value.dtype.kind not in "biufc":
        raise TypeError
    return {"$array": [value.dtype.str, value.shape, value.tobytes()]}  # msgspec writes base64.


_encode_flat = msgspec.json.Encoder(enc_hook=_from_numpy).encode


def from_json(text: str) -> Any:
    return from_plain(msgspec.json.decode(text))


def _hashable(key: Any) -> Any:
    if isinstance(key, list | tuple):
        return tuple(map(_hashable, key))
    return key if not isinstance(key, dict | np.ndarray) else repr(key)


def _is_unicode(text: str) -> bool:
    return text.isascii() or _utf8(text).decode(errors="replace") == text


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
