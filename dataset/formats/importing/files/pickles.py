"""Reads pickles that hold only containers, numbers, text and NumPy arrays of those.

NumPy's constructors trust their arguments, so a pickle never reaches them. The pickle calls
stand-ins that only record the arguments, and the arrays are built from those afterwards.
"""

import io
import pickle
import pickletools
from collections.abc import Callable
from typing import Any

import numpy as np

from demoreel.dataset.formats.importing.files.folder import reading
from demoreel.dataset.formats.importing.files.text import MOST_DEPTH
from demoreel.schemas.errors import InputError

_SHARING = 64  # By repeating references, a pickle may grow to this many times its own size.
_SIMPLE = (type(None), bool, int, float, str, bytes, bytearray)


class _Call:
    def __init__(self, name: str, arguments: tuple[Any, ...]) -> None:
        self.name, self.arguments = name, arguments
        self.state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _noted(name: str) -> Callable[..., _Call]:
    return lambda *arguments: _Call(name, arguments)


_NUMPY = {
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    *(
        (f"numpy.{core}.{module}", name)
        for core in ("core", "_core")
        for module, name in (
            ("multiarray", "_reconstruct"),
            ("multiarray", "scalar"),
            ("numeric", "_frombuffer"),
        )
    ),
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in _NUMPY:
            return _noted(name)
        if (module, name) == ("collections", "OrderedDict"):
            return lambda: {}  # noqa: PIE807  (`dict` itself would take arguments)
        if (module, name) == ("_codecs", "encode"):  # Older protocols store bytes this way.
            return lambda text, _: str.encode(text, "latin1")
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not plain data")


def plain_pickle(data: bytes, name: str) -> Any:
    failures = (pickle.UnpicklingError, EOFError, AttributeError, OverflowError)
    with reading(name, "Nothing in it was run", *failures):
        # Parsing also checks each stated length, before the unpickler allocates memory for it.
        for code, argument, _ in pickletools.genops(data):
            if code.name.endswith("PUT") and isinstance(argument, int) and argument > len(data):
                raise pickle.UnpicklingError("it is no pickle that Python wrote")
        return _Builder(name, _SHARING * len(data)).built(_Unpickler(io.BytesIO(data)).load(), 0)


class _Builder:
    def __init__(self, name: str, budget: int) -> None:
        self._name, self._budget = name, budget

    def built(self, value: Any, depth: int) -> Any:
        self._budget -= 1 + (len(value) if isinstance(value, str | bytes | bytearray) else 0)
        if depth > MOST_DEPTH or self._budget < 0:
            raise InputError(f"{self._name} is nested or repeats itself beyond the limit")
        if isinstance(value, _SIMPLE):
            return value
        if isinstance(value, dict):
            return {self.built(k, depth + 1): self.built(v, depth + 1) for k, v in value.items()}
        if isinstance(value, list | tuple | set | frozenset):
            return type(value)(self.built(item, depth + 1) for item in value)
        return self._array(value, depth + 1)

    def _array(self, call: Any, depth: int) -> Any:
        match call:
            case _Call(name="scalar", arguments=(dtype, data)):
                return self._array(_Call("_frombuffer", (data, dtype, (), "C")), depth).item()
            case _Call(name="_reconstruct", state=(_, _, _, _, list(objects))):
                return self.built(objects, depth)
            case _Call(name="_reconstruct", state=(_, shape, dtype, by_columns, data)):
                order: Any = "F" if by_columns else "C"
            case _Call(name="_frombuffer", arguments=(data, dtype, shape, order)):
                pass
            case _:
                raise pickle.UnpicklingError("it holds something that is not plain data")
        return np.frombuffer(self.built(data, depth), _dtype(dtype)).reshape(shape, order=order)


def _dtype(call: Any) -> np.dtype[Any]:
    match call:
        case _Call(name="dtype", arguments=(str(code), *_), state=(_, str(order), *_)):
            if (dtype := np.dtype(order + code)).kind in "biufSU":
                return dtype
    raise pickle.UnpicklingError("it holds an array that is not of numbers or text")
