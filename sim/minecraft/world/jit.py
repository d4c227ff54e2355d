"""Compiles the world's inner loops, and keeps the result on disk."""

import logging
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# There is no fast-math, which would let the result depend on the processor. Nothing is allocated,
# so arrays need no reference counts.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
_DATA = ("data.toml", "data.py", "state.py", "shapes.toml", "textures.py", "sprites.py")


def compiled(function: F) -> F:
    """Compile a function that Python calls."""
    folders = (Path(__file__).parent, Path(function.__code__.co_filename).parent)
    function.__qualname__ += f"_{_fingerprint(folders):08x}"  # This names its file in the cache.
    return cast(F, numba.njit(cache=True, **_OPTIONS)(function))


def kernel(function: F) -> F:
    """Inline a function into the compiled code that calls it.

    Called from Python, it runs as Python.
    """
    return cast(F, register_jitable(forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)(function))


class _Notice(event.Listener):  # type: ignore[misc]
    """Warns that compiling has begun, since half a minute of silence would look like a hang."""

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("demoreel.sim."):
            _give_notice()

    def on_end(self, ended: Any) -> None:
        pass


@cache
def _give_notice() -> None:
    logging.getLogger("demoreel").warning(
        "Compiling the built-in world. Later runs are spared this."
    )


event.register("numba:compile", _Notice())


@cache
def _fingerprint(folders: tuple[Path, ...]) -> int:
    """numba notices a change to a function's own file, but not to what it calls or reads."""
    paths = (path for folder in folders for path in sorted(folder.iterdir()) if path.is_file())
    texts = ((path.name, path.read_bytes()) for path in paths)
    used = (text for name, text in texts if name in _DATA or b"jit " in text or b"numba" in text)
    return zlib.crc32(b"".join(used))
