"""Turns the resets and steps of an env into episodes of a store, whoever's loop makes them."""

import logging
import time
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import msgspec
import numpy as np

from demoreel.collect.human import Verdict
from demoreel.collect.recording.continuing import begin_branch
from demoreel.collect.recording.decision import Decision, Streams
from demoreel.collect.recording.provenance import pace_of, provenance
from demoreel.dataset.format.journal import Ending, Journal, Row
from demoreel.dataset.format.root import StorePath, is_store, require_room, resolve
from demoreel.dataset.format.shard_writer import warm_up
from demoreel.dataset.storage.disk import new_id
from demoreel.dataset.writing.journalling import Writer
from demoreel.schemas.capabilities import (
    Branches,
    HashesState,
    core_of,
    env_facts,
    spec_of,
    state_hasher,
    wrappers_of,
)
from demoreel.schemas.columns import Mode
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import InputError, describe
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.infos import (
    backend_error_of,
    before_own_reset,
    changed_by_callbacks,
    observation_extras,
    step_extras,
    success_of,
    without_also_observed,
)
from demoreel.schemas.leaves import as_reward, require_declared
from demoreel.schemas.masks import ACTION_MASK
from demoreel.schemas.plain import to_plain
from demoreel.schemas.spec import CodecChoice, Spec

_SAME_STEP = (gym.vector.AutoresetMode.SAME_STEP, gym.vector.AutoresetMode.SAME_STEP.value)


class Destination:
    """A store to record into. A new one is made at the first reset, which shows what envs give."""

    def __init__(
        self,
        env: gym.Env[Any, Any],
        store: StorePath,
        action_codec: CodecChoice = None,
        frames: str | FrameCodec | None = None,
    ) -> None:
        self.root = resolve(store)
        self._codecs: dict[str, Any] = {"action_codec": action_codec, "frames": frames}
        self.spec = spec_of(env).with_codecs(**self._codecs)
        self._hashed = isinstance(core_of(env), HashesState)
        self._opened: Writer | None = None
        self.is_expected = False  # Whether a reset has begun, which will make the store.
        if is_store(self.root):
            self._open(self.spec)
        else:
            require_room(self.root)
            warm_up(self.spec)

    @property
    def is_open(self) -> bool:
        return self._opened is not None

    @property
    def writer(self) -> Writer:
        return self._opened or self._open(self.spec)

    def writer_for(self, observation: Any, info: Any) -> Writer:
        # Replay runs no callback, so what one draws could not be drawn again.
        return self._opened or self._open(
            self.spec.widened_for(observation).keeping(changed_by_callbacks(info)).masked_as(info)
        )

    def close(self) -> None:
        """A first reset that failed leaves no store, since the next try may have other spaces."""
        if self.is_open or not self.is_expected:
            self.writer.close()

    def _open(self, spec: Spec) -> Writer:
        self._opened = Writer(self.root, spec, "record", **self._codecs)
        if self._opened.spec.omitted and not self._hashed:
            logging.getLogger("demoreel").warning(
                "No frames are kept, so they can be had only if this env replays. Record one "
                "episode, and try `demoreel replay %s` before you record more.",
                self.root,
            )
        weakref.finalize(self, self._opened.release)  # As when a notebook's cell is run again.
        return self._opened


@dataclass
class ModeGuess:
    """For a recorder that was given no mode. Once its policy has had a teacher, it is a learner."""

    mode: Mode = "agent"


class Recording:
    """One env's episodes: `begin` after each reset, `propose` before each step, `add` after it.

    It asks the env about itself, and never resets or steps it.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        destination: Destination,
        template: EpisodeRecord,
        guess: ModeGuess | None = None,
    ) -> None:
        self._env, self.destination, self._guess = env, destination, guess
        self._played_by: set[str] = set()  # The streams that the running episode has.
        self._fps = pace_of(env)
        self._branch = next((w for w in wrappers_of(env) if isinstance(w, Branches)), None)
        task = template.task or (self._branch.parent.task if self._branch else None)
        self.template = msgspec.structs.replace(template, task=task, **provenance(env))
        self._streams = Streams(env, destination.spec)
        self._state_hash = state_hasher(env)
        self._journal: Journal | None = None
        self._row: dict[str, Any] = {}  # Of the step that has been proposed.
        self.episode_id: str | None = None  # Of the last that began.
        # For episodes that a worker may play twice. Each is then stored once, and never in part.
        self.id_of: Callable[[EpisodeRecord], str] | None = None
        # If true, an episode that the env has ended waits for `end`, and can be marked until then.
        self.holds_endings = False
        self.envs_ending: Ending | None = None  # The one that the last step brought.

    @property
    def is_running(self) -> bool:
        return self._journal is not None

    @property
    def step_limit(self) -> int | None:
        """The most steps that an episode can have. A branch's do not include its parent's."""
        limit = self.template.max_steps
        return limit and limit - (self._branch.parent_step if self._branch else 0)

    def before_reset(self) -> None:
        self.interrupt()
        self.destination.is_expected = True

    def begin(self, observation: Any, info: Any, **known: Any) -> None:
        """`known` is what only the caller knows of the record: its `seed`, and so on."""
        self.interrupt()
        writer = self.destination.writer_for(observation, info)
        facts = {"id": new_id(), "started_at": time.time(), **vars(env_facts(self._env))}
        facts |= {"task": self.template.task or facts["task"], "start": to_plain(facts["start"])}
        facts["fps"] = None if facts["ticks_per_step"] else facts["fps"] or self._fps
        facts["mode"] = self._guess.mode if self._guess else self.template.mode
        record = msgspec.structs.replace(self.template, **facts | known)
        seen, self._played_by, self.envs_ending = self._observed(observation, info), set(), None
        if self._branch:
            self._journal = begin_branch(writer, record, self._branch, seen)
        elif self.id_of:
            record = msgspec.structs.replace(record, id=self.id_of(record))
            self._journal = writer.begin(record, seen, repeatable=True)
        else:
            self._journal = writer.begin(record, seen)
        self.episode_id = record.id

    def propose(self, action: Any) -> Any:
        """What to give the env. A refused action has not reached it, so the episode can go on."""
        if self._journal is None:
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
        if self._branch and action.seen_step is not None:  # It is stored as recorded.
            self._row["seen_step"] = action.seen_step + self._branch.parent_step
        return for_env

    def add(
        self, observation: Any, reward: Any, terminated: Any, truncated: Any, info: Any
    ) -> None:
        """What the proposed step brought."""
        assert self._journal
        if failure := backend_error_of(info):
            # The env made this step up, so neither its observation nor its ending is true.
            self._finish(Ending("error", error=_storable(failure)))
            return
        if final := (terminated or truncated) and before_own_reset(info):
            self._require_kept(final[0], observation)
            observation, info = final
        row = self._row | self._streams.after_step(info, bool(final)) | step_extras(info)
        row |= {"rewards": as_reward(reward), "terminated": terminated, "truncated": truncated}
        ending = self.envs_ending = Ending.after(terminated, truncated, success_of(info))
        seen = self._observed(observation, info, has_reset=bool(final))
        self.destination.writer.append(self._journal, row, seen, ending)
        if ending and not self.holds_endings:
            self._finish(ending)

    def mark(self, verdict: Verdict | None) -> None:
        """Note how the episode is to end, so that a kill keeps to it. None takes that back."""
        assert self._journal
        reason = self.envs_ending.end_reason if self.envs_ending else "truncated"
        ending = Ending(reason, verdict.success, discarded=not verdict.keep) if verdict else None
        self.destination.writer.revise(self._journal, ending)

    def end(self, success: bool | None = None) -> None:
        self._finish(Ending("truncated", None if success is None else bool(success)))

    def interrupt(self) -> None:
        if self.id_of:
            self.discard()
        self._finish(Ending("interrupted"))

    def fail(self, error: BaseException) -> None:
        if isinstance(error, Exception):
            self._finish(Ending("error", error=_storable(describe(error))))
        else:
            self.interrupt()

    def discard(self) -> None:
        journal, self._journal = self._journal, None
        if journal:
            self.destination.writer.abandon(journal)

    def stop(self) -> None:
        """Close the store's writer, and wait for its commits."""
        self._journal = None
        self.destination.close()

    def _finish(self, ending: Ending) -> None:
        journal, self._journal = self._journal, None
        if journal:
            self.destination.writer.finish(journal, ending)

    def _require_kept(self, final: Any, first: Any) -> None:
        """An env that reuses its arrays has written its next episode's start over the last."""
        resets = self._env.metadata.get("autoreset_mode") in _SAME_STEP
        leaves = self.destination.spec.given_leaves
        if resets and any(np.shares_memory(p.picked(final), p.picked(first)) for p in leaves):
            raise InputError(
                "The env reset itself in its last step, and wrote over that step's observation. "
                "Have it put a copy in info['final_obs']."
            )

    def _observed(self, observation: Any, info: Any, has_reset: bool = False) -> Row:
        spec = self.destination.writer.spec
        require_declared(spec.observation_space, without_also_observed(observation, info))
        row: dict[str, Any] = {p.column("obs"): p.observed(observation) for p in spec.given_leaves}
        row[ACTION_MASK] = spec.action_mask_in(info)
        extras = {"wall_time": time.time(), "state_hash": None if has_reset else self._state_hash()}
        return row | observation_extras(info) | extras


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
    """Checks the facts now, since a wrong one would otherwise be found only when committing."""
    facts: dict[str, Any] = {"mode": mode or "agent", "task": task, "round": round, "beta": beta}
    facts |= {"policy": policy, "expert": expert, "human": human}
    plain = {name: v.item() if isinstance(v, np.generic) else v for name, v in facts.items()}
    plain |= {"id": new_id(), "metadata": to_plain(dict(metadata or {}))}
    try:
        return msgspec.json.decode(msgspec.json.encode(plain), type=EpisodeRecord)
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        raise InputError(f"An argument of Recorder cannot be stored: {error}.") from None


def _storable(message: str) -> str:
    return message[:2000].encode(errors="replace").decode()


def guess_for(mode: Mode | None, policy: str | None, *teachers: str | None) -> ModeGuess | None:
    """None if the mode was given. A policy that is named beside a teacher is a learner."""
    return None if mode else ModeGuess("dagger" if policy and any(teachers) else "agent")
