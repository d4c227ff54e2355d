"""Executes stored episodes again, and compares all that comes back."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import gymnasium as gym
import msgspec

from demoreel.dataset.cursor import Cursor
from demoreel.dataset.root import StorePath
from demoreel.dataset.store import Store, as_store
from demoreel.replay.compare import difference
from demoreel.replay.envs import (
    NotReplayableError,
    lacks_reward_function,
    make_env,
    require_harmless,
)
from demoreel.schemas.capabilities import TakesControls, controls_taker, env_facts, state_hasher
from demoreel.schemas.columns import STREAM_OF_SOURCE
from demoreel.schemas.controls import Controls
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, InputError, describe
from demoreel.schemas.leaves import as_reward, assemble
from demoreel.schemas.plain import from_plain
from demoreel.schemas.spec import Spec


@dataclass(frozen=True)
class Replay:
    """How one episode replayed.

    Where it diverged, `episode[field][step]` is the first stored value that did not come back.
    """

    episode_id: str | None  # None if its log entry cannot be read.
    status: Literal["exact", "diverged", "not replayable", "damaged"]
    step: int | None = None
    field: str | None = None
    detail: str | None = None

    @property
    def exact(self) -> bool:
        return self.status == "exact"


def replay_episodes(
    store: Store | StorePath,
    *,
    env: gym.Env[Any, Any] | None = None,
    env_args: Mapping[str, Any] | None = None,
    progress: Callable[[range], Iterable[int]] = iter,
) -> list[Replay]:
    """Execute every episode again, comparing observations, rewards, endings and state hashes.

    Each env is made from Gymnasium's registry, with `env_args` in place of the stored arguments of
    the same names. For one that was wrapped or is not registered, give `env`.
    """
    store = as_store(store)
    with ExitStack() as open_env:
        replayer = _Replayer(env, env_args or {}, open_env)
        results = [replayer.replay(store[index]) for index in progress(range(len(store)))]
    return results + [Replay(None, "damaged", detail=line) for line in store.left_out]


class _Replayer:
    def __init__(
        self, env: gym.Env[Any, Any] | None, overrides: Mapping[str, Any], open_env: ExitStack
    ) -> None:
        self._env = env
        self._given = env is not None
        self._overrides = overrides
        self._open_env = open_env
        self._made_from = b""

    def replay(self, episode: Episode) -> Replay:
        skip_rewards = not self._given and lacks_reward_function(episode, self._overrides)
        try:
            env = self._env_for(episode)
            result = _first_difference(episode, env, skip_rewards, self._given) or Replay(
                episode.id, "exact"
            )
        except NotReplayableError as error:
            return Replay(episode.id, "not replayable", detail=self._explained(episode, str(error)))
        except DamageError as error:
            return Replay(episode.id, "damaged", detail=str(error))
        if result.detail:
            rules = env_facts(env).rules_version
            return replace(result, detail=self._explained(episode, result.detail, rules))
        notes = [f"{name} is lossy, so it was not compared" for name in episode.lossy_columns]
        if skip_rewards:
            notes.append("rewards were not compared: they came from a function of the user's")
        return replace(result, detail="; ".join(notes) or None)

    def _env_for(self, episode: Episode) -> gym.Env[Any, Any]:
        if not self._given:
            if episode.imported_from:
                raise NotReplayableError(f"it was imported from {episode.imported_from}")
            remedy = "If you trust it, give an env to demoreel.replay_episodes(env=)"
            require_harmless("its reset options", episode.reset_options, remedy)
            recipe = msgspec.json.encode([episode.env_id, episode.env_args, episode.max_steps])
            if recipe != self._made_from:
                self._open_env.close()
                self._made_from = b""
                self._env = self._open_env.enter_context(make_env(episode, self._overrides))
                self._made_from = recipe
        assert self._env
        _require_same_spaces(episode.spec, self._env)
        if self._given and episode.max_steps:
            return gym.wrappers.TimeLimit(self._env, episode.max_steps)
        return self._env

    def _explained(self, episode: Episode, detail: str, rules: str | None = None) -> str:
        sentences = [detail.rstrip(".")]
        if rules and episode.rules_version not in (None, rules):
            sentences.append(
                f"The simulator has changed: the episode needs rules {episode.rules_version}, "
                f"and these are {rules}"
            )
        if episode.wrappers and not self._given:
            sentences.append(
                f"It was recorded through {', '.join(episode.wrappers)}: give an env wrapped in "
                "the same way to demoreel.replay_episodes(env=)"
            )
        return ". ".join(sentences)


def _require_same_spaces(spec: Spec, env: gym.Env[Any, Any]) -> None:
    takes_controls = controls_taker(env) is not None
    try:
        found = Spec.of(env.observation_space, env.action_space, minecraft_controls=takes_controls)
    except InputError as error:
        raise NotReplayableError(str(error)) from error
    if differences := spec.differences(found):
        raise NotReplayableError(f"in the env, {'; '.join(differences)}")


def _first_difference(
    episode: Episode, env: gym.Env[Any, Any], skip_rewards: bool, as_submitted: bool
) -> Replay | None:
    stored = Cursor(episode)
    state_hash = state_hasher(env)
    leaves = episode.spec.observation_leaves
    exact_leaves = [leaf for leaf in leaves if leaf.column("obs") not in episode.lossy_columns]
    action = partial(_action, stored, controls_taker(env), as_submitted and bool(episode.wrappers))
    step = 0

    def seen(observation: Any) -> Iterator[tuple[int, str, Any]]:
        for leaf in exact_leaves:
            yield step, leaf.column("obs"), leaf.observed(observation)
        if stored["state_hash", step] is not None:
            yield step, "state_hash", state_hash()

    def replayed() -> Iterator[tuple[int, str, Any]]:
        nonlocal step
        yield from seen(env.reset(seed=episode.seed, options=from_plain(episode.reset_options))[0])
        while step < len(episode):
            observation, reward, terminated, truncated, _ = env.step(action(step))
            if not skip_rewards:
                yield step, "rewards", as_reward(reward)
            yield step, "terminated", terminated
            yield step, "truncated", truncated
            step += 1
            yield from seen(observation)

    try:
        for row, field, value in replayed():
            if detail := difference(stored[field, row], value):
                return Replay(episode.id, "diverged", row, field, detail)
    except DamageError:
        raise
    except Exception as error:  # noqa: BLE001  (it ran when it was recorded)
        return Replay(episode.id, "diverged", step, None, f"the env raised {describe(error)}")
    return None


def _action(stored: Cursor, taker: TakesControls | None, through_wrappers: bool, step: int) -> Any:
    spec = stored.episode.spec
    if taker and not through_wrappers:
        return Controls.from_array(stored["executed_controls", step])
    values = [stored[leaf.column("actions"), step] for leaf in spec.action_leaves]
    action = assemble(spec.action_space, values)
    if not taker:
        return action
    # Wrappers must get what they got before, and may know nothing of Controls.
    stream = STREAM_OF_SOURCE[stored["control_source", step]]
    submitted = Controls.from_array(stored[f"{stream}_controls", step])
    return action if taker.to_controls(action) == submitted else submitted
