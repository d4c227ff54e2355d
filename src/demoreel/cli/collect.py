"""`collect`: play episodes into a store."""

import sys
from contextlib import ExitStack, redirect_stdout
from typing import TYPE_CHECKING, Any

import click

import demoreel
from demoreel.cli.options import codec_options, env_args_option, json_option, store_argument
from demoreel.cli.output import count, progress, say, say_json

if TYPE_CHECKING:
    import gymnasium as gym

_EXAMPLES = """\b
Examples:
  demoreel collect data/wood --env demoreel/Wood-v0 --policy expert --episodes 20
  demoreel collect data/wood --env demoreel/Wood-v0 --mode human
  demoreel collect data/wood --env demoreel/Wood-v0 --mode dagger --policy mine:act --beta 0.5
"""


@click.command(epilog=_EXAMPLES)
@store_argument
@click.option("--env", "env_id", required=True, metavar="ID", help="A Gymnasium id, or MODULE:ID.")
@env_args_option("An argument for the env. Repeat it for more.")
@click.option("--mode", type=click.Choice(["agent", "human", "dagger"]), default="agent")
@click.option("--policy", metavar="expert|random|MODULE:NAME", help="Who plays.")
@click.option(
    "--expert",
    metavar="expert|human|MODULE:NAME",
    help="Who corrects the policy in DAgger. By default, the env's scripted expert.",
)
@click.option("--beta", type=float, help="How often the expert acts in DAgger.  [default: 0.5]")
@click.option("--round", type=click.IntRange(0), help="The DAgger round, for the record.")
@click.option("--episodes", type=click.IntRange(1), default=1, show_default=True)
@click.option(
    "--seed", type=click.IntRange(0), help="Episode i has SEED+i. By default it is drawn."
)
@click.option("--max-steps", type=click.IntRange(1), help="In place of the env's own limit.")
@codec_options
@click.option("--task", metavar="TEXT", help="What the player is to do. By default, the env's.")
@click.option("--player", default="anonymous", metavar="NAME", help="The human, for the record.")
@click.option("--port", default=0, help="The play page's port. By default, any free one.")
@click.option("--no-browser", is_flag=True, help="Print the play page's link, but do not open it.")
@json_option
def collect(
    store: str,
    env_id: str,
    env_args: dict[str, Any],
    max_steps: int | None,
    player: str,
    port: int,
    no_browser: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Play episodes into a store, which is made if it does not exist.

    Whatever stops it, a kill included, the steps so far are kept.
    """
    if options["mode"] == "dagger" and options["expert"] is None:
        options["expert"] = "expert"
    with ExitStack() as stack:
        if as_json:  # Envs and policies print.
            stack.enter_context(redirect_stdout(sys.stderr))
        limit = {} if max_steps is None else {"max_episode_steps": max_steps}
        env = _make_env(env_id, env_args | limit)
        stack.callback(_close, env)
        if options["mode"] == "human" or options["expert"] == "human":
            options["expert"] = None if options["expert"] == "human" else options["expert"]
            page = demoreel.PlayPage(player, port=port, on_ready=_print if no_browser else _launch)
            options["human"] = stack.enter_context(page)
        episodes = demoreel.collect_episodes(env, store, progress=progress("Collecting"), **options)
    if as_json:
        say_json([episode.record for episode in episodes])
    else:
        say(f"Collected {describe_episodes(episodes)} into {store}.")


def describe_episodes(episodes: list["demoreel.Episode"]) -> str:
    steps = count(sum(map(len, episodes)), "step")
    judged = [episode.success for episode in episodes if episode.success is not None]
    outcome = f", {sum(judged):,} succeeded" if judged else ""
    return f"{count(len(episodes), 'episode')} ({steps}{outcome})"


def _print(url: str) -> None:
    say(f"Play at {url}", err=True)
    say("Ctrl-C here stops, and keeps what was played.", err=True)


def _launch(url: str) -> None:
    import os
    import webbrowser

    _print(url)
    # With no display, Python would start a text browser in this terminal.
    if sys.platform != "linux" or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    ):
        webbrowser.open(url)


def _close(env: "gym.Env[Any, Any]") -> None:
    from demoreel.collect.naming import blame

    try:
        env.close()
    except Exception as error:  # noqa: BLE001  (the episodes are committed by now)
        say(f"Warning: {blame('Closing the env', error)}", err=True)


def _make_env(env_id: str, arguments: dict[str, Any]) -> "gym.Env[Any, Any]":
    import gymnasium as gym

    from demoreel.collect.naming import import_users_module
    from demoreel.schemas.errors import choices, describe

    module, _, name = env_id.rpartition(":")
    if module:
        import_users_module(module)
    try:
        return gym.make(name, **arguments)
    except demoreel.DemoreelError:
        raise
    except gym.error.UnregisteredEnv as error:
        raise demoreel.InputError(
            f"There is no env {name!r}. {choices(name, gym.registry)} "
            "For one that a module of yours registers, give --env MODULE:ID."
        ) from error
    except Exception as error:
        cause = describe(error).split(" was raised from the environment creator")[0]
        raise demoreel.InputError(
            f"Making {name} raised {cause.rstrip('.')}. Check --env and --env-arg."
        ) from error
