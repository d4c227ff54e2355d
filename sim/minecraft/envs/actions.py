"""The action spaces that a Minecraft env can have. Each converts to and from controls."""

import reprlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from gymnasium import Space, spaces

from demoreel.schemas.codecs import ActionCodec, action_codec
from demoreel.schemas.errors import DECODE_LABELS, InputError, choices
from demoreel.schemas.leaves import as_numbers
from demoreel.sim.minecraft import spaces as minecraft
from demoreel.sim.minecraft.codecs.fine import FineCodec
from demoreel.sim.minecraft.codecs.survival import SurvivalCodec
from demoreel.sim.minecraft.codecs.vpt import SCREEN_HEIGHT_DEGREES, SCREEN_WIDTH_DEGREES, VptCodec
from demoreel.sim.minecraft.controls import Controls, as_stored
from demoreel.sim.minecraft.keys import SLOT_KEYS
from demoreel.sim.minecraft.scheme import MOVE_THRESHOLD

_HELD = ("jump", "sneak", "sprint", "attack", "use", "inventory")
BUTTONS = ("forward", "back", "left", "right", *_HELD, *SLOT_KEYS)
_CAMERA_SETTINGS = {
    "camera_binsize": "bin_size",
    "camera_maxval": "maximum",
    "camera_mu": "mu",
    "camera_quantization_scheme": "scheme",
}


class ActionType(Protocol):
    space: Space[Any]
    codec: ActionCodec  # What a new store discretises with.

    def checked(self, action: Any) -> Any:
        """Return the action as a member of the space, or raise InputError."""

    def to_controls(self, action: Any, in_screen: bool) -> Controls: ...

    def to_action(self, controls: Controls) -> Any: ...


class SurvivalActions:
    def __init__(self) -> None:
        self.space: Space[Any] = minecraft.action_space()
        self.codec: ActionCodec = FineCodec()
        self._layout = (self.space.shape, self.space.dtype)

    def checked(self, action: Any) -> Any:
        array = as_numbers(action)
        if array is None or (array := array.squeeze()).shape != self.space.shape:
            raise InputError(
                f"An action is 15 whole numbers, or Controls, not {reprlib.repr(action)}. "
                + DECODE_LABELS
            )
        return array

    def to_controls(self, action: Any, in_screen: bool) -> Controls:
        is_plain = type(action) is np.ndarray and (action.shape, action.dtype) == self._layout
        return _survival_controls(tuple((action if is_plain else self.checked(action)).tolist()))

    def to_action(self, controls: Controls) -> Any:
        return SurvivalCodec().encode_one(controls)


@lru_cache(maxsize=1024)
def _survival_controls(action: tuple[int, ...]) -> Controls:
    return SurvivalCodec().decode_one(action)


class AgentActions:
    """MineStudio's "agent" type: an index of buttons, and one of camera moves."""

    def __init__(self, codec: VptCodec) -> None:
        buttons, camera = (spaces.MultiDiscrete([size]) for size in codec.nvec)
        self.space: Space[Any] = spaces.Dict(buttons=buttons, camera=camera)
        self.codec: ActionCodec = codec
        self._codec = codec

    def checked(self, action: Any) -> Any:
        parts = _parts(action, ("buttons", "camera"))
        return {key: _numbers(parts.get(key), key, 1) for key in ("buttons", "camera")}

    def to_controls(self, action: Any, in_screen: bool) -> Controls:
        indices = np.concatenate(list(self.checked(action).values()))
        return Controls.from_array(self._codec.decode(indices, in_screen))

    def to_action(self, controls: Controls) -> Any:
        buttons, camera = self.codec.encode(controls.to_array())[:, None]
        return {"buttons": buttons, "camera": camera}


class EnvActions:
    """MineStudio's "env" type: each button, and the camera's pitch and yaw in degrees."""

    def __init__(self, codec: ActionCodec) -> None:
        parts: dict[str, Space[Any]] = {button: spaces.Discrete(2) for button in BUTTONS}
        self.space: Space[Any] = spaces.Dict(parts | {"camera": spaces.Box(-180, 180, (2,))})
        self.codec: ActionCodec = codec

    def checked(self, action: Any) -> Any:
        """Return the action with every key present. A key that was left out is idle."""
        parts = _parts(action, (*BUTTONS, "camera"))
        buttons = {key: _numbers(parts.get(key, 0), key, 1).item() for key in BUTTONS}
        camera = _numbers(parts.get("camera", (0, 0)), "camera", 2)
        for key, value in buttons.items():
            if value not in (0, 1):
                raise InputError(f"The action's {key!r} must be 0 or 1, not {value}.")
        if not (np.abs(camera) <= 180).all():
            raise InputError(f"The action's 'camera' must be from -180 to 180, not {camera}.")
        down = {key: int(value) for key, value in buttons.items()}
        return down | {"camera": camera.astype(np.float32)}

    def to_controls(self, action: Any, in_screen: bool) -> Controls:
        down = self.checked(action)
        pitch, yaw = down["camera"].tolist()
        slots = (slot for slot, key in enumerate(SLOT_KEYS) if down[key])
        named = {key: down[key] for key in _HELD} | {
            "move_x": down["right"] - down["left"],
            "move_z": down["forward"] - down["back"],
            "hotbar_slot": max(slots, default=-1),
        }
        if in_screen:
            named |= {"primary_click": named.pop("attack"), "secondary_click": named.pop("use")}
            named |= {
                "cursor_x_delta": yaw / SCREEN_WIDTH_DEGREES,
                "cursor_y_delta": pitch / SCREEN_HEIGHT_DEGREES,
            }
        else:
            named |= {"yaw_delta": yaw, "pitch_delta": pitch}
        return as_stored(Controls.from_mapping(named))

    def to_action(self, controls: Controls) -> Any:
        return as_buttons(controls)


def as_buttons(controls: Controls) -> dict[str, Any]:
    """Convert controls to an action of the "env" type."""
    c = controls
    down = {key: getattr(c, key) for key in _HELD} | {
        "forward": c.move_z > MOVE_THRESHOLD,
        "back": c.move_z < -MOVE_THRESHOLD,
        "left": c.move_x < -MOVE_THRESHOLD,
        "right": c.move_x > MOVE_THRESHOLD,
        "attack": c.attack or c.primary_click,
        "use": c.use or c.secondary_click,
        **{key: c.hotbar_slot == slot for slot, key in enumerate(SLOT_KEYS)},
    }
    pitch = c.pitch_delta + c.cursor_y_delta * SCREEN_HEIGHT_DEGREES
    camera = np.clip([pitch, c.yaw_delta + c.cursor_x_delta * SCREEN_WIDTH_DEGREES], -180, 180)
    return {key: int(down[key]) for key in BUTTONS} | {"camera": camera.astype(np.float32)}


def action_type_named(name: str, camera_config: Any) -> ActionType:
    known = ("survival", "env", "agent")
    if name not in known:
        raise InputError(f"There is no action_type {name!r}. {choices(name, known)}")
    if name == "survival":
        if camera_config is not None:
            raise InputError("camera_config needs action_type='agent' or 'env'.")
        return SurvivalActions()
    if not (isinstance(camera_config, Mapping | None) or hasattr(camera_config, "__dict__")):
        raise InputError(
            f"camera_config is a dict of {', '.join(_CAMERA_SETTINGS)}, not {camera_config!r}."
        )
    given = camera_config if isinstance(camera_config, Mapping | None) else vars(camera_config)
    named = {_CAMERA_SETTINGS.get(key, str(key)): value for key, value in (given or {}).items()}
    codec = action_codec("vpt", **named)
    assert isinstance(codec, VptCodec)
    if name == "agent":
        return AgentActions(codec)
    return EnvActions(FineCodec() if camera_config is None else codec)


def _parts(action: Any, known: tuple[str, ...]) -> Mapping[str, Any]:
    if not isinstance(action, Mapping):
        raise InputError(
            f"An action is a dict, or Controls, not {reprlib.repr(action)}. {DECODE_LABELS}"
        )
    for key in action.keys() - set(known):
        if np.any(action[key]):  # MineStudio's own have a few more keys, which are idle.
            raise InputError(f"An action has no {key!r}. {choices(key, known)}")
    return action


def _numbers(value: Any, key: str, size: int) -> Any:
    array = as_numbers(value)
    if array is None or array.size != size:
        raise InputError(
            f"The action's {key!r} must be {size} number{'s' * (size > 1)}, not {value!r}."
        )
    return array.reshape(size)
