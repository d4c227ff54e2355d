"""How much each step should count in a loss."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.columns import STREAM_OF_SOURCE
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, choices


@dataclass(frozen=True, kw_only=True)
class StepWeights:
    """Factors that multiply into each step's `weight`. What is not named counts as 1.

    `source` is by who was in control: "agent", "human" or "expert". `round` is a mapping from, or
    a function of, the DAgger round; episodes with none count as round 0. A takeover is a step at
    which a human or expert takes control from the policy. From there the factor is
    `after_takeover`, and just before it `before_takeover`; each fades to 1 over `takeover_steps`.
    """

    source: Mapping[str, float] = field(default_factory=dict)
    round: Mapping[int, float] | Callable[[int], float] = field(default_factory=dict)
    before_takeover: float = 1.0
    after_takeover: float = 1.0
    takeover_steps: int = 20

    def __post_init__(self) -> None:
        for name in self.source.keys() - set(STREAM_OF_SOURCE):
            raise InputError(
                f"There is no control source {name!r}. {choices(name, STREAM_OF_SOURCE)}"
            )
        rounds = () if callable(self.round) else self.round.values()
        for weight in (*self.source.values(), *rounds, self.before_takeover, self.after_takeover):
            _checked(weight)
        if not self.takeover_steps >= 1:
            raise InputError(f"takeover_steps must be 1 or more, not {self.takeover_steps}.")

    def of(self, episode: Episode) -> NDArray[np.float32]:
        """The weight of each step."""
        number = episode.round or 0
        by_round = self.round(number) if callable(self.round) else self.round.get(number, 1)
        sources = episode["control_source"]
        weights = _checked(by_round) * self._near_takeovers(sources == "agent")
        for source, weight in self.source.items():
            weights[sources == source] *= weight
        return weights.astype(np.float32)

    def _near_takeovers(self, by_policy: NDArray[np.bool_]) -> NDArray[np.float64]:
        takeovers = np.flatnonzero(by_policy[:-1] & ~by_policy[1:]) + 1
        steps = np.arange(len(by_policy))
        bounds = np.concatenate([[-np.inf], takeovers, [np.inf]])
        following = takeovers.searchsorted(steps, "right") + 1
        after = self._faded(self.after_takeover, steps - bounds[following - 1])
        before = self._faded(self.before_takeover, bounds[following] - steps - 1)
        return np.where(by_policy, before, after)

    def _faded(self, factor: float, distance: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray(1 + (factor - 1) * np.maximum(1 - distance / self.takeover_steps, 0))


def _checked(weight: Any) -> float:
    if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
        raise InputError(f"A weight must be a number, 0 or more, not {weight!r}.")
    return float(weight)
