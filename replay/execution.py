"""Executes one episode again, and finds the first value that does not come back."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from demoreel.dataset.cursor import Cursor
from demoreel.replay.compare import difference
from demoreel.schemas.capabilities import RunsCommands, controls_taker, state_hasher
from demoreel.schemas.codecs.diamond import FIRST_COMMAND
from demoreel.schemas.columns import STREAM_OF_SOURCE
from demoreel.schemas.controls import Controls
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, describe
from demoreel.schemas.infos import CHANGED
from demoreel.schemas.leaves import as_reward, assemble
from demoreel.schemas.plain import from_plain


@dataclass(frozen=True)
class Difference:
    step: int
    field: str | None
    size: float
    detail: str


class Execution:
    """`as_recorded` says that the env has the wrappers and callbacks that it had at first."""

    def __init__(
        self, episode: Episode, env: gym.Env[Any, Any], as_recorded: bool, skip: set[str]
    ) -> None:
        self._episode, self._env, self._stored = episode, env, Cursor(episode)
        self._taker, self._state_hash = controls_taker(env), state_hasher(env)
        inner = env.unwrapped
        self._commanded = inner if isinstance(inner, RunsCommands) else None
        self._through_wrappers = as_recorded and bool(episode.wrappers)
        self._bare = episode.start is not None and self._commanded is not None
        self._skip = skip | set(episode.lossy_columns)
        self.step, self.observation = 0, None  # The last that the env gave.
        self.largest: Difference | None = None
        self.changed: set[str] = set()  # By callbacks, and so left out at some step.

    def first_difference(self, tolerance: float | None = None) -> Difference | None:
        """The first beyond the tolerance. `largest` is then the greatest of those within it."""
        try:
            for row, field, value in self._replayed():
                if gap := difference(self._stored[field, row], value):
                    # A hash is never nearly right, so it only rules out being exact.
                    size = 0.0 if field == "state_hash" and tolerance is not None else gap.size
                    found = Difference(row, field, size, gap.detail)
                    if tolerance is None or size > tolerance:
                        return found
                    self.largest = (
                        self.largest if self.largest and size <= self.largest.size else found
                    )
        except DamageError:
            raise
        except Exception as error:  # noqa: BLE001  (it ran when it was recorded)
            return Difference(self.step, None, math.inf, f"the env raised {describe(error)}")
        return None

    def begin(self) -> Any:
        episode = self._episode
        options = from_plain(episode.start if self._bare else episode.reset_options)
        return self._env.reset(seed=episode.seed, options=options)[0]

    def queue_commands(self, step: int, but_the_last: bool = False) -> None:
        before, after = (self._stored[name, step] or [] for name in ("commands", "commands_after"))
        if self._commanded and (before or after):
            self._commanded.queue_commands(before[:-1] if but_the_last else before, after)

    def _replayed(self) -> Iterator[tuple[int, str, Any]]:
        episode = self._episode
        yield from self._seen(self.begin(), self._left_out(0))
        for step in range(len(episode)):
            observation, reward, terminated, truncated, _ = self._env.step(self._action(step))
            outcome = {
                "rewards": as_reward(reward),
                "terminated": terminated,
                "truncated": truncated,
            }
            left_out = self._left_out(step + 1)
            yield from (
                (step, field, value) for field, value in outcome.items() if field not in left_out
            )
            self.step = step + 1
            yield from self._seen(observation, left_out)

    def _left_out(self, row: int) -> set[str]:
        changed = changed_by_callbacks(self._stored["info", row]) if self._bare else set()
        self.changed |= changed
        return self._skip | changed

    def _seen(self, observation: Any, left_out: set[str]) -> Iterator[tuple[int, str, Any]]:
        self.observation = observation
        for leaf in self._episode.spec.observation_leaves:
            if not left_out & {leaf.column("obs"), leaf.root("obs")}:
                yield self.step, leaf.column("obs"), leaf.observed(observation)
        if self._stored["state_hash", self.step] is not None:
            yield self.step, "state_hash", self._state_hash()

    def _action(self, step: int) -> Any:
        stored, spec, taker = self._stored, self._episode.spec, self._taker
        if taker and not self._through_wrappers:
            self.queue_commands(step)
            return Controls.from_array(stored["executed_controls", step])
        parts = [stored[leaf.column("actions"), step] for leaf in spec.action_leaves]
        action, runs_its_own = assemble(spec.action_space, parts), False
        if taker:
            # Wrappers must get what they got before, and may know nothing of Controls.
            stream = STREAM_OF_SOURCE[stored["control_source", step]]
            submitted = Controls.from_array(stored[f"{stream}_controls", step])
            if taker.to_controls(action) == submitted:
                runs_its_own = spec.keeps_actions and action >= FIRST_COMMAND
            else:
                action = submitted
        self.queue_commands(step, but_the_last=runs_its_own)
        return action


def changed_by_callbacks(info: Any) -> set[str]:
    listed = info.get(CHANGED) if isinstance(info, dict) else None
    return {name for name in listed if isinstance(name, str)} if isinstance(listed, list) else set()
