"""Handles MuJoCo's graphics and state for both robosuite and RoboCasa."""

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
    """Choose OSMesa if there is no GPU, where robosuite's EGL fails.

    Call this before importing MuJoCo.
    """
    if sys.platform == "linux" and "mujoco" not in sys.modules and "MUJOCO_GL" not in os.environ:
        has_gpu = any(any(Path("/dev").glob(device)) for device in _GPUS)
        if not (has_gpu and find_library("EGL")) and find_library("OSMesa"):
            os.environ["MUJOCO_GL"] = "osmesa"


def require_graphics() -> None:
    """Raise if the graphics library is missing. Call this after robosuite has set MUJOCO_GL."""
    library = {"egl": "EGL", "osmesa": "OSMesa"}.get(os.environ.get("MUJOCO_GL", ""))
    if library and not find_library(library):
        raise InputError(
            f"The cameras need the {library} library, which is not installed. With a GPU, install "
            "Debian's libegl1. Without one, install libosmesa6 and set MUJOCO_GL=osmesa."
        )


def take_graphics(simulator: Any) -> None:
    """Make this simulator's context current. robosuite uses whichever context was made last."""
    if context := getattr(simulator.sim, "_render_context_offscreen", None):
        context.gl_ctx.make_current()


def free_graphics(simulator: Any) -> None:
    """Free the context before a reset.

    The garbage collector would free the next context's textures.
    """
    take_graphics(simulator)
    if simulator.hard_reset and not simulator.deterministic_reset:
        simulator.sim._render_context_offscreen = None


@contextmanager
def hushed() -> Iterator[None]:
    """Hide the dozen lines about optional parts that robosuite logs whenever it builds a robot."""

    def is_error(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.ERROR

    logger = logging.getLogger("robosuite_logs")
    logger.addFilter(is_error)
    try:
        yield
    finally:
        logger.removeFilter(is_error)


def state_hash(simulator: Any) -> str:
    """Hash MuJoCo's state.

    It includes the actuators' controls, which reflect the controllers' state.
    """
    import mujoco  # Only after choose_graphics.

    model, data = simulator.sim.model._model, simulator.sim.data._data
    parts = mujoco.mjtState.mjSTATE_INTEGRATION
    state = np.empty(mujoco.mj_stateSize(model, parts))
    mujoco.mj_getState(model, data, state, parts)
    return hashlib.blake2b(state.tobytes(), digest_size=16).hexdigest()


def versions(*packages: str) -> str:
    return ", ".join(f"{name} {version(name)}" for name in (*packages, "robosuite", "mujoco"))
