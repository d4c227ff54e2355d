"""MuJoCo under both simulators: how it draws, and what its state is."""

import hashlib
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes.util import find_library
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from demoreel.schemas.errors import InputError

_GPUS = ("dri/renderD*", "nvidia[0-9]*")


def choose_graphics() -> None:
    """Before MuJoCo is imported. robosuite would take EGL, which fails with no GPU."""
    if sys.platform == "linux" and "mujoco" not in sys.modules and "MUJOCO_GL" not in os.environ:
        has_gpu = any(any(Path("/dev").glob(device)) for device in _GPUS)
        if not (has_gpu and find_library("EGL")) and find_library("OSMesa"):
            os.environ["MUJOCO_GL"] = "osmesa"


def require_graphics() -> None:
    """After robosuite is imported, which settles MUJOCO_GL."""
    library = {"egl": "EGL", "osmesa": "OSMesa"}.get(os.environ.get("MUJOCO_GL", ""))
    if library and not find_library(library):
        raise InputError(
            f"The cameras need the {library} library, which is not installed. With a GPU, install "
            "Debian's libegl1. Without one, install libosmesa6 and set MUJOCO_GL=osmesa."
        )


def take_graphics(simulator: Any) -> None:
    """robosuite draws into, and frees from, whichever context was made last in the process."""
    if context := getattr(simulator.sim, "_render_context_offscreen", None):
        context.gl_ctx.make_current()


def free_graphics(simulator: Any) -> None:
    """Before a reset. Left to the garbage collector, it would take the next context's textures."""
    take_graphics(simulator)
    if simulator.hard_reset and not simulator.deterministic_reset:
        simulator.sim._render_context_offscreen = None


@contextmanager
def hushed() -> Iterator[None]:
    """robosuite logs a dozen lines about optional parts whenever it builds a robot."""

    def is_error(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.ERROR

    logger = logging.getLogger("robosuite_logs")
    logger.addFilter(is_error)
    try:
        yield
    finally:
        logger.removeFilter(is_error)


def state_hash(simulator: Any) -> str:
    """It has the actuators' controls, through which the controllers' own state shows."""
    import mujoco  # Only after choose_graphics.

    model, data = simulator.sim.model._model, simulator.sim.data._data
    parts = mujoco.mjtState.mjSTATE_INTEGRATION
    state = np.empty(mujoco.mj_stateSize(model, parts))
    mujoco.mj_getState(model, data, state, parts)
    return hashlib.blake2b(state.tobytes(), digest_size=16).hexdigest()


def versions(*packages: str) -> str:
    return ", ".join(f"{name} {version(name)}" for name in (*packages, "robosuite", "mujoco"))
