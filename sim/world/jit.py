"""Compiles the world's inner loops, and keeps the result on disk."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

_CONSTANTS = ("data.toml", "data.py", "state.py", "shapes.toml", "textures.py", "sprites.py")


def compiled(function: F) -> F:
    """For a function that allocates nothing, so that its arrays need no reference counts.

    There is no fast-math, which would let the result depend on the processor.
    """
    folders = (Path(__file__).parent, Path(function.__code__.co_filename).parent)
    function.__qualname__ += f"_{_fingerprint(folders):08x}"  # This names its file in the cache.
    return cast(F, numba.njit(cache=True, error_model="numpy", _nrt=False)(function))


@cache
def _fingerprint(folders: tuple[Path, ...]) -> int:
    """numba notices a change to a function's own file, but not to what it calls or reads."""
    paths = (path for folder in folders for path in sorted(folder.iterdir()) if path.is_file())
    texts = ((path.name, path.read_bytes()) for path in paths)
    return zlib.crc32(b"".join(t for name, t in texts if name in _CONSTANTS or b"\n@compiled" in t))
