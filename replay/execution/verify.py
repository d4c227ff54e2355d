"""Executes stored episodes again, and compares the results with the store."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, Literal

import gymnasium as gym

from demoreel.dataset.jobs import Workers
from demoreel.dataset.jobs.episodes import for_each
from demoreel.dataset.store import Source, as_store
from demoreel.replay.execution.envs import EnvProvider, NotReplayableError
from demoreel.replay.execution.stepping import Execution, Mismatch
from demoreel.replay.video.comparison import save_comparison
from demoreel.schemas.arguments import Progress
from demoreel.schemas.capabilities import declaration_of
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, InputError


@dataclass(frozen=True)
class Replay:
    """The result of replaying one episode.

    Attributes:
        episode_id: The episode's id.
        status: "exact", "within tolerance", "diverged", "not replayable" or "damaged".
        step: The step of the first value that diverged. Within a tolerance, it is the step of the
            value that differed most.
        field: The column of that value, so `episode[field][step]` is what was stored.
        detail: What differed, what was not compared, or why the episode cannot be replayed.
        error: The size of the difference, if it is numeric.
        rules_changed: Whether the episode diverged and the simulator's version has changed since
            recording.
        picture: The path of the picture of the divergence, if you asked for `pictures`.
    """

    episode_id: str
    status: Literal["exact", "within tolerance", "diverged", "not replayable", "damaged"]
    step: int | None = None
    field: str | None = None
    detail: str | None = None
    error: float | None = None
    rules_changed: bool = False
    picture: str | None = None

    @property
    def exact(self) -> bool:
        """Whether every value matched bit for bit."""
        return self.status == "exact"

    @property
    def ok(self) -> bool:
        """Whether the replay was exact or within the tolerance."""
        return self.status in ("exact", "within tolerance")


def replay_episodes(
    store: Source,
    *,
    env: gym.Env[Any, Any] | None = None,
    env_args: Mapping[str, Any] | None = None,
    tolerance: float | None = None,
    frames: bool = True,
    pictures: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = iter,
) -> list[Replay]:
    """Execute every episode again, and compare its observations, rewards, endings and state hashes.

    Each env is made from Gymnasium's registry, unless you give `env`.

    Args:
        store: A store's path or URL, a `Store`, or some episodes.
        env: An env to replay in, if the episodes' env was wrapped or is not registered.
        env_args: Arguments for the env, which replace the stored arguments of the same names.
        tolerance: How far numbers may differ. The default is what the env declares, or else none.
        frames: With False, an env that supports it draws nothing, and its state hash is checked in
            place of the frames.
        pictures: A folder in which to save the stored and the replayed frame of each divergence.
        workers: How many processes to use.
        cluster: The address of a Dask scheduler to run on.
        progress: A function that wraps the work to show progress, such as `tqdm`.

    Example:
        for result in demoreel.replay_episodes("data/wood"):
            print(result.episode_id, result.status)
    """
    store = as_store(store)
    if not (tolerance is None or (isinstance(tolerance, Real) and 0 <= tolerance < math.inf)):
        raise InputError(f"tolerance is a number from 0 up, not {tolerance!r}.")
    if pictures is not None and not frames:
        raise InputError("Pictures need the frames. Ask for one or the other.")
    comparable = bool(store.spec.omitted) or any(c.is_exact for c in store.spec.framed.values())
    envs = EnvProvider(env, env_args or {}, frames and (comparable or pictures is not None))
    folder = None if pictures is None else Path(pictures).expanduser().resolve()
    return for_each(store, _Replayer(envs, tolerance, folder), Workers(workers, cluster), progress)


class _Replayer:
    def __init__(self, envs: EnvProvider, tolerance: float | None, pictures: Path | None) -> None:
        self._envs, self._tolerance, self._pictures = envs, tolerance, pictures
        self._given = envs.given is not None

    def close(self) -> None:
        self._envs.close()

    def __call__(self, episode: Episode) -> Replay:
        try:
            env = self._envs.of(episode)
            execution = self._envs.execution(episode, env)
            tolerance = (
                declaration_of(env).tolerance if self._tolerance is None else self._tolerance
            )
            if found := execution.first_difference(tolerance):
                return self._diverged(episode, execution, found, env)
        except NotReplayableError as error:
            return Replay(episode.id, "not replayable", detail=self._explained(episode, str(error)))
        except DamageError as error:
            return Replay(episode.id, "damaged", detail=str(error))
        if near := execution.largest:
            return Replay(
                episode.id, "within tolerance", near.step, near.field, near.detail, near.size
            )
        notes = [f"{name} is lossy, so it was not compared" for name in episode.lossy_columns]
        given = {leaf.column("obs") for leaf in episode.spec.given_leaves}
        if undrawn := sorted(self._envs.undrawn & given - {*episode.lossy_columns}):
            notes.append(f"the state hash stood for {', '.join(undrawn)}")
        if self._envs.lacks_rewards(episode):
            notes.append("rewards were not compared: they came from a function of the user's")
        if changed := ", ".join(sorted(execution.changed)):
            notes.append(f"what callbacks changed was not compared: {changed}")
        return Replay(episode.id, "exact", detail="; ".join(notes) or None)

    def _diverged(
        self, episode: Episode, execution: Execution, found: Mismatch, env: gym.Env[Any, Any]
    ) -> Replay:
        picture, detail = None, found.detail
        if self._pictures and execution.observation is not None:
            picture = save_comparison(
                episode, execution.step, execution.observation, self._pictures
            )
        if why := declaration_of(env).why_inexact:
            detail += f". This env is not promised to replay: {why}"
        return Replay(
            episode.id,
            "diverged",
            found.step,
            found.field,
            self._explained(episode, detail),
            found.size if found.size < math.inf else None,
            execution.new_rules is not None,
            str(picture) if picture else None,
        )

    def _explained(self, episode: Episode, detail: str) -> str:
        if not episode.wrappers or self._given:
            return detail.rstrip(".")
        return (
            f"{detail.rstrip('.')}. It was recorded through {', '.join(episode.wrappers)}: give an "
            "env wrapped in the same way to demoreel.replay_episodes(env=)"
        )
