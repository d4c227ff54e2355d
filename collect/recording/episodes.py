"""Turns the resets and steps of an env into episodes of a store, whoever's loop makes them."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import msgspec
import numpy as np

from demoreel.collect.human import Verdict
from demoreel.collect.recording.continuing import begin_branch
from demoreel.collect.recording.decision import Decision, ProposalReader
from demoreel.collect.recording.destination import Destination
from demoreel.collect.recording.provenance import pace_of, provenance
from demoreel.dataset.format.journal import Ending, Journal, Row
from demoreel.dataset.storage.disk import new_id
from demoreel.dataset.words import checked_text
from demoreel.dataset.writing.appending import Appender
from demoreel.schemas.capabilities import (
    Branches,
    env_facts,
    spec_of,
    state_hasher,
    wrappers_of,
)
from demoreel.schemas.columns import Mode
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import InputError
from demoreel.schemas.infos import (
    achievements_of,
    backend_error_of,
    before_own_reset,
    observation_extras,
    step_extras,
    success_of,
    without_also_observed,
)
from demoreel.schemas.leaves import as_reward, require_declared
from demoreel.schemas.masks import ACTION_MASK
from demoreel.schemas.plain import to_plain
from demoreel.schemas.rates import implied_rate
from demoreel.schemas.spec import Spec

_SAME_STEP = (gym.vector.AutoresetMode.SAME_STEP, gym.vector.AutoresetMode.SAME_STEP.value)


@dataclass
class ModeGuess:
    """The mode of a recorder that was given none. It becomes "dagger" once a teacher has helped."""

    mode: Mode = "agent"


@dataclass
class Outcome:
    """How an episode has gone so far."""

    id: str
    length: int = 0
    total_reward: float = 0.0
    best_reward: float = -math.inf
    success: bool | None = None
    achievements: dict[str, bool] = field(default_factory=dict)  # From the last step's info.


class Recording:
    """Records one env's episodes.

    Call `begin` after each reset, `propose` before each step, and `add` after each step. The
    recording asks the env about itself, but never resets or steps it. With no destination it stores
    nothing, but still checks and converts each action.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        destination: Destination | None,
        template: EpisodeRecord,
        guess: ModeGuess | None = None,
        fps: float | None = None,
    ) -> None:
        self._env, self.destination, self._guess = env, destination, guess
        self.spec = destination.spec if destination else spec_of(env)
        self._played_by: set[str] = set()  # The streams that the running episode has.
        self._given_rate, self._pace = fps, pace_of(env)
        self._branch = next((w for w in wrappers_of(env) if isinstance(w, Branches)), None)
        self.template = msgspec.structs.replace(template, **provenance(env))
        self.set_task(template.task)
        self._streams = ProposalReader(env, self.spec)
        self._state_hash = state_hasher(env)
        self._stored: tuple[Appender, Journal] | None = None  # Where the running episode goes.
        self._row: dict[str, Any] = {}  # The row of the step that has been proposed.
        self.is_running = False
        self.outcome: Outcome | None = None  # The outcome of the last episode that began.
        # Gives fixed ids to episodes that a worker may play twice, so each is stored once, whole.
        self.id_of: Callable[[EpisodeRecord], str] | None = None
        # If true, an episode that the env has ended waits for `end`, and can be marked until then.
        self.holds_endings = False
        self.envs_ending: Ending | None = None  # Set if the env ended the episode in the last step.

    @property
    def episode_id(self) -> str | None:
        return self.outcome.id if self.outcome else None

    @property
    def task(self) -> str | None:
        return self.template.task or env_facts(self._env).task

    @property
    def step_limit(self) -> int | None:
        """The most steps that an episode can have, not counting the steps of a branch's parent."""
        limit = self.template.max_steps
        return limit and limit - (self._branch.parent_step if self._branch else 0)

    def set_task(self, task: str | None) -> None:
        task = None if task is None else checked_text("task", task)
        task = task or (self._branch.parent.task if self._branch else None)
        self.template = msgspec.structs.replace(self.template, task=task)

    def before_reset(self) -> None:
        self.interrupt()
        if self.destination:
            self.destination.is_expected = True

    def begin(self, observation: Any, info: Any, **known: Any) -> None:
        """Begin an episode.

        `known` holds record fields that only the caller knows, such as `seed`.
        """
        self.interrupt()
        record = self._record(known)
        if self.destination:
            appender = self.destination.appender_for(observation, info)
            if self.id_of:
                record = msgspec.structs.replace(record, id=self.id_of(record))
            seen = self._observed(appender.spec, observation, info)
            self._stored = appender, self._new_journal(appender, record, seen)
        self._played_by, self.envs_ending = set(), None
        self.is_running, self.outcome = True, Outcome(record.id)

    def propose(self, action: Any) -> Any:
        """Check an action, and return what to give the env.

        If it is refused, the episode can go on.
        """
        if not self.is_running:
            raise gym.error.ResetNeeded("No episode is running. Call reset() before step().")
        if not isinstance(action, Decision):
            by_human = self.template.mode == "human"
            action = Decision("human", human=action) if by_human else Decision("agent", action)
        for_env, self._row = self._streams.before_step(action)
        if self._guess:
            has_teacher = action.human is not None or action.expert is not None
            self._played_by |= {action.source, "teacher" if has_teacher else "agent"}
            if {"agent", "teacher"} <= self._played_by:
                self._guess.mode = "dagger"
        if self._branch and action.seen_step is not None:  # Stored steps count the parent's.
            self._row["seen_step"] = action.seen_step + self._branch.parent_step
        return for_env

    def add(
        self, observation: Any, reward: Any, terminated: Any, truncated: Any, info: Any
    ) -> None:
        """Record what the env returned for the proposed step."""
        if failure := backend_error_of(info):
            # The env made this step up, so neither its observation nor its ending is true.
            self._finish(Ending.by(failure))
            return
        reward, ending = as_reward(reward), None
        if final := (terminated or truncated) and before_own_reset(info):
            self._require_kept(final[0], observation)
            observation, info = final
        if terminated or truncated:
            ending = Ending.after(terminated, truncated, success_of(info))
        if self._stored:
            appender, journal = self._stored
            row = self._row | self._streams.after_step(info, bool(final)) | step_extras(info)
            row["rewards"], row["terminated"], row["truncated"] = reward, terminated, truncated
            seen = self._observed(appender.spec, observation, info, has_reset=bool(final))
            appender.append(journal, row, seen, ending)
        outcome, self.envs_ending = self.outcome, ending
        assert outcome
        outcome.length += 1
        outcome.total_reward += reward
        outcome.best_reward = max(outcome.best_reward, reward)
        if ending:
            outcome.achievements = achievements_of(info)
        if ending and not self.holds_endings:
            self._finish(ending)

    def mark(self, verdict: Verdict | None) -> None:
        """Save how the episode is to end, so that recovery after a kill obeys it.

        None clears it.
        """
        assert self._stored
        appender, journal = self._stored
        reason = self.envs_ending.end_reason if self.envs_ending else "truncated"
        ending = Ending(reason, verdict.success, discarded=not verdict.keep) if verdict else None
        appender.revise(journal, ending)

    def end(self, success: bool | None = None) -> None:
        self._finish(Ending("truncated", None if success is None else bool(success)))

    def interrupt(self) -> None:
        if self.id_of:
            self.discard()
        self._finish(Ending("interrupted"))

    def fail(self, error: BaseException) -> None:
        if isinstance(error, Exception):
            self._finish(Ending.by(error))
        else:
            self.interrupt()

    def discard(self) -> None:
        stored, self._stored, self.is_running = self._stored, None, False
        if stored:
            stored[0].abandon(stored[1])

    def stop(self) -> None:
        """Close the store's writer, and wait for its commits."""
        self._stored, self.is_running = None, False
        if self.destination:
            self.destination.close()

    def _record(self, known: dict[str, Any]) -> EpisodeRecord:
        told, template = env_facts(self._env), self.template
        implied = implied_rate(told.ticks_per_step, template.metadata)
        facts = {"id": new_id(), "started_at": time.time(), **vars(told)}
        facts["task"], facts["start"] = template.task or told.task, to_plain(told.start)
        facts["fps"] = self._given_rate or told.fps or implied or self._pace
        facts["mode"] = self._guess.mode if self._guess else template.mode
        return msgspec.structs.replace(template, **facts | known)

    def _new_journal(self, appender: Appender, record: EpisodeRecord, seen: Row) -> Journal:
        has_rate = self._given_rate is not None
        if self._branch:
            return begin_branch(appender, record, self._branch, seen, has_rate)
        return appender.begin(record, seen, repeatable=bool(self.id_of), has_given_rate=has_rate)

    def _finish(self, ending: Ending) -> None:
        if self.is_running and self.outcome:
            self.outcome.success = ending.success
        stored, self._stored, self.is_running = self._stored, None, False
        if stored:
            stored[0].finish(stored[1], ending)

    def _require_kept(self, final: Any, first: Any) -> None:
        """Raise if an env that reuses its arrays has overwritten the episode's last observation."""
        resets = self._stored and self._env.metadata.get("autoreset_mode") in _SAME_STEP
        leaves = self.spec.given_leaves
        if resets and any(np.shares_memory(p.picked(final), p.picked(first)) for p in leaves):
            raise InputError(
                "The env reset itself in its last step, and wrote over that step's observation. "
                "Have it put a copy in info['final_obs']."
            )

    def _observed(self, spec: Spec, observation: Any, info: Any, has_reset: bool = False) -> Row:
        require_declared(spec.observation_space, without_also_observed(observation, info))
        row: dict[str, Any] = {p.column("obs"): p.observed(observation) for p in spec.given_leaves}
        row[ACTION_MASK] = spec.action_mask_in(info)
        row["wall_time"], row["state_hash"] = time.time(), None if has_reset else self._state_hash()
        return row | observation_extras(info)


def template_of(
    mode: Mode | None,
    task: str | None = None,
    policy: str | None = None,
    expert: str | None = None,
    human: str | None = None,
    round: int | None = None,
    beta: float | None = None,
    metadata: Mapping[str, Any] | None = None,
) -> EpisodeRecord:
    """Build the record that episodes start from. Bad values are refused now, and not at commit."""
    facts: dict[str, Any] = {"mode": mode or "agent", "task": task, "round": round, "beta": beta}
    facts |= {"policy": policy, "expert": expert, "human": human}
    plain = {name: v.item() if isinstance(v, np.generic) else v for name, v in facts.items()}
    plain |= {"id": new_id(), "metadata": to_plain(dict(metadata or {}))}
    try:
        return msgspec.json.decode(msgspec.json.encode(plain), type=EpisodeRecord)
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        raise InputError(f"An argument of Recorder cannot be stored: {error}.") from None


def guess_for(mode: Mode | None, policy: str | None, *teachers: str | None) -> ModeGuess | None:
    """Return the first guess at the mode, or None if the mode was given."""
    return None if mode else ModeGuess("dagger" if policy and any(teachers) else "agent")
