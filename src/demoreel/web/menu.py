"""A list of named actions to choose from, for an env that has too many to give each a key."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from demoreel.schemas.capabilities import action_names_of, controls_taker, declaration_of
from demoreel.schemas.errors import InputError
from demoreel.schemas.leaves import as_numbers
from demoreel.schemas.masks import Mask, playable
from demoreel.web.keymaps.spaces import MOST_LISTED
from demoreel.web.scene import Offer, Option

PERIOD = 1.0  # Seconds between a policy's moves: long enough to read each, and to object.

_MOST_OPTIONS = 10_000
_REMEMBERED = 8


def wants_menu(env: gym.Env[Any, Any]) -> bool:
    """`action_masks` is the method by which an env says that few of its actions are ever legal."""
    space = env.action_space
    if not isinstance(space, gym.spaces.Discrete) or space.n > _MOST_OPTIONS or controls_taker(env):
        return False
    return bool(space.n > MOST_LISTED or env.has_wrapper_attr("action_masks"))


class Menu:
    """The page counts options from 0, whatever the action space starts at."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        space = env.action_space
        assert isinstance(space, gym.spaces.Discrete)
        self._actions = range(int(space.start), int(space.start + space.n))
        names, notes = action_names_of(env), dict(enumerate(declaration_of(env).action_notes))
        self.options: Sequence[Option] = [
            Option(names.get(action, f"Action {action}"), str(notes.get(place, "")))
            for place, action in enumerate(self._actions)
        ]
        self._offer = Offer(0, (), None)
        self._policy_moved_at = -1  # The last step that the policy took.
        self._history: deque[str] = deque(maxlen=_REMEMBERED)

    def offer(self, step: int, action_mask: Mask | None, proposal: Any) -> Offer:
        if not step:
            self._history.clear()
            self._policy_moved_at = -1
        size = len(self._actions)
        (legal,) = playable(np.ones(size, bool) if action_mask is None else action_mask, [size])
        places = np.flatnonzero(legal).tolist()
        self._offer = Offer(step, places, self._place_of(proposal), tuple(self._history))
        return self._offer

    def choose(self, place: int, seen_step: int) -> int:
        """A player may type ahead of their own choices, but not of the policy's."""
        if seen_step <= self._policy_moved_at:
            raise InputError("The policy had just moved, so that was not chosen. Choose again.")
        if place not in self._offer.legal:
            name = self.options[place].name if place < len(self.options) else "That"
            raise InputError(f"{name} is not legal now.")
        self._history.appendleft(self.options[place].name)
        return self._actions[place]

    def leave_to_policy(self) -> None:
        self._policy_moved_at = self._offer.step
        if (place := self._offer.proposed) is not None:
            self._history.appendleft(f"{self.options[place].name} (policy)")

    def _place_of(self, proposal: Any) -> int | None:
        """Recording is what refuses a proposal that is no action."""
        number = as_numbers(proposal)
        if number is None or number.size != 1 or number.item() not in self._actions:
            return None
        return self._actions.index(number.item())
