"""Executes stored episodes again, and compares all that comes back."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Literal

import gymnasium as gym
import msgspec

from demoreel.dataset.root import StorePath
from demoreel.dataset.store import Store, as_store
from demoreel.replay.envs import (
    NotReplayableError,
    lacks_reward_function,
    make_env,
    require_harmless,
)
from demoreel.replay.execution import Execution, changed_by_callbacks
from demoreel.schemas.capabilities import RunsCommands, env_facts, spec_of
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, InputError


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
            execution = Execution(episode, env, self._given, {"rewards"} if skip_rewards else set())
            found = execution.first_difference()
        except NotReplayableError as error:
            return Replay(episode.id, "not replayable", detail=self._explained(episode, str(error)))
        except DamageError as error:
            return Replay(episode.id, "damaged", detail=str(error))
        if found:
            detail = self._explained(episode, found.detail, env_facts(env).rules_version)
            return Replay(episode.id, "diverged", found.step, found.field, detail)
        notes = [f"{name} is lossy, so it was not compared" for name in episode.lossy_columns]
        if skip_rewards:
            notes.append("rewards were not compared: they came from a function of the user's")
        if execution.changed:
            notes.append(
                f"what callbacks changed was not compared: {', '.join(sorted(execution.changed))}"
            )
        return Replay(episode.id, "exact", detail="; ".join(notes) or None)

    def _env_for(self, episode: Episode) -> gym.Env[Any, Any]:
        if not self._given:
            if episode.imported_from:
                raise NotReplayableError(f"it was imported from {episode.imported_from}")
            recipe = msgspec.json.encode([episode.env_id, episode.env_args, episode.max_steps])
            if recipe != self._made_from:
                self._open_env.close()
                self._made_from = b""
                self._env = self._open_env.enter_context(make_env(episode, self._overrides))
                self._made_from = recipe
        assert self._env
        _require_same_spaces(episode, self._env)
        if not (self._given or isinstance(self._env.unwrapped, RunsCommands)):
            remedy = "If you trust it, give an env to demoreel.replay_episodes(env=)"
            require_harmless("its reset options", episode.reset_options, remedy)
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


def _require_same_spaces(episode: Episode, env: gym.Env[Any, Any]) -> None:
    added = changed_by_callbacks(episode.array("info", 0, 1)[0]) if episode.start else set()
    leaves = episode.spec.observation_leaves
    ignored = {leaf.column("obs") for leaf in leaves if leaf.root("obs") in added}
    try:
        differences = episode.spec.differences(spec_of(env), ignored)
    except InputError as error:
        raise NotReplayableError(str(error)) from error
    if differences:
        raise NotReplayableError(f"in the env, {'; '.join(differences)}")
