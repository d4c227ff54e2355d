"""The options that choose an env, and the code that makes it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import click

import demoreel
from demoreel.cli.options import F, Whole, env_args_option

if TYPE_CHECKING:
    import gymnasium as gym


def env_options(command: F) -> F:
    """Add the options that a command receives as `env_id`, `env_args` and `max_steps`."""
    options: list[Callable[[F], F]] = [
        click.option(
            "--max-steps",
            type=Whole(1),
            help="The most steps in an episode. It replaces the env's own limit.",
        ),
        env_args_option(
            "An argument for the env. VALUE is read as JSON or Python, or else as text. Repeat "
            "it for more arguments."
        ),
        click.option(
            "--env",
            "env_id",
            required=True,
            metavar="ID",
            help="The env's Gymnasium id. Write MODULE:ID to import the module that registers it "
            "first.",
        ),
    ]
    for option in options:
        command = option(command)
    return command


num_envs_option = click.option(
    "--num-envs",
    type=Whole(1, 4096),
    help="Step N envs together in each worker. The policy then gets a batch of observations.",
)
noise_option = click.option(
    "--noise",
    type=click.FloatRange(0, 1),
    help="Disturb the expert's actions by this much, from 0 to 1. The undisturbed actions "
    "are the labels.",
)


def env_maker(
    env_id: str, env_args: dict[str, Any], max_steps: int | None, num_envs: int | None
) -> Callable[[], Any]:
    """Return a function that makes the env. The function can be sent to workers."""
    limit = {} if max_steps is None else {"max_episode_steps": max_steps}
    make = partial(demoreel.make_env, env_id, **env_args | limit)
    return make if num_envs is None else partial(_vector_of, make, num_envs)


def require_one_player(env_args: dict[str, Any], *counts: int | None) -> None:
    """Refuse to share one real game. `counts` are the numbers of workers and of envs."""
    if env_args.get("backend") == "socket" and any((count or 1) > 1 for count in counts):
        raise click.UsageError(
            "A game serves one worker, with one env. To collect from several, start a game for "
            "each, and give their ports, as in --env-arg port=25570,25571."
        )


@contextmanager
def opened_env(
    env_id: str, env_args: dict[str, Any], max_steps: int | None
) -> Iterator["gym.Env[Any, Any]"]:
    from demoreel.collect.rollout.envs import close_quietly

    env = env_maker(env_id, env_args, max_steps, None)()
    try:
        yield env
    finally:
        close_quietly(env)


def _vector_of(make: Callable[[], Any], count: int) -> Any:
    from gymnasium.vector import SyncVectorEnv

    return SyncVectorEnv([make] * count)
