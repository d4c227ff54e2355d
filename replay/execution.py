"""Executes one episode again, and finds the first value that does not come back."""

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
        self._step = 0
        self.changed: set[str] = set()  # By callbacks, and so left out at some step.

    def first_difference(self) -> Difference | None:
        try:
            for row, field, value in self._replayed():
                if detail := difference(self._stored[field, row], value):
                    return Difference(row, field, detail)
        except DamageError:
            raise
        except Exception as error:  # noqa: BLE001  (it ran when it was recorded)
            return Difference(self._step, None, f"the env raised {describe(error)}")
        return None

    def _replayed(self) -> Iterator[tuple[int, str, Any]]:
        episode = self._episode
        options = from_plain(episode.start if self._bare else episode.reset_options)
        yield from self._seen(
            self._env.reset(seed=episode.seed, options=options)[0], self._left_out(0)
        )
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
            self._step = step + 1
            yield from self._seen(observation, left_out)

    def _left_out(self, row: int) -> set[str]:
        changed = changed_by_callbacks(self._stored["info", row]) if self._bare else set()
        self.changed |= changed
        return self._skip | changed

    def _seen(self, observation: Any, left_out: set[str]) -> Iterator[tuple[int, str, Any]]:
        for leaf in self._episode.spec.observation_leaves:
            if not left_out & {leaf.column("obs"), leaf.root("obs")}:
                yield self._step, leaf.column("obs"), leaf.observed(observation)
        if self._stored["state_hash", self._step] is not None:
            yield self._step, "state_hash", self._state_hash()

    def _action(self, step: int) -> Any:
        stored, spec, taker = self._stored, self._episode.spec, self._taker
        before, after = (stored[name, step] or [] for name in ("commands", "commands_after"))
        action = assemble(
            spec.action_space, [stored[leaf.column("actions"), step] for leaf in spec.action_leaves]
        )
        if taker and self._through_wrappers:
            # Wrappers must get what they got before, and may know nothing of Controls.
            stream = STREAM_OF_SOURCE[stored["control_source", step]]
            submitted = Controls.from_array(stored[f"{stream}_controls", step])
            if taker.to_controls(action) == submitted:
                # The action runs its own command, which is the last.
                before = before[:-1] if spec.keeps_actions and action >= FIRST_COMMAND else before
            else:
                action = submitted
        elif taker:
            action = Controls.from_array(stored["executed_controls", step])
        if self._commanded and (before or after):
            self._commanded.queue_commands(before, after)
        return action


def changed_by_callbacks(info: Any) -> set[str]:
    listed = info.get(CHANGED) if isinstance(info, dict) else None
    return {name for name in listed if isinstance(name, str)} if isinstance(listed, list) else set()
