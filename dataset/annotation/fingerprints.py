"""Fingerprints a function, so that `annotate` notices when the function has changed."""

import dis
import inspect
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType
from typing import Any

from demoreel.dataset.storage.caches import digest_of

_SIMPLE = (bool, int, float, str, bytes, type(None))


def name_of(function: Any) -> str:
    if isinstance(function, partial):
        return name_of(function.func)
    return str(getattr(function, "__qualname__", type(function).__qualname__))


def fingerprint(function: Any) -> str:
    """Hash a function's code, and the plain numbers and text that the code reads.

    The hash leaves out objects, such as a model's weights, and the functions that the code calls.
    """
    return digest_of(list(_parts(function)))


def _parts(function: Any) -> Iterator[Any]:
    if isinstance(function, partial):
        yield from filter(_is_simple, (*function.args, *sorted(function.keywords.items())))
        yield from _parts(function.func)
        return
    called = function if inspect.isroutine(function) else type(function).__call__
    called = getattr(function, "forward", called)  # A torch module's code is in `forward`.
    if not isinstance(code := getattr(called, "__code__", None), CodeType):
        yield name_of(function)
        return
    steps = list(_instructions(code))
    yield from ((step.opname, step.argval) for step in steps if _is_simple(step.argval))
    values = dict(called.__globals__)
    for name, cell in zip(code.co_freevars, called.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable is not bound yet.
            values[name] = cell.cell_contents
    read, written = (
        {step.argval for step in steps if step.opname in (f"{verb}_GLOBAL", f"{verb}_DEREF")}
        for verb in ("LOAD", "STORE")
    )
    defaults = *(called.__defaults__ or ()), *(called.__kwdefaults__ or {}).items()
    yield from filter(
        _is_simple, (*defaults, *(values.get(name) for name in sorted(read - written)))
    )


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        yield from _instructions(inner) if isinstance(inner, CodeType) else ()


def _is_simple(value: Any) -> bool:
    return all(map(_is_simple, value)) if type(value) is tuple else isinstance(value, _SIMPLE)
