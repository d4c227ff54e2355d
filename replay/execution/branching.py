"""An env that starts from a step of a stored episode."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
from msgspec.structs import replace

from demoreel.replay.execution.envs import EnvProvider, NotReplayableError
from demoreel.replay.execution.stepping import DivergedError
from demoreel.schemas.arguments import whole
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError


def branch(
    episode: Episode,
    step: int,
    *,
    max_steps: int | None = None,
    env: gym.Env[Any, Any] | None = None,
    env_args: Mapping[str, Any] | None = None,
) -> gym.Env[Any, Any]:
    """Return an env that goes back to one step of a stored episode at every `reset`.

    The env gets there by replaying the episode. Give the env to `collect_episodes`, `Recorder` or
    `evaluate`. An episode that is recorded from it begins at that step, names its parent, and
    replays by itself.

    Args:
        episode: The episode to continue. It must replay.
        step: The number of the observation to continue from.
        max_steps: The step limit, counted from `step`. The default is what remains of the parent's
            limit.
        env: An env to replay in, if the episode's env was wrapped or is not registered.
        env_args: Arguments for the env, which replace the stored arguments of the same names.

    Example:
        env = demoreel.branch(demoreel.open("data/wood")[0], 10)
        (child,) = demoreel.collect_episodes(env, "data/branches", policy="random", max_steps=20)
        print(child.parent_id, child.parent_step)
    """
    if not isinstance(episode, Episode):
        raise InputError(f"branch takes an episode, as in store[ID], not {episode!r}.")
    has_ended = any(episode.array(key, -1)[0] for key in ("terminated", "truncated"))
    step = whole(f"The step of episode {episode.id}", step, 0, len(episode) - has_ended)
    if max_steps is not None:
        limit = episode.offset + step + whole("max_steps", max_steps, 1)
        episode = replace(episode, max_steps=limit)
    try:
        return _Branch(episode, step, EnvProvider(env, env_args or {}, frames=True))
    except NotReplayableError as error:
        raise _refusal(episode, error) from error


class _Branch(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, parent: Episode, step: int, envs: EnvProvider) -> None:
        super().__init__(envs.of(parent))
        self.parent, self.parent_step, self._envs = parent, parent.offset + step, envs

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Replay the parent up to the branching step.

        `seed` is ignored, and the parent's is used.
        """
        if options:
            raise InputError("A branch begins as its parent did, so it takes no reset options.")
        execution = self._envs.execution(self.parent, self.env)
        if found := execution.first_difference(stop=self.parent_step - self.parent.offset):
            raise _refusal(self.parent, DivergedError(found))
        return execution.observation, execution.info


def _refusal(episode: Episode, why: Exception) -> InputError:
    return InputError(
        f"Only an episode that replays can branch, and {episode.id} does not: "
        f"{str(why).rstrip('.')}."
    )
