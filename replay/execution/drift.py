"""Measures what an action space loses, by executing an episode's controls after rounding them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from demoreel.dataset.jobs import Workers
from demoreel.dataset.jobs.episodes import for_each
from demoreel.dataset.store import Source, as_store
from demoreel.replay.execution.envs import EnvProvider, NotReplayableError
from demoreel.replay.execution.stepping import Execution
from demoreel.schemas.arguments import Progress
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, InputError, describe
from demoreel.schemas.infos import before_own_reset, success_of
from demoreel.schemas.leaves import as_reward
from demoreel.schemas.spec import CodecChoice, Spec


@dataclass(frozen=True)
class Drift:
    """How an episode went when it was executed with its actions discretised.

    Attributes:
        episode_id: The episode's id.
        stored_success: Whether the episode succeeded when it was recorded.
        stored_return: The episode's total reward when it was recorded.
        success: Whether it succeeded with the discretised actions.
        total_return: Its total reward with the discretised actions.
        drift: For each observation that is not a picture, the largest difference from the stored
            value. If the game reports the player's pose, it also has "position" in blocks and
            "gaze" in degrees.
        problem: Why the episode could not be executed, or None.
    """

    episode_id: str
    stored_success: bool | None
    stored_return: float | None = None
    success: bool | None = None
    total_return: float | None = None
    drift: Mapping[str, float] | None = None
    problem: str | None = None


def replay_actions(
    store: Source,
    action_codec: CodecChoice = None,
    *,
    carry: bool = False,
    env: gym.Env[Any, Any] | None = None,
    env_args: Mapping[str, Any] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = iter,
) -> list[Drift]:
    """Execute each episode's discretised actions, to measure what an action codec loses.

    Nothing corrects the drift, so this test is harsher than a policy's play would be.

    Args:
        store: A store's path or URL, a `Store`, or some episodes.
        action_codec: The codec to test, or its name. The default is the store's codec.
        carry: Add each step's rounding error to the next step.
        env: An env to replay in, if the episodes' env was wrapped or is not registered.
        env_args: Arguments for the env, which replace the stored arguments of the same names.
        workers: How many processes to use.
        cluster: The address of a Dask scheduler to run on.
        progress: A function that wraps the work to show progress, such as `tqdm`.

    Example:
        for result in demoreel.replay_actions("data/wood", "vpt", carry=True):
            print(result.stored_success, result.success, result.drift["position"])
    """
    store = as_store(store)
    spec = store.spec.with_codecs(action_codec)
    if spec.kept_codec and not store.spec.kept_codec:
        raise InputError(
            f"The {spec.kept_codec.name} codec's actions need the env that has them as its space. "
            "Choose another codec."
        )
    job = _Rounder(spec, carry, EnvProvider(env, env_args or {}, frames=False))
    return for_each(store, job, Workers(workers, cluster), progress)


class _Rounder:
    def __init__(self, spec: Spec, carry: bool, envs: EnvProvider) -> None:
        self._spec, self._carry, self._envs = spec, carry, envs

    def close(self) -> None:
        self._envs.close()

    def __call__(self, episode: Episode) -> Drift:
        try:
            return self._run(episode)
        except (NotReplayableError, DamageError) as error:
            return Drift(episode.id, episode.success, problem=str(error))
        except Exception as error:  # noqa: BLE001  (the env may not bear these actions)
            return Drift(episode.id, episode.success, problem=f"the env raised {describe(error)}")

    def _run(self, episode: Episode) -> Drift:
        # Include any trimmed end, since the stored outcome comes from the last recorded step.
        episode = replace(episode, length=len(episode) + episode.trimmed_end, trimmed_end=0)
        env, actions = self._envs.of(episode), self._discretised(episode)
        execution = Execution(episode, env, False, set(), self._envs.options_for(episode))
        seen, total = execution.begin(), 0.0
        compared = {c.name for c in self._spec.observed if c.is_numeric and not c.is_frame}
        compared -= self._envs.lacking(episode)
        leaves = [p for p in self._spec.observation_leaves if p.column("obs") in compared]
        rows = [[np.array(leaf.observed(seen)) for leaf in leaves]]
        is_nested, kept = bool(self._spec.control_leaves[0].path), self._spec.kept_codec
        for step in range(len(episode)):
            parts = [part[step] for part in actions]
            action = self._spec.env_action(parts if is_nested else parts[0], seen)
            execution.queue_commands(step, bool(kept and kept.is_command(action)))
            seen, reward, terminated, truncated, info = env.step(action)
            seen, info = ((terminated or truncated) and before_own_reset(info)) or (seen, info)
            rows.append([np.array(leaf.observed(seen)) for leaf in leaves])
            total += as_reward(reward)
            if terminated or truncated:
                break
        keys = [leaf.column("obs") for leaf in leaves]
        now = {k: np.array(v, float) for k, v in zip(keys, zip(*rows, strict=True), strict=True)}
        drift = self._gaps({key: episode.array(key, 0, len(rows)) for key in keys}, now)
        stored_return = float(episode["rewards"].sum())
        return Drift(episode.id, episode.success, stored_return, success_of(info), total, drift)

    def _discretised(self, episode: Episode) -> list[NDArray[Any]]:
        if self._spec.kept_codec:  # The env adds sticky keys and commands to these actions.
            return [episode["executed_actions"]]
        parts = []
        for leaf, codec in zip(self._spec.control_leaves, self._spec.action_codecs, strict=True):
            controls = episode[leaf.column("executed_controls")]
            if codec:
                controls = codec.encode(codec.carry(controls) if self._carry else controls)
            parts.append(controls)
        return parts

    def _gaps(
        self, stored: dict[str, NDArray[Any]], now: dict[str, NDArray[Any]]
    ) -> dict[str, float]:
        gaps = {k: float(np.nan_to_num(abs(stored[k] - now[k])).max(initial=0)) for k in stored}
        was, new = map(self._spec.body_in, (stored, now))
        if was.places is not None and new.places is not None:
            gaps["position"] = float(np.linalg.norm(was.places - new.places, axis=1).max())
        if was.angles is not None and new.angles is not None:
            gaps["gaze"] = float(np.abs((was.angles - new.angles + 180) % 360 - 180).max())
        return gaps
