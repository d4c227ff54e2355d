"""Splits an env's controls into single values, called dials, that the page can draw."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.formats.lerobot.source_features import names_by_key
from demoreel.schemas.clicks import CLICKS
from demoreel.schemas.columns import STREAM_OF_SOURCE, Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.layers import MODEL_ACTIONS, MODEL_CONTROLS
from demoreel.schemas.schemes import Key, Scheme
from demoreel.schemas.spaces import Box, Discrete, Text
from demoreel.schemas.spec import Spec
from demoreel.web.review.objects import overlays_of
from demoreel.web.review.wording import clipped, shown_name

# The streams that propose controls, which excludes "executed".
PLAYERS = tuple(STREAM_OF_SOURCE.values())
MODEL = "model"  # Shown as a stream, for an episode that is model-labelled.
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
    names: tuple[str, ...] = ()  # The names of the choices, if they have any.

    def word_for(self, value: Any) -> Any:
        """Return the name of a choice, or else the value itself."""
        at = value - (self.low or 0) if self.names else -1
        return self.names[int(at)] if 0 <= at < len(self.names) else value


def keyed_scheme(spec: Spec) -> Scheme | None:
    """Return the store's control scheme if it is played with keys and a mouse, or else None."""
    return spec.scheme if spec.scheme and spec.scheme.keys else None


def dials_of(spec: Spec) -> list[Dial]:
    """List the dials. If keys and a mouse are drawn, only an action that says more gets a dial."""
    if codec := spec.kept_codec:
        return [Dial("action", "choice", 0, len(codec.choice_names) - 1, codec.choice_names)]
    if keyed_scheme(spec):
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
    """Name the legal choices or the illegal choices, whichever are fewer."""
    dials, told = dials_of(spec), []
    for dial, legal in zip(dials, np.split(mask, np.cumsum(spec.choice_counts)), strict=False):
        are_most = 2 * legal.sum() > len(legal)
        listed = np.flatnonzero(legal != are_most) + int(dial.low or 0)
        names = ", ".join(str(dial.word_for(choice)) for choice in listed.tolist())
        words = (f"all but {names}" if names else "all") if are_most else names or "none"
        told.append(f"{dial.name}: {words}" if len(dials) > 1 else words)
    return "; ".join(told)


def part_name(name: str, index: int, shape: tuple[int, ...]) -> str:
    """Name one value of an array, given its index in C order."""
    if math.prod(shape) == 1:
        return name
    return f"{name}[{', '.join(map(str, np.unravel_index(index, shape)))}]"


def part_names(episode: Episode, column: Column) -> list[str]:
    """List the names of a vector's values. In format 1, an import kept them in its metadata."""
    names = column.names or names_by_key(episode.metadata.get("names")).get(shown_name(column), [])
    fits = len(set(names)) == len(names) == math.prod(column.shape)
    return [clipped(name, _LONGEST_NAME) for name in names] if fits else []


def drawn_as_labels(episode: Episode) -> set[str]:
    """Name the layers that the model's panel and the lanes of actions show already."""
    return {MODEL_CONTROLS, MODEL_ACTIONS} if episode.labelling_model else set()


def shown_columns(episode: Episode) -> list[Column]:
    """List the episode's observations and layers that are shown as values or plots."""
    columns = episode.spec.with_role("observation", "layer")
    apart = {CLICKS, *overlays_of(episode.spec)}  # These are drawn on the picture instead.
    apart |= drawn_as_labels(episode)
    return [column for column in columns if column.name in episode and column.name not in apart]


def columns_of(stream: str) -> str:
    """Give the word that a stream's columns begin with. A model's are read as the labels."""
    return "label" if stream == MODEL else stream


def readings(
    episode: Episode, stream: str, start: int = 0, stop: int | None = None
) -> list[NDArray[Any]]:
    """Return each dial's values for the steps from `start` up to `stop`."""
    spec, stream = episode.spec, columns_of(stream)
    if keyed_scheme(spec):
        return [episode.array(f"{stream}_actions", start, stop)] if spec.kept_codec else []
    found: list[NDArray[Any]] = []
    for leaf in spec.control_leaves:
        values = episode.array(leaf.column(f"{stream}_controls"), start, stop)
        found += list(values.reshape(len(values), math.prod(values.shape[1:])).T[:MOST_DIALS])
    return found[:MOST_DIALS]


def presence(
    episode: Episode, stream: str, start: int = 0, stop: int | None = None
) -> NDArray[np.bool_]:
    """Mark the steps at which a stream has a value."""
    if stream == MODEL:
        return episode._labelled[MODEL][start:stop]
    if not (columns := episode.spec.controls_of(stream)):
        return np.zeros(len(episode), bool)[start:stop]
    return episode.present(columns[0].name, start, stop)


def differs(episode: Episode, one: str, other: str) -> NDArray[np.bool_]:
    """Mark the steps at which two streams both have a discrete action, and the actions differ."""
    unequal = np.zeros(len(episode), bool)
    for mine, theirs in zip(*map(episode.spec.actions_of, (one, other)), strict=True):
        each = episode[mine.name] != episode[theirs.name]
        unequal |= each.any(axis=tuple(range(1, each.ndim)))
    return unequal & presence(episode, one) & presence(episode, other)


def keyboard_of(scheme: Scheme) -> list[Key]:
    """List the scheme's keys that can only be up or down."""
    shown = scheme.keys_down(scheme.rest)
    return [key for key in scheme.keys if key.name in shown]


def turns_of(scheme: Scheme, controls: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Map "yaw" and "pitch" to their degrees at each step, if the scheme has them."""
    turns = np.nan_to_num(controls[..., scheme.turns].T)
    return dict(zip(("yaw", "pitch"), turns, strict=False))
