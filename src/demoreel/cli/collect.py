"""`collect` plays episodes and records them in a store."""

import sys
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from typing import Any

import click

import demoreel
from demoreel.cli.envs import (
    env_maker,
    env_options,
    noise_option,
    num_envs_option,
    opened_env,
    require_one_player,
)
from demoreel.cli.options import F, Whole, codec_options, json_option, store_argument
from demoreel.cli.output import counted, progress, say, say_json
from demoreel.cli.play import PlayOptions, ask_option, opened_for_playing, play_options
from demoreel.cli.workers import resume_option, worker_options

_EXAMPLES = """\b
Examples:
  demoreel collect data/wood --env demoreel/Wood-v0 --policy expert --episodes 20
  demoreel collect data/wood --env demoreel/Wood-v0 --policy expert --episodes 2000 --workers 8
  demoreel collect data/wood --env demoreel/Wood-v0 --mode human
  demoreel collect data/wood --env demoreel/Wood-v0 --mode dagger --policy mine:act --beta 0.5
  demoreel collect data/real --env demoreel/Survival-v0 --env-arg backend=socket --mode human
"""


def player_options(command: F) -> F:
    """Add the options that say who plays and how many episodes, for `collect_episodes`."""
    options: list[Callable[[F], F]] = [
        click.option(
            "--mode",
            type=click.Choice(["agent", "human", "dagger"]),
            default="agent",
            show_default=True,
            help="Who plays. In agent mode a policy plays, in human mode you play, and in dagger "
            "mode a policy plays while a teacher corrects it.",
        ),
        click.option(
            "--policy",
            metavar="expert|random|MODULE:NAME|CHECKPOINT",
            help="The policy that plays: the env's scripted expert, random actions, your own "
            "function, or a checkpoint from `demoreel train`.",
        ),
        click.option(
            "--expert",
            metavar="expert|human|MODULE:NAME",
            help="Who corrects the policy in dagger mode.  [default: the env's scripted expert]",
        ),
        click.option(
            "--beta",
            type=float,
            help="In dagger mode, the chance that the expert acts at each step.  [default: 0.5]",
        ),
        ask_option,
        click.option(
            "--round",
            type=Whole(0),
            help="The number of the DAgger round, which is recorded with each episode.",
        ),
        click.option(
            "--episodes",
            type=Whole(1),
            default=1,
            show_default=True,
            help="How many episodes to play.",
        ),
        click.option(
            "--task",
            metavar="TEXT",
            help="The task's text, which is recorded with each episode.  [default: the env's task]",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command(epilog=_EXAMPLES)
@store_argument
@env_options
@player_options
@click.option(
    "--fps",
    type=float,
    help="The steps a second to record with each episode.  [default: the env's rate]",
)
@click.option(
    "--seed",
    type=Whole(0),
    help="The first episode's seed. Episode i has this seed plus i.  [default: a random seed]",
)
@noise_option
@num_envs_option
@codec_options
@play_options
@worker_options("1, or one for each port")
@resume_option("Play only the seeds that an interrupted run of this command did not finish.")
@json_option
def collect(
    store: str,
    env_id: str,
    env_args: dict[str, Any],
    max_steps: int | None,
    num_envs: int | None,
    play: PlayOptions,
    as_json: bool,
    **options: Any,
) -> None:
    """Play episodes and record them in a store. The store is created if it does not exist.

    If the command stops for any reason, even a kill, the steps so far are kept. With workers, an
    episode that was cut short is played again instead.

    To collect from several real games at once, list their ports, as in --env-arg port=25570,25571.
    """
    games = _games(env_args)
    shared = bool(games[1:] or options["cluster"] or (options["workers"] or 1) > 1)
    is_apart = games[1:] or options["cluster"]
    require_one_player(env_args, num_envs, None if is_apart else options["workers"])

    def opened(stack: ExitStack, with_human: bool) -> tuple[Any, Any]:
        if shared or num_envs:
            if with_human:
                raise click.UsageError("A human plays one env, with no workers or cluster.")
            return [env_maker(env_id, game, max_steps, num_envs) for game in games], None
        if with_human:
            return stack.enter_context(opened_for_playing(env_id, games[0], max_steps, play))
        return stack.enter_context(opened_env(env_id, games[0], max_steps)), None

    play_into(store, opened, as_json, options)


def _games(env_args: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the env arguments for each game, given a list of ports, of hosts, or of both."""
    lists = {k: env_args[k] for k in ("host", "port") if isinstance(env_args.get(k), list | tuple)}
    if len(set(map(len, lists.values()))) > 1 or not all(lists.values()):
        raise click.UsageError("Give one host or one for each port, and at least one of each.")
    games = [dict(zip(lists, own, strict=True)) for own in zip(*lists.values(), strict=True)]
    if len(set(map(repr, games))) < len(games):
        raise click.UsageError("A game serves one worker, so give each port once.")
    return [env_args | game for game in games] or [env_args]


def play_into(
    store: str,
    opened: Callable[[ExitStack, bool], tuple[Any, Any]],
    as_json: bool,
    options: dict[str, Any],
) -> None:
    """Collect episodes and report them. `opened` returns the env, and the human if one plays."""
    if options["mode"] == "dagger" and options["expert"] is None:
        options["expert"] = "expert"
    with_human = options["mode"] == "human" or options["expert"] == "human"
    options["expert"] = None if options["expert"] == "human" else options["expert"]
    with ExitStack() as stack:
        if as_json:  # Keep what envs and policies print out of the JSON.
            stack.enter_context(redirect_stdout(sys.stderr))
        env, options["human"] = opened(stack, with_human)
        episodes = demoreel.collect_episodes(env, store, progress=progress("Collecting"), **options)
    if as_json:
        say_json([episode.record for episode in episodes])
    else:
        say(f"Collected {describe_episodes(episodes)} into {store}.")


def describe_episodes(episodes: list["demoreel.Episode"]) -> str:
    steps = counted(sum(map(len, episodes)), "step")
    judged = [episode.success for episode in episodes if episode.success is not None]
    outcome = f", {sum(judged):,} succeeded" if judged else ""
    return f"{counted(len(episodes), 'episode')} ({steps}{outcome})"
