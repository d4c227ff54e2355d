"""`render`, `relabel` and `branch` make new data by replaying a store's episodes."""

import sys
from contextlib import ExitStack, redirect_stdout
from typing import Any

import click

import demoreel
from demoreel.cli.collect import play_into, player_options
from demoreel.cli.describe import open_chosen
from demoreel.cli.exchange import conclude
from demoreel.cli.options import (
    Whole,
    frame_options,
    ids_argument,
    json_option,
    replay_options,
    size_option,
    store_argument,
    where_option,
)
from demoreel.cli.output import command_line, counted, progress, say, say_json
from demoreel.cli.play import PlayOptions, opened_page, play_options
from demoreel.cli.workers import worker_options


@click.command(epilog="Example: demoreel render data/wood data/wood-224 --size 224 --depth")
@store_argument
@click.argument("dest")
@ids_argument
@where_option
@size_option("The size of the new frames. One number means a square.  [default: the recorded size]")
@click.option("--depth", is_flag=True, help="Add the column obs_depth.")
@click.option("--segmentation", is_flag=True, help="Add the column obs_segmentation.")
@click.option(
    "--new-look",
    is_flag=True,
    help="Accept frames that differ from the stored frames of the same size.",
)
@frame_options
@replay_options
@worker_options()
@json_option
def render(
    store: str, dest: str, ids: tuple[str, ...], where: str | None, as_json: bool, **options: Any
) -> int:
    """Replay episodes to draw their frames again, and save them in the store DEST.

    The episodes keep their ids, labels and edits. Every episode is rendered unless you give ids or
    --where. To continue after an interruption, run the command again.

    If an episode does not replay, the command names it, renders the rest, and exits with status 1.
    """
    chosen = open_chosen(store, ids, where)
    report = demoreel.render(chosen, dest, progress=progress("Rendering"), **options)
    return conclude(report, "Rendered {}", dest, as_json)


@click.command(epilog="Example: demoreel relabel data/wood --where 'round == 1' --expert expert")
@store_argument
@ids_argument
@where_option
@click.option(
    "--expert",
    metavar="expert|MODULE:NAME|CHECKPOINT",
    help="The expert that labels every step again.",
)
@click.option(
    "--reward",
    metavar="MODULE:NAME",
    help="A function that takes an episode and returns a new reward for each step.",
)
@replay_options
@json_option
def relabel(
    store: str, ids: tuple[str, ...], where: str | None, as_json: bool, **options: Any
) -> int:
    """Replace the expert's labels or the rewards of episodes.

    Every episode is relabelled unless you give ids or --where. No frame is copied, and `demoreel
    undo` takes the change back.
    """
    chosen = open_chosen(store, ids, where)
    with redirect_stdout(sys.stderr):  # Keep what envs and experts print out of the report.
        result = demoreel.relabel(chosen, progress=progress("Relabelling", "shard"), **options)
    if as_json:
        say_json(result)
    else:
        for line in result.skipped:
            say(f"Skipped: {line}")
        say(f"Relabelled {counted(len(result.relabelled), 'episode')}.")
        if result.version:
            say(f"To take it back: {command_line('undo', store, result.version)}")
    return 0 if not result.skipped else 1 if result.relabelled else 2


@click.command(epilog="Example: demoreel branch data/wood ID --step 120 --policy expert")
@store_argument
@click.argument("id")
@click.option(
    "--step",
    type=int,
    required=True,
    help="The step to go back to. Play continues from the observation at this step.",
)
@click.option(
    "--into", metavar="STORE", help="The store to record the new episodes in.  [default: STORE]"
)
@click.option(
    "--max-steps",
    type=int,
    help="The most steps to play from there.  [default: what was left of the parent's limit]",
)
@player_options
@click.option(
    "--seed",
    type=Whole(0),
    help="The seed for the policy. The env keeps the parent episode's seed.",
)
@replay_options
@play_options
@json_option
def branch(
    store: str,
    id: str,
    step: int,
    into: str | None,
    max_steps: int | None,
    env_args: dict[str, Any],
    play: PlayOptions,
    as_json: bool,
    **options: Any,
) -> None:
    """Go back to a step of an episode, and let a human, an expert or a policy play on.

    The new episode begins at that step and records the id of its parent. It replays without the
    parent.
    """
    parent = demoreel.open(store)[id]

    def opened(stack: ExitStack, with_human: bool) -> tuple[Any, Any]:
        env = demoreel.branch(parent, step, max_steps=max_steps, env_args=env_args)
        stack.enter_context(env)
        return env, stack.enter_context(opened_page(play)) if with_human else None

    play_into(into or store, opened, as_json, options)
