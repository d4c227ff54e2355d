"""The names of a mobile manipulator's 12 action values, and the three orders that they come in."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray

from demoreel.schemas.arguments import names_in, require_one_of
from demoreel.schemas.codecs.base import with_trailing_shape
from demoreel.schemas.errors import InputError, some_of
from demoreel.schemas.schemes import Field, Scheme

POSITION = ("eef_x", "eef_y", "eef_z")
ROTATION = ("eef_roll", "eef_pitch", "eef_yaw")
BASE = ("base_x", "base_y", "base_yaw")
GRIPPER, TORSO, MODE = "gripper", "torso", "base_mode"

ORDERS = {
    "arm_first": (*POSITION, *ROTATION, GRIPPER, *BASE, TORSO, MODE),
    "base_first": (*BASE, TORSO, MODE, *POSITION, *ROTATION, GRIPPER),
    "robosuite": (*POSITION, *ROTATION, TORSO, *BASE, GRIPPER, MODE),
}


def reorder_actions(
    actions: ArrayLike, source: str | Sequence[str], target: str | Sequence[str]
) -> NDArray[Any]:
    """Return a copy of a robot's actions, or of their tokens, with the values in another order.

    Args:
        actions: An array whose last axis holds the values of one action.
        source: The current order: "arm_first", "base_first", "robosuite", or a list of names such
            as `store.spec.action_names`.
        target: The order that you want, in the same form. A list may leave names out.

    Example:
        from demoreel.sim import reorder_actions
        labels = reorder_actions(np.zeros((16, 12)), "arm_first", "base_first")
        hand = reorder_actions(labels, "base_first", ["eef_x", "eef_y", "eef_z", "gripper"])
    """
    have, want = _names("source", source), _names("target", target)
    if missing := [name for name in want if name not in have]:
        raise InputError(
            f"The target has {some_of(missing)}, which the source lacks. "
            f"Choose from: {', '.join(have)}."
        )
    return with_trailing_shape(actions, (len(have),), "actions")[..., [*map(have.index, want)]]


def scheme_of(names: Sequence[str]) -> Scheme | None:
    """Return the robot's control scheme, or None if it moves joint by joint or has a second arm."""
    if not set(names) <= set(ORDERS["arm_first"]):
        return None
    # The gripper and the mode keep their last values. The rest are speeds.
    latched = {GRIPPER: Field(GRIPPER, "absolute", None), MODE: Field(MODE, "choice", None)}
    return Scheme("robot", tuple(latched.get(name) or Field(name, "held") for name in names))


def in_order(names: Sequence[str], order: str) -> tuple[str, ...]:
    """Sort the names into an order. A robot with values beyond the usual 12 keeps its own order."""
    require_one_of("action_order", order, ORDERS)
    if set(names) <= set(ORDERS[order]):
        return tuple(name for name in ORDERS[order] if name in names)
    return tuple(names)


def _names(argument: str, order: str | Sequence[str]) -> Sequence[str]:
    if isinstance(order, str):
        require_one_of(argument, order, ORDERS)
        return ORDERS[order]
    names = names_in(argument, order, "arm_first")
    if not names or len(set(names)) < len(names):
        raise InputError(f"{argument} must name each value once, but it is {order!r}.")
    return names
