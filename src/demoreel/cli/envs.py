"""The env that a command is given."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

import demoreel
from demoreel.cli.options import F, Whole, env_args_option
from demoreel.cli.output import say

if TYPE_CHECKING:
    import gymnasium as gym


def env_options(command: F) -> F:
    """Gives the command `env_id`, `env_args` and `max_steps`."""
    options: list[Callable[[F], F]] = [
        click.option("--max-steps", type=Whole(1), help="In place of the env's own limit."),
        env_args_option("An argument for the env. Repeat it for more."),
        click.option(
            "--env", "env_id", required=True, metavar="ID", help="A Gymnasium id, or MODULE:ID."
        ),
    ]
    for option in options:
        command = option(command)
    return command


@contextmanager
def opened_env(
    env_id: str, env_args: dict[str, Any], max_steps: int | None
) -> Iterator["gym.Env[Any, Any]"]:
    limit = {} if max_steps is None else {"max_episode_steps": max_steps}
    env = demoreel.make_env(env_id, **env_args | limit)
    try:
        yield env
    finally:
        _close(env)


def _close(env: "gym.Env[Any, Any]") -> None:
    from demoreel.collect.naming import blame

    try:
        env.close()
    except Exception as error:  # noqa: BLE001  (the episodes are committed by now)
        say(f"Warning: {blame('Closing the env', error)}", err=True)
