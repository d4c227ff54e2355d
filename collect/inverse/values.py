"""Any action as a flat row of values, each of which is a choice or an amount."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.loading.steps import Steps
from demoreel.schemas.codecs.base import ActionCodec
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError
from demoreel.schemas.leaves import Leaf
from demoreel.schemas.schemes import Field
from demoreel.schemas.spaces import Box, Discrete, Text
from demoreel.schemas.spec import Spec

Rows = NDArray[np.float64]  # A row of values for each step.

_MOST_LEVELS = 256  # A Box of whole numbers that has more is an amount.
_MOST_CHOICES = 2**17
_TOLERANCE, _ROUNDING = 0.25, 1e-6


@dataclass(frozen=True)
class Value:
    """One value of an action. A choice has `levels`, and an amount has none."""

    name: str
    levels: Sequence[float] = ()
    level_names: Sequence[str] = ()
    threshold: float | None = None  # For a key: it is down beyond this.
    rest: float | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)

    @property
    def is_sideways(self) -> bool:
        """Whether its names speak of left or right, so that it would differ in a mirror."""
        names = " ".join([self.name, *self.level_names]).lower()
        return "left" in names or "right" in names

    def name_of(self, level: int) -> str:
        """Name a level by its place: as its key or its choice is called, if that is known."""
        if self.level_names and self.level_names[level]:
            return self.level_names[level]
        is_switch = len(self.levels) == 2 and self.rest is not None
        return self.name if is_switch else f"{self.name}={self.levels[level]:g}"


class ActionValues:
    """The values of a spec's controls. Where a codec keeps actions, the action is the one value."""

    def __init__(self, spec: Spec) -> None:
        if not spec.control_leaves:
            raise InputError("These episodes have no actions. Give a store that has some.")
        self.spec, self.each = spec, list(_values_of(spec))
        self.choices = [at for at, value in enumerate(self.each) if value.levels]
        self.amounts = [at for at, value in enumerate(self.each) if not value.levels]

    def executed_in(self, episode: Episode, stride: int = 1) -> Rows:
        """Read what was executed in the `stride` steps from each step on.

        That is what the pictures show, whereas a label may be a correction that was never played.
        """
        spec = self.spec
        columns = spec.actions_of("executed") if spec.kept_codec else spec.controls_of("executed")
        steps = Steps(spec, merge=None, carry=False, weights=None)
        return self.joined([steps.column(episode, c, stride) for c in columns])

    def joined(self, parts: Sequence[NDArray[Any]]) -> Rows:
        return np.hstack([part.reshape(len(part), -1) for part in parts], dtype=np.float64)

    def classes(self, rows: Rows) -> NDArray[np.int64]:
        """Find the nearest level of each choice."""
        found = np.zeros((len(rows), len(self.choices)), np.int64)
        for place, at in enumerate(self.choices):
            value, column = self.each[at], rows[:, at]
            if value.threshold is not None:
                column = np.sign(column) * (np.abs(column) > value.threshold)
            levels = np.asarray(value.levels)
            found[:, place] = ((levels[1:] + levels[:-1]) / 2).searchsorted(column)
        return found

    def require_levels(self, rows: Rows) -> None:
        """Refuse a choice that is none of its levels. A key may be anywhere between them."""
        for at in (at for at in self.choices if self.each[at].threshold is None):
            value = self.each[at]
            for odd in np.setdiff1d(rows[:, at], value.levels)[:1]:
                raise InputError(
                    f"The model gave {odd:g} for {value.name}, which is a choice from "
                    f"{value.levels[0]:g} to {value.levels[-1]:g}. Return the choice itself."
                )

    def wrong(self, guessed: Rows, true: Rows, spread: Any, margin: float = 1) -> NDArray[np.bool_]:
        """Tell for each value whether the guess is another choice, or is beyond its tolerance."""
        wrong, amounts = np.zeros(guessed.shape, bool), guessed[:, self.amounts]
        wrong[:, self.choices] = self.classes(guessed) != self.classes(true)
        errors = np.abs(amounts - true[:, self.amounts])
        wrong[:, self.amounts] = errors > margin * tolerance(amounts, spread) + _ROUNDING
        return wrong

    def rows_of(self, classes: NDArray[Any], amounts: NDArray[Any]) -> Rows:
        """Put the choices' levels and the amounts back in one row, within their bounds."""
        rows = np.zeros((len(classes), len(self.each)))
        for place, at in enumerate(self.choices):
            rows[:, at] = np.asarray(self.each[at].levels)[classes[:, place]]
        for place, at in enumerate(self.amounts):
            rows[:, at] = amounts[:, place].clip(*self.each[at].bounds)
        return rows


def tolerance(amount: Any, spread: Any) -> Any:
    """How far off an amount may be and still count as right: a quarter of it and of its spread."""
    return _TOLERANCE * (abs(amount) + spread)


def _values_of(spec: Spec) -> Iterator[Value]:
    if spec.kept_codec:
        yield from _of_kept(spec.kept_codec)
    elif spec.scheme:
        (leaf,) = spec.control_leaves
        yield from map(_of_field, spec.scheme.fields, _bounds_of(leaf))
    else:
        for leaf, column in zip(spec.control_leaves, spec.controls_of("label"), strict=True):
            yield from _of_leaf(leaf, column.names, spec.action_names)


def _of_kept(codec: ActionCodec) -> Iterator[Value]:
    for at, count in enumerate(codec.nvec.ravel().tolist()):
        name = f"action {at}" if codec.nvec.ndim else "action"
        yield Value(name, range(count), codec.choice_names)


def _of_field(field: Field, bounds: tuple[float, float]) -> Value:
    if levels := field.levels or ((0, 1) if field.kind == "once" else ()):
        keys = {level: name for name, level in field.keys}
        # A switch goes by the field's name, since one key may work several.
        names = [keys.get(level, "") for level in levels] if len(levels) > 2 else []
        if field.is_key or field.kind == "choice":
            threshold = field.threshold if field.is_key else None
            return Value(field.name, levels, names, threshold, field.rest)
    return Value(field.name, rest=field.rest, bounds=bounds)


def _of_leaf(leaf: Leaf, names: Sequence[str], choice_names: Sequence[str]) -> Iterator[Value]:
    space, whole = leaf.space, leaf.name or "action"
    for at, (low, high) in enumerate(_bounds_of(leaf)):
        assert not isinstance(space, Text)
        name = names[at] if names else f"{whole} {at}" if space.shape else whole
        if isinstance(space, Box) and ("float" in space.dtype or high - low >= _MOST_LEVELS):
            yield Value(name, rest=0.0 if low <= 0 <= high else None, bounds=(low, high))
        elif high - low >= _MOST_CHOICES:
            raise InputError(f"{name} has over {_MOST_CHOICES:,} choices. Split it into parts.")
        elif isinstance(space, Discrete):
            yield Value(name, range(int(low), int(high) + 1), choice_names)
        else:
            yield Value(name, range(int(low), int(high) + 1), rest=0 if high - low == 1 else None)


def _bounds_of(leaf: Leaf) -> list[tuple[float, float]]:
    if isinstance(leaf.space, Text):
        raise InputError("An inverse model cannot write text, and this action space has some.")
    low, high = (np.ravel(bound).astype(float).tolist() for bound in leaf.space.bounds())
    return list(zip(low, high, strict=True))
