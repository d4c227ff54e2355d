"""What an action space costs: executes an episode's controls after rounding them to it."""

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
from demoreel.replay.execution.envs import Envs, NotReplayableError
from demoreel.replay.execution.stepping import Execution
from demoreel.schemas.arguments import Progress
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, InputError, describe
from demoreel.schemas.infos import before_own_reset, success_of
from demoreel.schemas.leaves import as_reward
from demoreel.schemas.spec import CodecChoice, Spec


@dataclass(frozen=True)
class Drift:
    """How an episode went with its actions rounded. `stored_` is how it went at first.

    `drift` is, for each observation that is no picture, the most by which it ever was off. For
    a game that tells its player's pose, it also has the `position` in blocks, and the `gaze` in
    degrees.
    """

    episode_id: str
    stored_success: bool | None
    stored_return: float | None = None
    success: bool | None = None
    total_return: float | None = None
    drift: Mapping[str, float] | None = None
    problem: str | None = None  # Why it could not be run.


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
    """Execute the discretised actions in place of the controls, by default in the store's codec.

    Nothing corrects the drift, so this is harsher than a policy's play would be. `carry` adds each
    step's rounding error to the next. The rest is as for `replay_episodes`.
    """
    store = as_store(store)
    spec = store.spec.with_codecs(action_codec)
    if spec.kept_codec and not store.spec.kept_codec:
        raise InputError(
            f"The {spec.kept_codec.name} codec's actions need the env that has them as its space. "
            "Choose another codec."
        )
    job = _Rounder(spec, carry, Envs(env, env_args or {}, frames=False))
    return for_each(store, job, Workers(workers, cluster), progress)


class _Rounder:
    def __init__(self, spec: Spec, carry: bool, envs: Envs) -> None:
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
        # Its outcome is that of its last recorded step.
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
        if self._spec.kept_codec:  # Its env adds sticky keys to these, and commands.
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
