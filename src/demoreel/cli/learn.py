"""`train` and `dagger` train the built-in models."""

import sys
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

import demoreel
from demoreel.cli.describe import open_with_hint
from demoreel.cli.envs import (
    env_maker,
    env_options,
    noise_option,
    num_envs_option,
    require_one_player,
)
from demoreel.cli.evaluate import evaluation_facts, percent, success_of
from demoreel.cli.inverse import train_inverse
from demoreel.cli.options import F, Whole, codec_options, json_option, store_argument, where_option
from demoreel.cli.output import command_line, counted, progress, say, say_json
from demoreel.cli.play import PlayOptions, ask_option, opened_for_playing, play_options
from demoreel.cli.workers import worker_options

if TYPE_CHECKING:
    from demoreel.collect import Round

_ACTED = "not lacks_actions"
_POLICY = "expert|random|MODULE:NAME|CHECKPOINT"
_COLUMNS = ("Round", "Beta", "Episodes", "Intervened", "With help", "    Labels", " Mean return")
_TRAIN_EXAMPLES = """\b
Examples:
  demoreel train data/wood wood.safetensors --updates 5000
  demoreel train data/wood inverse.safetensors --inverse
  demoreel train data/wood wood.safetensors --with data/videos
"""
_DAGGER_EXAMPLES = """\b
Examples:
  demoreel dagger data/wood --env demoreel/Wood-v0 --rounds 4
  demoreel dagger data/wood --env demoreel/Wood-v0 --rounds 4 --expert human --episodes 3
"""


def baseline_options(command: F) -> F:
    options: list[Callable[[F], F]] = [
        click.option(
            "--device",
            help="The device to train on, such as cpu or cuda:1.  [default: a GPU if there is one]",
        ),
        click.option(
            "--updates",
            type=Whole(1),
            help="How many batches to train on. The baseline's batches have 64 steps.  [default: "
            "2000]",
        ),
        click.option(
            "--input",
            "inputs",
            multiple=True,
            metavar="COLUMN",
            help="An observation column to learn from. Repeat it for more.  [default: the "
            "pictures, or all observations if there are none]",
        ),
    ]
    for option in options:
        command = option(command)
    return command


def for_baseline(inputs: tuple[str, ...], updates: int | None, device: str | None) -> Any:
    given = {"keys": inputs, "updates": updates, "device": device}
    return {name: value for name, value in given.items() if value}


@click.command(epilog=_TRAIN_EXAMPLES)
@store_argument
@click.argument("checkpoint")
@where_option
@baseline_options
@click.option(
    "--with",
    "others",
    multiple=True,
    metavar="STORE",
    help="Another store to train on as well. Repeat it for more stores.",
)
@click.option(
    "--inverse",
    is_flag=True,
    help="Train an inverse model, which labels video, instead of a policy.",
)
@click.option(
    "--size",
    type=Whole(1),
    help="For --inverse: the shorter side, in pixels, to which frames are scaled.  [default: 64]",
)
@click.option(
    "--rate",
    type=float,
    help="For --inverse: train at this many steps a second, to label video that is slower "
    "than the store.",
)
@click.option("--start", metavar="CHECKPOINT", help="Continue training from this checkpoint.")
@click.option(
    "--validation",
    type=click.FloatRange(0, 1, max_open=True),
    metavar="SHARE",
    help="The share of the episodes to hold out and test on.  [default: the episodes that "
    "`demoreel split` set aside, or else none, or a tenth with --inverse]",
)
@click.option(
    "--seed",
    type=Whole(0),
    default=0,
    show_default=True,
    help="The seed for the first weights and the order of the examples.",
)
@json_option
def train(
    store: str,
    checkpoint: str,
    where: str | None,
    others: tuple[str, ...],
    inverse: bool,
    start: str | None,
    validation: float | None,
    seed: int,
    as_json: bool,
    **options: Any,
) -> None:
    """Train the baseline policy on a store's labels, and save it as CHECKPOINT.

    CHECKPOINT is a file whose name ends in .safetensors. With --inverse, the command trains a model
    that infers each step's action from the frames around it. `demoreel annotate STORE actions`
    labels video with that model.
    """
    from demoreel.collect.baseline.policy import require_place_for
    from demoreel.collect.baseline.training import mean_loss

    require_place_for(checkpoint)
    settings = _settings(inverse, start, options) | {"seed": seed}
    opened = open_with_hint(store, where)
    training, held_out = opened.split(validation if opened._is_split() else validation or 0)
    if inverse and validation is None and len((usual := opened.split())[0].where(_ACTED)):
        training, held_out = usual
    more = [each.split(None if each._is_split() else 0)[0] for each in map(open_with_hint, others)]
    stores, episodes = [training, *more], len(training) + sum(map(len, more))
    if inverse:
        train_inverse(stores, held_out, checkpoint, as_json, **settings)
        return
    policy = demoreel.train_baseline(stores, progress=progress("Training", "batch"), **settings)
    policy.save(checkpoint)
    loss = mean_loss(policy, stores)
    held_out_loss = mean_loss(policy, held_out) if len(held_out) else None
    if as_json:
        facts = {"checkpoint": checkpoint, "policy": policy.policy_id, "episodes": episodes}
        say_json(facts | {"loss": loss, "validation_loss": held_out_loss})
        return
    say(f"Trained on {counted(episodes, 'episode')}, to a loss of {loss:.3f}.")
    if held_out_loss is not None:
        say(f"On {counted(len(held_out), 'other')}, the loss is {held_out_loss:.3f}.")
    elif validation:
        say("No episode fell on the validation side. Give a larger share, or collect more.")
    first = next((episode for episode in training if episode.env_id), training[0])
    env_args = [word for k, v in first.env_args.items() for word in ("--env-arg", f"{k}={v!r}")]
    say(f"Try it: {command_line('eval', checkpoint, '--env', first.env_id or 'ID', *env_args)}")


def _settings(inverse: bool, start: str | None, options: dict[str, Any]) -> Any:
    """Return the arguments for `train_baseline` or `train_inverse`, and refuse any others."""
    own = {name: value for name in ("size", "rate") if (value := options.pop(name)) is not None}
    settings = for_baseline(**options)
    if not inverse:
        for name in own:
            raise click.UsageError(f"--{name} goes with --inverse. Leave it out.")
        return settings | {"start": start}
    if start:
        raise click.UsageError("--start does not go with --inverse. Leave it out.")
    camera, *more = settings.pop("keys", [None])
    if more:
        raise click.UsageError("An inverse model sees one camera. Give one --input.")
    return settings | own | {"camera": camera}


@click.command(epilog=_DAGGER_EXAMPLES)
@store_argument
@env_options
@click.option(
    "--rounds",
    type=Whole(1),
    required=True,
    help="The total number of rounds, including round 0 and any rounds that are finished.",
)
@click.option(
    "--episodes",
    type=Whole(1),
    default=20,
    help="How many episodes to collect in each round.  [default: 20]",
)
@click.option(
    "--first-episodes",
    type=Whole(0),
    help="How many episodes to collect in round 0. Give 0 to start from the episodes in the "
    "store.  [default: as --episodes]",
)
@click.option(
    "--attempt-steps",
    type=Whole(1),
    help="A shorter step limit for collecting. Evaluation keeps the full limit.",
)
@click.option(
    "--expert",
    default="expert",
    metavar="expert|human|MODULE:NAME",
    help="Who teaches: the env's scripted expert, you, or your own function.  [default: expert]",
)
@click.option(
    "--policy",
    metavar=_POLICY,
    help="The policy that plays in round 0. By default the teacher plays that round alone.",
)
@click.option(
    "--beta",
    type=float,
    help="The chance that the expert acts at each step of round 1.  [default: 0.5]",
)
@click.option(
    "--schedule",
    type=click.Choice(["constant", "linear", "geometric"]),
    help="How beta falls in the later rounds.  [default: geometric]",
)
@ask_option
@noise_option
@baseline_options
@click.option(
    "--train",
    "trainer",
    metavar="MODULE:NAME",
    help="Your own train(store, round), which returns a policy. It replaces the baseline.",
)
@click.option(
    "--eval-episodes",
    type=Whole(1),
    default=20,
    help="How many episodes the policy plays alone after each round.  [default: 20]",
)
@click.option(
    "--seed",
    type=Whole(0),
    default=0,
    show_default=True,
    help="The first seed to collect with. Seeds that the store already has are skipped.",
)
@click.option(
    "--folder",
    help="The folder for the checkpoints, the results and the learning curve.  [default: "
    "STORE-dagger]",
)
@num_envs_option
@worker_options()
@codec_options
@play_options
@json_option
def dagger(
    store: str,
    env_id: str,
    env_args: dict[str, Any],
    max_steps: int | None,
    num_envs: int | None,
    expert: str,
    trainer: str | None,
    play: PlayOptions,
    as_json: bool,
    **options: Any,
) -> None:
    """Teach a policy with DAgger: collect, train and evaluate, round by round.

    In each round the latest policy plays while a teacher corrects it, and a new policy is trained
    on the whole store. To continue after a stop or a kill, run the command again. To add rounds,
    run it with a larger --rounds.
    """
    from demoreel.collect.naming import find_named

    baseline = for_baseline(*map(options.pop, ("inputs", "updates", "device")))
    require_one_player(env_args, num_envs, options["workers"])
    env: Any
    with ExitStack() as stack:
        if as_json:  # The table of rounds also goes to stderr, where it shows the progress.
            stack.enter_context(redirect_stdout(sys.stderr))
        if expert == "human":
            if num_envs:
                raise click.UsageError("A human plays one env. Leave --num-envs out.")
            env, human = stack.enter_context(opened_for_playing(env_id, env_args, max_steps, play))
        else:
            env, human = env_maker(env_id, env_args, max_steps, num_envs), None
        run = demoreel.run_dagger(
            env,
            store,
            expert=None if expert == "human" else expert,
            human=human,
            train=find_named(trainer) if trainer else None,
            baseline=baseline,
            on_round=_say_round,
            progress=progress("DAgger", "it"),
            **options,
        )
    if as_json:
        rounds = [asdict(r) | {"evaluation": evaluation_facts(r.evaluation)} for r in run.rounds]
        say_json({"folder": str(run.folder), "rounds": rounds})
        return
    say(f"The learning curve is {run.folder / 'curve.svg'}.")
    if not trainer:
        say(f"The last policy is {run.folder / f'round-{run.rounds[-1].index}.safetensors'}.")


def _say_round(finished: "Round") -> None:
    """Print a round's row. Rows are printed as rounds end, so the columns have fixed widths."""
    if not finished.index:
        say("  ".join((*_COLUMNS, "Success alone")), bold=True)
    cells = (
        str(finished.index),
        "-" if finished.beta is None else f"{finished.beta:.2f}",
        f"{finished.episodes:,}",
        percent(finished.intervention_rate),
        percent(finished.success_rate),
        f"{finished.labels:,}",
        f"{finished.evaluation.mean_return:.4g}",
    )
    fitted = (cell.rjust(len(title)) for cell, title in zip(cells, _COLUMNS, strict=True))
    say("  ".join((*fitted, success_of(finished.evaluation))))
