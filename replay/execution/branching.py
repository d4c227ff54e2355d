"""An env that begins where a stored episode had got to."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
from msgspec.structs import replace

from demoreel.replay.execution.envs import Envs, NotReplayableError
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
    """An env whose every `reset` goes back to observation `step` of an episode, by replaying it.

    Give it to `collect_episodes`, `Recorder` or `evaluate`. What is recorded begins at that step,
    names its parent, and replays by itself. `max_steps` counts from there, in place of what is left
    of the parent's limit. `env` and `env_args` are as for `replay_episodes`.
    """
    if not isinstance(episode, Episode):
        raise InputError(f"branch takes an episode, as in store[ID], not {episode!r}.")
    has_ended = any(episode.array(key, -1)[0] for key in ("terminated", "truncated"))
    step = whole(f"The step of episode {episode.id}", step, 0, len(episode) - has_ended)
    if max_steps is not None:
        limit = episode.offset + step + whole("max_steps", max_steps, 1)
        episode = replace(episode, max_steps=limit)
    try:
        return _Branch(episode, step, Envs(env, env_args or {}, frames=True))
    except NotReplayableError as error:
        raise _refusal(episode, error) from error


class _Branch(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, parent: Episode, step: int, envs: Envs) -> None:
        super().__init__(envs.of(parent))
        self.parent, self.parent_step, self._envs = parent, parent.offset + step, envs

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """The seed is the parent's, whichever is given."""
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
