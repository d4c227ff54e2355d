"""Decides when a policy asks for help."""

import copy
from collections.abc import Callable
from numbers import Real
from typing import Any

from demoreel.collect.naming import blame, find_named
from demoreel.collect.players.actors import Actor
from demoreel.schemas.errors import InputError
from demoreel.schemas.masks import Mask

# A function of the observation, or its MODULE:NAME, or a threshold on the policy's uncertainty.
Ask = Callable[[Any], object] | str | float


class Learner:
    """The policy in DAgger, which may ask for help as it proposes an action."""

    def __init__(self, actor: Actor, ask: Ask | None) -> None:
        self.name, self.reset, self.overruled = actor.name, actor.reset, actor.overruled
        self._actor = actor
        self._ask = None if ask is None else checked_ask(ask)

    def __call__(self, observation: Any, action_mask: Mask | None = None) -> tuple[Any, bool]:
        """Return the policy's proposed action, and whether it asks for help."""
        if not callable(self._ask):
            proposal = self._actor(observation, action_mask)
            return proposal, self._ask is not None and self._actor.uncertainty > self._ask
        # The policy goes first, so that the function can look at what the policy computed.
        proposal = self._actor(copy.deepcopy(observation), action_mask)
        try:
            return proposal, bool(self._ask(observation))
        except Exception as error:
            raise blame("The function that asks for help", error) from error


def checked_ask(ask: Ask) -> Callable[[Any], object] | float:
    found: Any = find_named(ask) if isinstance(ask, str) and ":" in ask else ask
    if callable(found) and not isinstance(found, type):
        function: Callable[[Any], object] = found
        return function
    if isinstance(found, Real) and not isinstance(found, bool) and 0 <= float(found) <= 1:
        return float(found)
    raise InputError(
        "ask is a function of the observation, or a threshold from 0 to 1 on the policy's "
        f"uncertainty, not {ask!r}."
    )
