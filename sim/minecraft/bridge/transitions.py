"""Converts a backend's transition to a reply and back, without loss."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.minecraft.bridge.protocol import Frame, Image, Transition
from demoreel.sim.minecraft.bridge.wire import GarbledError, Message, typed, without_nulls
from demoreel.sim.minecraft.envs.backend import BackendObservation, BackendTransition

_NEAREST = "nearest_hostile_distance"  # None in process, and -1 on the wire.


def to_reply(transition: BackendTransition, image: Image) -> tuple[Message, bytes]:
    """Return the message, and the bytes that follow it."""
    seen, info = transition.observation, without_nulls(transition.info)
    assert seen.rgb is not None
    pixels, (height, width, _) = seen.rgb.tobytes(), seen.rgb.shape
    frame = {"bytes": len(pixels)} if image.binary else {"data": pixels}
    info.get("privileged_context", {}).setdefault(_NEAREST, -1.0)
    observation = {
        "rgb": {"encoding": "raw_rgb8", "width": width, "height": height, **frame},
        **{name: getattr(seen, name) for name in BackendObservation.__slots__ if name != "rgb"},
    }
    reply = {
        "observation": observation,
        "terminated": transition.terminated,
        "truncated": transition.truncated,
        "events": transition.events,
        "info": info,
    }
    return reply, pixels if image.binary else b""


def from_reply(
    reply: Message, image: Image, read: Callable[[int], bytearray]
) -> tuple[BackendTransition, str | None]:
    """Return the transition and the state hash. `read` reads the bytes that follow the message."""
    checked: Transition = typed(reply, Transition)
    seen, info = checked.observation, reply.get("info", {})
    observation = BackendObservation(
        _pixels(seen.rgb, image, read),
        np.array(seen.vitals, np.float32),
        np.array(seen.pose, np.float32),
        np.array(seen.inventory_ids, np.int32),
        np.array(seen.inventory_counts, np.int32),
        seen.equipped_slot,
        seen.ui_mode,
        seen.tick,
        seen.world_seed,
    )
    if "control_source" in info:
        info.setdefault("human_action", None)
    if (context := info.get("privileged_context")) and context.get(_NEAREST, -1) == -1:
        context[_NEAREST] = None
    ends, events = (checked.terminated, checked.truncated), reply.get("events", [])
    return BackendTransition(observation, *ends, events, info), checked.state_hash


def _pixels(frame: Frame, image: Image, read: Callable[[int], bytearray]) -> NDArray[np.uint8]:
    if (frame.width, frame.height) != (image.width, image.height):
        raise GarbledError(
            f"a frame of {frame.width}x{frame.height} in place of {image.width}x{image.height}"
        )
    size = 3 * image.width * image.height
    if (found := frame.bytes if frame.data is None else len(frame.data)) != size:
        raise GarbledError(f"a frame of {found or 0} bytes in place of {size}")
    pixels = read(size) if frame.data is None else frame.data
    return np.frombuffer(pixels, np.uint8).reshape(image.height, image.width, 3)
