"""The wrapper that records any Gymnasium env."""

import logging
import time
import weakref
from collections.abc import Mapping
from typing import Any, Literal, SupportsFloat

import gymnasium as gym
import msgspec
import numpy as np

from demoreel.collect.continuing import begin_branch
from demoreel.collect.decision import Decision, Streams
from demoreel.collect.provenance import provenance
from demoreel.dataset.disk import new_id
from demoreel.dataset.journal import Ending, Journal, Row
from demoreel.dataset.root import StorePath, is_store, require_room, resolve
from demoreel.dataset.writer import Writer
from demoreel.schemas.capabilities import (
    Branches,
    HashesState,
    env_facts,
    spec_of,
    state_hasher,
    wrappers_of,
)
from demoreel.schemas.columns import Mode
from demoreel.schemas.episode import EpisodeRecord, checked_seed
from demoreel.schemas.errors import InputError, describe
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.infos import changed_by_callbacks, observation_extras, step_extras, success_of
from demoreel.schemas.leaves import as_reward
from demoreel.schemas.plain import to_plain
from demoreel.schemas.spec import CodecChoice, Spec


class Recorder(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Records every episode of an env into a store, which is made if it does not exist.

    Once `step` has returned, killing the process cannot lose that step. An episode is committed
    when it ends; `reset`, `close` or the program's exit commits a running one as interrupted.

    `step` takes an action, a `Decision`, or `Controls` where the env takes them. A bare action is
    the human's in "human" mode and the policy's otherwise. `frames` and `action_codec` default to
    those of the store. The other arguments are recorded with each episode: `policy`, `expert` and
    `human` are the names of who played.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        store: StorePath,
        *,
        frames: str | FrameCodec | None = None,
        action_codec: CodecChoice = None,
        mode: Mode = "agent",
        task: str | None = None,
        policy: str | None = None,
        expert: str | None = None,
        human: str | None = None,
        round: int | None = None,
        beta: float | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        require_env(env)
        super().__init__(env)
        self._root = resolve(store)
        self._codecs: dict[str, Any] = {"action_codec": action_codec, "frames": frames}
        facts: dict[str, Any] = {"mode": mode, "task": task, "round": round, "beta": beta}
        facts |= {"policy": policy, "expert": expert, "human": human}
        arguments = self._codecs | facts | {"store": self._root, "metadata": metadata}
        gym.utils.RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **arguments)
        self._branch = next((w for w in wrappers_of(env) if isinstance(w, Branches)), None)
        facts["task"] = self._branch.parent.task if self._branch and not task else task
        self._template = _template(facts | provenance(env), metadata or {})
        self._spec = spec_of(env).with_codecs(**self._codecs)
        # A new store is made at the first reset, which shows what the env really gives.
        self._opened: Writer | None = None
        if is_store(self._root):
            self._open(self._spec)
        else:
            require_room(self._root)
        self._streams = Streams(env, self._spec)
        self._state_hash = state_hasher(env)
        self._seeds = np.random.default_rng()
        self._journal: Journal | None = None
        self.episode_id: str | None = None  # Of the episode that the last reset began.

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin an episode. Without a seed one is drawn, from the last seed that was given."""
        seed = self._choose_seed(seed)
        self._finish(Ending("interrupted"))
        stored_options = None if options is None else to_plain(dict(options))
        started_at = time.time()
        observation, info = self.env.reset(seed=seed, options=options)
        if not self._opened:
            # Replay runs no callback, so what one draws could not be drawn again.
            spec = self._spec.widened_for(observation).keeping(changed_by_callbacks(info))
            self._open(spec)
        facts = vars(env_facts(self.env))
        record = msgspec.structs.replace(
            self._template,
            id=new_id(),
            seed=seed,
            reset_options=stored_options,
            started_at=started_at,
            **facts
            | {"task": self._template.task or facts["task"], "start": to_plain(facts["start"])},
        )
        seen = self._observed(observation, info)
        if self._branch:
            self._journal = begin_branch(self._writer, record, self._branch, seen)
        else:
            self._journal = self._writer.begin(record, seen)
        self.episode_id = record.id
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if self._journal is None:
            raise gym.error.ResetNeeded("No episode is running. Call reset() before step().")
        if not isinstance(action, Decision):
            by_human = self._template.mode == "human"
            action = Decision("human", human=action) if by_human else Decision("agent", action)
        # A refused action has not reached the env, so the episode can go on.
        for_env, row = self._streams.before_step(action)
        if self._branch and action.seen_step is not None:  # It is stored as recorded.
            row["seen_step"] = action.seen_step + self._branch.parent_step
        try:
            observation, reward, terminated, truncated, info = self.env.step(for_env)
            row |= self._streams.after_step(info) | step_extras(info)
            row |= {"rewards": as_reward(reward), "terminated": terminated, "truncated": truncated}
            ending = Ending.after(terminated, truncated, success_of(info))
            self._writer.append(self._journal, row, self._observed(observation, info), ending)
        except BaseException as error:
            self.fail(error)
            raise
        if ending:
            self._finish(ending)
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        """Stop recording, and close the env."""
        try:
            self.stop()
        finally:
            super().close()

    def stop(self) -> None:
        """Stop recording and wait for the commits, but leave the env open."""
        self._journal = None
        self._writer.close()

    def end(self, success: bool | None = None) -> None:
        """End the running episode here, as truncated, with an outcome if you know it."""
        self._finish(Ending("truncated", None if success is None else bool(success)))

    def discard(self) -> None:
        """Throw the running episode away."""
        journal, self._journal = self._journal, None
        if journal:
            self._writer.abandon(journal)

    def fail(self, error: BaseException) -> None:
        """End the running episode as an error, or as interrupted if the cause is Ctrl-C."""
        if isinstance(error, Exception):
            message = describe(error)[:2000].encode(errors="replace").decode()
            self._finish(Ending("error", error=message))
        else:
            self._finish(Ending("interrupted"))

    def __exit__(self, *details: Any) -> Literal[False]:
        if details[1] is not None:
            self.fail(details[1])
        self.close()
        return False

    @property
    def _writer(self) -> Writer:
        return self._opened or self._open(self._spec)

    def _open(self, spec: Spec) -> Writer:
        self._opened = Writer(self._root, spec, "record", **self._codecs)
        if self._opened.spec.omitted and not isinstance(self.env.unwrapped, HashesState):
            logging.getLogger("demoreel").warning(
                "No frames are kept, so they can be had only if this env replays. Record one "
                "episode, and try `demoreel replay %s` before you record more.",
                self._root,
            )
        weakref.finalize(self, self._opened.release)  # As when a notebook's cell is run again.
        return self._opened

    def _finish(self, ending: Ending) -> None:
        journal, self._journal = self._journal, None
        if journal:
            self._writer.finish(journal, ending)

    def _choose_seed(self, given: int | None) -> int:
        if given is None:
            return int(self._seeds.integers(2**31))
        self._seeds = np.random.default_rng(seed := checked_seed(given))
        return seed

    def _observed(self, observation: Any, info: Any) -> Row:
        leaves = self._writer.spec.given_leaves
        row: dict[str, Any] = {leaf.column("obs"): leaf.observed(observation) for leaf in leaves}
        extras = {"wall_time": time.time(), "state_hash": self._state_hash()}
        return row | observation_extras(info) | extras


def require_env(env: object) -> None:
    if not isinstance(env, gym.Env):
        raise InputError(
            f"This needs one gymnasium.Env, not a {type(env).__name__}. "
            "Make one with gymnasium.make."
        )


def _template(facts: Mapping[str, Any], metadata: Mapping[str, Any]) -> EpisodeRecord:
    """Check the facts now, since a wrong one would otherwise be found only when committing."""
    plain = {name: v.item() if isinstance(v, np.generic) else v for name, v in facts.items()}
    plain |= {"id": new_id(), "metadata": to_plain(dict(metadata))}
    try:
        return msgspec.json.decode(msgspec.json.encode(plain), type=EpisodeRecord)
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        raise InputError(f"An argument of Recorder cannot be stored: {error}.") from None
