"""Executes one episode again, and finds the first value that differs from the stored value."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from demoreel.dataset.cursor import Cursor
from demoreel.dataset.storage.checksums import frame_checksum
from demoreel.replay.execution.compare import difference
from demoreel.schemas.capabilities import (
    RunsCommands,
    controls_taker,
    core_of,
    env_facts,
    state_hasher,
)
from demoreel.schemas.columns import STREAM_OF_SOURCE
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, DemoreelError, describe
from demoreel.schemas.infos import before_own_reset, changed_by_callbacks
from demoreel.schemas.leaves import as_reward, assemble
from demoreel.schemas.plain import from_plain


@dataclass(frozen=True)
class Mismatch:
    step: int
    field: str | None
    size: float
    detail: str


class DivergedError(DemoreelError):
    def __init__(self, found: Mismatch) -> None:
        field = f", in {found.field}" if found.field else ""
        super().__init__(f"it diverged at step {found.step}{field}: {found.detail}")
        self.found = found


class Execution:
    """One run of a stored episode in an env.

    Steps are numbered as the episode shows them. Hidden steps before its start are run but not
    compared.
    """

    def __init__(
        self,
        episode: Episode,
        env: gym.Env[Any, Any],
        as_recorded: bool,
        skip: set[str],
        options: Mapping[str, Any],
    ) -> None:
        """Prepare the run.

        `as_recorded` says that the env has the wrappers that it had when it was recorded. `options`
        replace the stored reset options of the same names.
        """
        self._options = options
        self._episode, self._env, self._stored = episode, env, Cursor(episode.untrimmed)
        self._taker, self._state_hash = controls_taker(env), state_hasher(env)
        inner = core_of(env)
        self._commanded = inner if isinstance(inner, RunsCommands) else None
        self._through_wrappers = as_recorded and bool(episode.wrappers)
        self._bare = episode.start is not None and self._commanded is not None
        self._skip = skip | set(episode.lossy_columns)
        self.step, self.observation, self.reward = 0, None, 0.0  # The env's latest result.
        self.info: dict[str, Any] = {}
        self.largest: Mismatch | None = None
        self.changed: set[str] = set()  # Columns that were skipped because callbacks changed them.

    @property
    def new_rules(self) -> str | None:
        """The simulator's version if it differs from the episode's, or else None."""
        rules = env_facts(self._env).rules_version
        return None if self._episode.rules_version in (None, rules) else rules

    def first_difference(
        self, tolerance: float | None = None, stop: int | None = None
    ) -> Mismatch | None:
        """Return the first mismatch beyond the tolerance. `largest` holds the largest within it."""
        try:
            for _ in self.observations(tolerance, stop):
                pass
        except DivergedError as error:
            return error.found
        return None

    def observations(
        self, tolerance: float | None = None, stop: int | None = None
    ) -> Iterator[Any]:
        """Yield each observation up to step `stop`, after checking it against the store."""
        try:
            self.observation = self.begin()
            self._compare(0, self._seen(), tolerance)
            yield self.observation
            for step in range(len(self._episode) if stop is None else stop):
                observation, reward, terminated, truncated, info = self._execute(step)
                outcome = {"rewards": as_reward(reward)}
                outcome |= {"terminated": terminated, "truncated": truncated}
                left_out = self._left_out(step + 1)
                self._compare(step, (f for f in outcome.items() if f[0] not in left_out), tolerance)
                self.step, self.observation, self.info = step + 1, observation, info
                self.reward = outcome["rewards"]
                self._compare(self.step, self._seen(), tolerance)
                yield observation
        except (DamageError, DivergedError):
            raise
        except Exception as error:  # The env did not raise when it was recorded.
            detail = f"the env raised {describe(error)}{self._hint()}"
            raise DivergedError(Mismatch(self.step, None, math.inf, detail)) from error

    def begin(self) -> Any:
        episode = self._episode
        options = from_plain(episode.record.start if self._bare else episode.record.reset_options)
        if self._options and options:
            options |= self._options
        observation, self.info = self._env.reset(seed=episode.seed, options=options)
        for hidden in range(-episode.offset, 0):
            observation, *_, self.info = self._execute(hidden)
        return observation

    def queue_commands(self, step: int, but_the_last: bool = False) -> None:
        before, after = (self._at(name, step) or [] for name in ("commands", "commands_after"))
        if self._commanded and (before or after):
            self._commanded.queue_commands(before[:-1] if but_the_last else before, after)

    def _at(self, name: str, step: int) -> Any:
        return self._stored[name, self._episode.offset + step]

    def _execute(self, step: int) -> Any:
        observation, *outcome, info = self._env.step(self._action(step))
        observation, info = (any(outcome[1:]) and before_own_reset(info)) or (observation, info)
        return observation, *outcome, info

    def _compare(
        self, row: int, fields: Iterable[tuple[str, Any]], tolerance: float | None
    ) -> None:
        if self._episode.offset + row < self._episode.withheld_steps:
            return
        for field, value in fields:
            if gap := difference(self._at(field, row), value):
                # A hash is never nearly right, so it only rules out being exact.
                is_hash = field == "state_hash" or field.startswith("checksum")
                size = (math.inf if tolerance is None else 0.0) if is_hash else gap.size
                found = Mismatch(row, field, size, gap.detail + self._hint())
                if tolerance is None or size > tolerance:
                    raise DivergedError(found)
                self.largest = self.largest if self.largest and size <= self.largest.size else found

    def _hint(self) -> str:
        if rules := self.new_rules:
            return (
                f". The simulator has changed: the episode needs rules "
                f"{self._episode.rules_version}, and these are {rules}"
            )
        if self._bare and env_facts(self._env).start is not None:
            return ". Replay repeats what its callbacks did, so give an env without them"
        return ""

    def _left_out(self, row: int) -> set[str]:
        changed = changed_by_callbacks(self._at("info", row)) if self._bare else set()
        self.changed |= changed
        return self._skip | changed

    def _seen(self) -> Iterator[tuple[str, Any]]:
        spec, left_out = self._episode.spec, self._left_out(self.step)
        for leaf in spec.given_leaves:
            if not left_out & {leaf.column("obs"), leaf.root("obs")}:
                value = leaf.observed(self.observation)
                if column := spec.omitted.get(leaf):
                    yield column.name, frame_checksum(value)
                else:
                    yield leaf.column("obs"), value
        if self._at("state_hash", self.step) is not None:
            yield "state_hash", self._state_hash()

    def _action(self, step: int) -> Any:
        spec, taker = self._episode.spec, self._taker
        # The executed controls are enough only if the env can also run the stored commands.
        if taker and self._commanded and not self._through_wrappers:
            self.queue_commands(step)
            return taker.executed_controls.from_array(self._at("executed_controls", step))
        parts = [self._at(leaf.column("actions"), step) for leaf in spec.action_leaves]
        action, runs_its_own = assemble(spec.action_space, parts), False
        if taker:
            # Wrappers and outside simulators must get what they got before.
            stream = STREAM_OF_SOURCE[self._at("control_source", step)]
            stream = "executed" if stream in self._episode.relabelled else stream
            submitted = taker.executed_controls.from_array(self._at(f"{stream}_controls", step))
            if taker.to_controls(action) == submitted:
                runs_its_own = bool(spec.kept_codec and spec.kept_codec.is_command(action))
            else:
                action = submitted
        self.queue_commands(step, but_the_last=runs_its_own)
        return action
