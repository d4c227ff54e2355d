"""An env's controls, taken apart into single values that a page can draw."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.formats.lerobot.source_features import names_by_key
from demoreel.schemas.codecs.diamond import ACTIONS, DiamondCodec
from demoreel.schemas.columns import STREAM_OF_SOURCE
from demoreel.schemas.controls import MOVE_THRESHOLD, split_controls
from demoreel.schemas.episode import Episode
from demoreel.schemas.leaves import Leaf
from demoreel.schemas.spaces import Box, Discrete, Text
from demoreel.schemas.spec import Spec
from demoreel.web.review.wording import clipped

PLAYERS = tuple(STREAM_OF_SOURCE.values())  # The streams that propose, and not that which is done.
MOST_DIALS = 32
MOST_CHOICES = 64
_LONGEST_NAME = 100


@dataclass(frozen=True)
class Dial:
    """One value of an action. A bound that the space lacks is None."""

    name: str
    kind: Literal["choice", "number", "text"]
    low: float | None = None
    high: float | None = None
    names: tuple[str, ...] = ()  # Of the choices, if they have any.

    def word_for(self, value: Any) -> Any:
        """Its name, if it has one."""
        at = value - (self.low or 0) if self.names else -1
        return self.names[int(at)] if 0 <= at < len(self.names) else value


def dials_of(spec: Spec) -> list[Dial]:
    """For Minecraft, only an action that says more than the keys and the mouse do."""
    if isinstance(codec := spec.action_codecs[0], DiamondCodec):
        return [Dial("action", "choice", 0, codec.count - 1, tuple(ACTIONS)[: codec.count])]
    if spec.controls == "minecraft":
        return []
    names = tuple(clipped(name, _LONGEST_NAME) for name in spec.action_names)
    if names and isinstance(space := spec.action_space, Discrete):
        return [Dial("action", "choice", space.start, space.start + space.n - 1, names)]
    dials, are_distinct = [], len(set(names)) == len(names)
    for leaf in spec.control_leaves:
        name = leaf.name or "action"
        if isinstance(leaf.space, Text):
            dials.append(Dial(name, "text"))
            continue
        lows, highs = (bound.flat[:MOST_DIALS].tolist() for bound in leaf.space.bounds())
        for index, (low, high) in enumerate(zip(lows, highs, strict=True)):
            is_choice = not isinstance(leaf.space, Box) and high - low < MOST_CHOICES
            least, most = (float(bound) if abs(bound) < 1e30 else None for bound in (low, high))
            place = part_name(name, index, leaf.space.shape)
            own = names[index] if names and are_distinct else place
            dials.append(Dial(own, "choice" if is_choice else "number", least, most))
    return dials[:MOST_DIALS]


def describe_legal(spec: Spec, mask: NDArray[np.bool_]) -> str:
    """The choices that are legal, or those that are not, whichever are fewer."""
    dials, told = dials_of(spec), []
    for dial, legal in zip(dials, np.split(mask, np.cumsum(spec.choice_counts)), strict=False):
        are_most = 2 * legal.sum() > len(legal)
        listed = np.flatnonzero(legal != are_most) + int(dial.low or 0)
        names = ", ".join(str(dial.word_for(choice)) for choice in listed.tolist())
        words = (f"all but {names}" if names else "all") if are_most else names or "none"
        told.append(f"{dial.name}: {words}" if len(dials) > 1 else words)
    return "; ".join(told)


def part_name(name: str, index: int, shape: tuple[int, ...]) -> str:
    """That of one value of an array, by its place in C order."""
    if math.prod(shape) == 1:
        return name
    return f"{name}[{', '.join(map(str, np.unravel_index(index, shape)))}]"


def part_names(episode: Episode, leaf: Leaf) -> list[str]:
    """Those that the episode's source gave to the values of an observed vector, such as joints."""
    names = names_by_key(episode.metadata.get("names")).get(leaf.name, [])
    fits = len(set(names)) == len(names) == math.prod(episode.spec.column(leaf.column("obs")).shape)
    return [clipped(name, _LONGEST_NAME) for name in names] if fits else []


def readings(
    episode: Episode, stream: str, start: int = 0, stop: int | None = None
) -> list[NDArray[Any]]:
    """For each dial, its value at each of those steps."""
    spec = episode.spec
    if spec.controls == "minecraft":
        return [episode.array(f"{stream}_actions", start, stop)] if spec.keeps_actions else []
    found: list[NDArray[Any]] = []
    for leaf in spec.control_leaves:
        values = episode.array(leaf.column(f"{stream}_controls"), start, stop)
        found += list(values.reshape(len(values), math.prod(values.shape[1:])).T[:MOST_DIALS])
    return found[:MOST_DIALS]


def presence(
    episode: Episode, stream: str, start: int = 0, stop: int | None = None
) -> NDArray[np.bool_]:
    """The steps for which a stream has a value. Only its discrete actions can always tell."""
    actions = episode.array(episode.spec.control_leaves[0].column(f"{stream}_actions"), start, stop)
    given = np.not_equal(actions, None) if actions.dtype == object else actions >= 0  # type: ignore[call-overload]
    return np.asarray(given.all(axis=tuple(range(1, given.ndim))))


def differs(episode: Episode, one: str, other: str) -> NDArray[np.bool_]:
    """The steps at which two streams both have a discrete action, and not the same one."""
    unequal = np.zeros(len(episode), bool)
    for leaf in episode.spec.control_leaves:
        each = episode[leaf.column(f"{one}_actions")] != episode[leaf.column(f"{other}_actions")]
        unequal |= each.any(axis=tuple(range(1, each.ndim)))
    return unequal & presence(episode, one) & presence(episode, other)


def minecraft_input(controls: NDArray[Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Whether each key is down, and how far the mouse moves, at each step."""
    named = split_controls(np.nan_to_num(controls))
    keys = {
        "forward": named["move_z"] > MOVE_THRESHOLD,
        "back": named["move_z"] < -MOVE_THRESHOLD,
        "left": named["move_x"] < -MOVE_THRESHOLD,
        "right": named["move_x"] > MOVE_THRESHOLD,
        **{name: named[name] for name in ("jump", "sprint", "sneak")},
        "attack": named["attack"] | named["primary_click"],
        "use": named["use"] | named["secondary_click"],
        **{name: named[name] for name in ("inventory", "drop")},
    }
    moves = {
        "yaw": named["yaw_delta"],
        "pitch": named["pitch_delta"],
        "across": named["cursor_x_delta"],
        "down": named["cursor_y_delta"],
        "slot": named["hotbar_slot"],
    }
    return keys, moves
