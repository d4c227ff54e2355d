"""How much each step should count in a loss."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.columns import STREAM_OF_SOURCE
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.layers import MODEL_CONFIDENCE
from demoreel.schemas.leaves import as_numbers


@dataclass(frozen=True, kw_only=True)
class StepWeights:
    """Says how much each step counts in a loss. A dataset serves the product as `weight`.

    Every factor that you do not give is 1. A takeover is a step at which a human or an expert takes
    control from the policy.

    Args:
        source: A factor for who was in control, by "agent", "human" or "expert".
        round: A factor for the DAgger round, as a mapping or a function of its number. An episode
            with no round counts as round 0.
        before_takeover: The factor just before a takeover.
        after_takeover: The factor at a takeover and just after it.
        takeover_steps: The number of steps over which those two factors fade to 1.
        column: The name of a number for each step or each episode, which `annotate` has added. With
            "model_confidence", model-labelled steps count by how sure the model was, and other
            steps count as 1.

    Example:
        weights = demoreel.StepWeights(source={"human": 3}, round=lambda n: 1.2**n)
        print(demoreel.WindowDataset("data/wood", window=4, weights=weights)[0]["weight"])
    """

    source: Mapping[str, float] = field(default_factory=dict)
    round: Mapping[int, float] | Callable[[int], float] = field(default_factory=dict)
    before_takeover: float = 1.0
    after_takeover: float = 1.0
    takeover_steps: int = 20
    column: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.source, Mapping):
            raise InputError(f"source is a mapping such as {{'human': 3}}, not {self.source!r}.")
        for name, weight in self.source.items():
            if name not in STREAM_OF_SOURCE:
                remedy = choices(name, STREAM_OF_SOURCE)
                raise InputError(f"There is no control source {name!r}. {remedy}")
            _checked(f"source[{name!r}]", weight)
        if not callable(self.round):
            object.__setattr__(self, "round", _by_number(self.round))
        _checked("before_takeover", self.before_takeover)
        _checked("after_takeover", self.after_takeover)
        if not (isinstance(self.takeover_steps, Real) and self.takeover_steps >= 1):
            raise InputError(f"takeover_steps must be 1 or more, not {self.takeover_steps!r}.")

    def _for_rounds(self, numbers: Iterable[int]) -> Self:
        """Replace a function of the round with a table, since a lambda cannot be pickled."""
        return replace(self, round={number: self._of_round(number) for number in numbers})

    def of(self, episode: Episode) -> NDArray[np.float32]:
        """Return the weight of each step of an episode."""
        sources = episode["control_source"]
        weights = self._of_round(episode.round or 0) * self._near_takeovers(sources == "agent")
        for source, weight in self.source.items():
            weights[sources == source] *= weight
        return np.asarray(weights * self._annotated(episode), np.float32)

    def _annotated(self, episode: Episode) -> Any:
        if self.column is None or (self.column == MODEL_CONFIDENCE and not episode.lacks_actions):
            return 1
        is_column = self.column in episode.spec.columns
        numbers = as_numbers(
            episode[self.column][: len(episode)] if is_column else getattr(episode, self.column)
        )
        if (
            numbers is None
            or numbers.ndim > is_column
            or not (np.isfinite(numbers) & (numbers >= 0)).all()
        ):
            raise InputError(
                f"In episode {episode.id}, {self.column} is not a weight, which is one finite "
                "number, 0 or more. Annotate it anew."
            )
        return numbers

    def _of_round(self, number: int) -> float:
        weight = self.round(number) if callable(self.round) else self.round.get(number, 1)
        return _checked(f"round {number}", weight)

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


def _by_number(rounds: object) -> dict[int, float]:
    """Check a mapping of rounds. Its keys may be strings of digits, as they are after JSON."""
    if not (isinstance(rounds, Mapping) and all(str(key).isdecimal() for key in rounds)):
        raise InputError(
            "round is a function of the round's number, or a mapping from it such as "
            f"{{0: 1, 1: 2}}, not {rounds!r}."
        )
    return {int(key): _checked(f"round {key}", weight) for key, weight in rounds.items()}


def _checked(name: str, weight: Any) -> float:
    if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
        raise InputError(f"The weight for {name} must be a number, 0 or more, not {weight!r}.")
    return float(weight)
