"""Key maps for envs that have actions of their own."""

import re
import string
from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.capabilities import PlayerView, action_names_of, spec_of
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.leaves import assemble
from demoreel.web.input import Gathered, Press
from demoreel.web.keymaps.base import Control, fits_a_vector

IDLE = "idle"  # In place of a key: the action when none is down.
MOST_LISTED = 64

_NAMED_KEYS = {
    **{way: f"Arrow{way.title()}" for way in ("left", "right", "up", "down")},
    **{side.lower(): f"{side}Left" for side in ("Shift", "Control", "Alt")},
    **{name.lower(): name for name in ("Space", "Tab", "Comma", "Period")},
    **{letter: f"Key{letter.upper()}" for letter in string.ascii_lowercase},
    **{digit: f"Digit{digit}" for digit in string.digits},
}
_PAD_TWINS = {
    "ArrowLeft": ("Axis0-", "Pad14"),
    "ArrowRight": ("Axis0+", "Pad15"),
    "ArrowUp": ("Axis1-", "Pad12"),
    "ArrowDown": ("Axis1+", "Pad13"),
    "Space": ("Pad0",),
    "KeyA": ("Axis2-",),
    "KeyD": ("Axis2+",),
    "KeyW": ("Axis3-",),
    "KeyS": ("Axis3+",),
    **{f"Digit{n}": (f"Pad{n}",) for n in range(1, 8)},
}
# These leave the page's own keys free.
_SPARE = [_NAMED_KEYS[key] for key in "1234567890qwerasdfzxcvuiojkl"]
_PAIRS = [("left", "right"), ("down", "up"), *("ad", "sw", "qe", "zx", "jl", "ki", "cv", "uo")]
_WORDS = {"fire": "space", "do": "space"}
_MEANING = re.compile("(up|down)?(left|right)?(fire|do)?")


class ChoiceKeys:
    """One action at a time: that of the largest chord that is down, or of the latest pressed."""

    uses_mouse = False

    def __init__(
        self, controls: Sequence[Control], chords: Mapping[tuple[str, ...], Any], idle: Any
    ) -> None:
        self.controls = controls
        self._chords, self._idle = chords, idle

    def fits(self, press: Press, earlier: Sequence[str], view: PlayerView) -> bool:
        together = {press.control, *earlier}
        return press.joins(earlier) and any(map(together.issubset, self._chords))

    def action(self, gathered: Gathered, view: PlayerView, aspect: float) -> Any:
        order = {control: place for place, control in enumerate(gathered.amounts)}
        down = [chord for chord in self._chords if all(key in order for key in chord)]
        if not down:
            return self._idle
        return self._chords[max(down, key=lambda chord: (len(chord), max(order[k] for k in chord)))]


class BoxKeys:
    """Each key pulls the action from idle towards its own. Pulls add up, within the bounds."""

    uses_mouse = False

    def __init__(
        self,
        controls: Sequence[Control],
        chords: Mapping[tuple[str, ...], NDArray[Any]],
        idle: NDArray[Any],
        space: gym.spaces.Box,
    ) -> None:
        self.controls = controls
        self._idle, self._space = idle.astype(float), space
        self._pulls = {chord: action - self._idle for chord, action in chords.items()}

    def fits(self, press: Press, earlier: Sequence[str], view: PlayerView) -> bool:
        return fits_a_vector(press, earlier)

    def action(self, gathered: Gathered, view: PlayerView, aspect: float) -> Any:
        pulls = (pull * min(map(gathered.amount, chord)) for chord, pull in self._pulls.items())
        action = np.clip(sum(pulls, self._idle), self._space.low, self._space.high)
        is_whole = not np.issubdtype(self._space.dtype, np.floating)
        return (np.rint(action) if is_whole else action).astype(self._space.dtype)


def given_keys(env: gym.Env[Any, Any], keys: Mapping[str, Any]) -> ChoiceKeys | BoxKeys:
    """From a map of keys, or chords such as "up+space", to actions."""
    actions = {name: _checked(env, name, action) for name, action in keys.items()}
    idle = actions.pop(IDLE, None)
    if not actions:
        raise InputError("The key map has no key. Give some beside idle, as in left=0.")
    chords = {tuple(map(_code, str(name).split("+"))): action for name, action in actions.items()}
    names = action_names_of(env)
    labels = {
        chord: names.get(action, f"Action {action}") if isinstance(action, int) else str(action)
        for chord, action in chords.items()
    }
    controls = _controls(labels)
    if isinstance(space := env.action_space, gym.spaces.Box):
        return BoxKeys(controls, chords, _rest(space) if idle is None else idle, space)
    return ChoiceKeys(controls, chords, idle)


def usual_keys(env: gym.Env[Any, Any]) -> ChoiceKeys | BoxKeys:
    space = env.action_space
    if isinstance(space, gym.spaces.Discrete) and space.n <= MOST_LISTED:
        return _discrete_keys(
            range(int(space.start), int(space.start + space.n)), action_names_of(env)
        )
    if isinstance(space, gym.spaces.Box) and 2 * space.low.size <= MOST_LISTED:
        return _box_keys(space)
    raise InputError(
        f"There are no usual keys for the action space {space}. Say which action each key is, "
        "as in --key left=ACTION, or PlayPage(keys={'left': ACTION})."
    )


def _discrete_keys(actions: range, names: Mapping[int, str]) -> ChoiceKeys:
    idle = next((a for a, name in names.items() if name.lower() == "noop"), None)
    spare = chain(_SPARE, (f"Unbound{action}" for action in actions))
    chords: dict[tuple[str, ...], int] = {}
    for action in (action for action in actions if action != idle):
        chord = _chord_meaning(names.get(action, ""))
        chords[chord if chord and chord not in chords else (next(spare),)] = action
    if len(actions) == 2 and not names:
        chords = {("ArrowLeft",): actions[0], ("ArrowRight",): actions[1]}
    labels = {chord: names.get(action, f"Action {action}") for chord, action in chords.items()}
    return ChoiceKeys(_controls(labels), chords, idle)


def _box_keys(space: gym.spaces.Box) -> BoxKeys:
    rest, chords, labels = _rest(space), {}, {}
    for index, pair in zip(range(rest.size), chain(_PAIRS, repeat(None)), strict=False):
        for side, (bounds, step) in enumerate(((space.low, -1), (space.high, 1))):
            action, bound = rest.copy(), bounds.flat[index]
            action.flat[index] = bound if np.isfinite(bound) else rest.flat[index] + step
            if action.flat[index] != rest.flat[index]:
                chord: tuple[str, ...] = (_code(pair[side]) if pair else f"Unbound{index}{step}",)
                chords[chord], labels[chord] = action, f"Action[{index}] = {action.flat[index]:g}"
    return BoxKeys(_controls(labels), chords, rest, space)


def _controls(labels: Mapping[tuple[str, ...], str]) -> list[Control]:
    """One for each key of the chords, named by it."""
    return [
        Control(
            key,
            labels.get((key,)) or ", ".join(text for c, text in labels.items() if key in c),
            () if key.startswith("Unbound") else (key, *_PAD_TWINS.get(key, ())),
        )
        for key in dict.fromkeys(chain(*labels))
    ]


def _rest(space: gym.spaces.Box) -> NDArray[Any]:
    return np.clip(np.zeros(space.shape), space.low, space.high)


def _chord_meaning(name: str) -> tuple[str, ...]:
    """The keys for a name such as Atari's UPLEFTFIRE or Crafter's move_left."""
    found = _MEANING.fullmatch(name.lower().removeprefix("move_"))
    return tuple(_code(_WORDS.get(w, w)) for w in found.groups() if w) if found else ()


def _code(key: str) -> str:
    if key in _NAMED_KEYS.values():
        return key
    if (name := key.strip().lower()) not in _NAMED_KEYS:
        words = [word for word in _NAMED_KEYS if len(word) > 1]
        raise InputError(
            f"There is no key {key!r}. Give a letter, a digit or a name. "
            f"{choices(key, [*words, IDLE])}"
        )
    return _NAMED_KEYS[name]


def _checked(env: gym.Env[Any, Any], key: str, action: Any) -> Any:
    spec = spec_of(env)
    try:
        return assemble(spec.action_space, [leaf.acted(action) for leaf in spec.action_leaves])
    except InputError as error:
        raise InputError(f"The key {key!r} has an unusable action. {error}") from None
