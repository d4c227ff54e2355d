"""The base class of action codecs, and the helpers that they share."""

from bisect import bisect_left, bisect_right
from typing import Any, ClassVar

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from demoreel.schemas.errors import InputError
from demoreel.schemas.schemes import ControlValues


class ActionCodec(msgspec.Struct, frozen=True, kw_only=True, tag_field="name"):
    """The base class of codecs, which turn controls into discrete actions and back.

    A codec's fields are its settings, and a store keeps them. When a codec is chosen by name, a
    field called `space` or `scheme` is filled in from the store.
    """

    # The class of its controls, unless they are the env's own action.
    takes: ClassVar[type[ControlValues] | None] = None
    # Whether its actions can say more than controls do, so that a store keeps them as given.
    keeps_actions: ClassVar[bool] = False

    @property
    def name(self) -> str:
        """The name by which `action_codec` finds the codec."""
        return str(self.__struct_config__.tag)

    @property
    def nvec(self) -> NDArray[np.int64]:
        """The number of choices for each component of one action."""
        raise NotImplementedError

    def encode(self, controls: ArrayLike) -> NDArray[np.int64]:
        """Return the discrete actions that are nearest to the controls.

        Args:
            controls: One step's controls, or an array of controls with any leading axes.

        Example:
            actions = demoreel.action_codec("fine").encode(demoreel.Controls(move_z=1).to_array())
        """
        raise NotImplementedError

    def decode(self, actions: ArrayLike) -> NDArray[Any]:
        """Return the controls that discrete actions stand for.

        Args:
            actions: One step's action, or an array of actions with any leading axes.

        Example:
            episode = demoreel.open("data/wood")[0]
            controls = episode.spec.action_codecs[0].decode(episode["label_actions"])
        """
        raise NotImplementedError

    def carry(self, controls: ArrayLike, breaks: ArrayLike = ()) -> NDArray[Any]:
        """Round consecutive steps' controls, and add each step's rounding error to the next.

        Encoding the result keeps the sum of a slow motion, which would otherwise round to nothing.
        The part of a value that lies beyond the codec's range is not carried.

        Args:
            controls: The controls, with a row for each step.
            breaks: The steps at which the carried error is reset to zero.

        Example:
            codec = demoreel.action_codec("uniform", space=gym.spaces.Box(-1, 1, (1,)), bins=3)
            print(codec.carry(np.full((8, 1), 0.25)).sum())
        """
        return np.array(controls)

    def env_action(self, action: ArrayLike, observation: Any) -> Any:
        """Return what to give an env's `step` for one discrete action.

        `Spec.env_action` calls this method, and is what most programs need.

        Args:
            action: One step's discrete action.
            observation: The current observation, or None. Some codecs need it to tell whether a
                screen is open.

        Example:
            codec = demoreel.action_codec("uniform", space=gym.spaces.Box(-1, 1, (1,)), bins=3)
            print(codec.env_action([2], None))
        """
        return self.decode(action)

    def is_command(self, actions: ArrayLike) -> NDArray[np.bool_]:
        """For a codec that keeps actions, find the actions that controls cannot express."""
        return np.zeros(np.shape(actions), bool)

    @property
    def choice_names(self) -> tuple[str, ...]:
        """For a codec that keeps actions, the name of each action."""
        return ()

    def _checked(self, actions: ArrayLike) -> NDArray[np.int64]:
        nvec = self.nvec
        array = with_trailing_shape(actions, nvec.shape, f"{self.name} actions")
        right = (array >= 0) & (array < nvec)
        if array.dtype.kind == "f":
            right &= array == np.floor(array)
        if np.count_nonzero(wrong := ~right):
            limit = np.broadcast_to(nvec, array.shape)[wrong][0]
            raise InputError(
                f"The {self.name} action has {array[wrong][0]} at index "
                f"{np.argwhere(wrong)[0].tolist()}, where a whole number from 0 to {limit - 1} "
                "belongs. If these are stored actions, select the rows that have a label first."
            )
        return array.astype(np.int64)


def diffuse(values: NDArray[Any], levels: NDArray[Any], breaks: ArrayLike) -> list[float]:
    """Round values to sorted `levels`, adding each value's rounding error to the next value."""
    steps, edges = levels.tolist(), ((levels[1:] + levels[:-1]) / 2).tolist()
    afresh, rounded, error = set(np.asarray(breaks).tolist()), [], 0.0
    for at, value in enumerate(np.clip(values, levels[0], levels[-1]).tolist()):
        owed = value if at in afresh else value + error
        # In a tie the level nearer to zero wins, or the result would swing to and fro.
        level = steps[(bisect_left if owed > 0 else bisect_right)(edges, owed)]
        rounded.append(level)
        error = owed - level
    return rounded


def with_trailing_shape(values: ArrayLike, shape: tuple[int, ...], what: str) -> NDArray[Any]:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must be numbers, not {array.dtype} values.")
    if array.ndim < len(shape) or array.shape[array.ndim - len(shape) :] != shape:
        raise InputError(f"The shape of {what} must end in {shape}, but it is {array.shape}.")
    return array
