"""What the action codecs share."""

from bisect import bisect_left, bisect_right
from typing import Any, ClassVar

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from demoreel.schemas.errors import InputError
from demoreel.schemas.schemes import ControlValues


class ActionCodec(msgspec.Struct, frozen=True, kw_only=True, tag_field="name"):
    """Turns controls into discrete actions and back, over any leading axes.

    A codec's fields are its settings, and a store keeps them. If it has a field called `space` or
    `scheme`, that is filled in from the store when the codec is chosen by name.
    """

    takes: ClassVar[type[ControlValues] | None] = None  # If it is not the env's own action.
    # Whether its actions can say more than controls do, so that a store keeps them as given.
    keeps_actions: ClassVar[bool] = False

    @property
    def name(self) -> str:
        """What `action_codec` knows it by."""
        return str(self.__struct_config__.tag)

    @property
    def nvec(self) -> NDArray[np.int64]:
        """The number of choices for each component of one action."""
        raise NotImplementedError

    def encode(self, controls: ArrayLike) -> NDArray[np.int64]:
        """The nearest actions."""
        raise NotImplementedError

    def decode(self, actions: ArrayLike) -> NDArray[Any]:
        """The controls that the actions stand for."""
        raise NotImplementedError

    def carry(self, controls: ArrayLike, breaks: ArrayLike = ()) -> NDArray[Any]:
        """Consecutive steps' controls, rounded with each step's error added to the next.

        Encoding these keeps the sum of slow motion, which would otherwise round to nothing. What
        lies beyond the codec's range is not carried. The error starts afresh at each of `breaks`.
        """
        return np.array(controls)

    def env_action(self, action: ArrayLike, observation: Any) -> Any:
        """What to give an env for one action."""
        return self.decode(action)

    def is_command(self, actions: ArrayLike) -> NDArray[np.bool_]:
        """For a codec that keeps actions, which of these do something that controls cannot tell."""
        return np.zeros(np.shape(actions), bool)

    @property
    def choice_names(self) -> tuple[str, ...]:
        """For a codec that keeps actions, the name of each."""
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
    """Round to sorted `levels`, each value after adding the error left by those before it."""
    steps, edges = levels.tolist(), ((levels[1:] + levels[:-1]) / 2).tolist()
    afresh, rounded, error = set(np.asarray(breaks).tolist()), [], 0.0
    for at, value in enumerate(np.clip(values, levels[0], levels[-1]).tolist()):
        owed = value if at in afresh else value + error
        # Halfway, the level nearer to holding still wins, or a tie would swing to and fro.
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
