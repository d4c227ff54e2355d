"""What `train`, `annotate` and `audit` need for an inverse model."""

import dataclasses
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

import demoreel
from demoreel.cli.options import F
from demoreel.cli.output import command_line, counted, progress, say, say_json, say_table

if TYPE_CHECKING:
    from demoreel.collect.inverse.scores import InverseScores

OWN = ("like", "window", "size")  # The options that describe a user's own model.


def own_model_options(command: F) -> F:
    like = click.option(
        "--like",
        metavar="STORE",
        help="For your own inverse model: the store that the model was trained on.",
    )
    window = click.option(
        "--window",
        metavar="FIRST:LAST",
        help="For your own inverse model: the frames that it sees for each step. Frame 0 is just "
        "before the step's action, and frame 1 is just after it.  [default: 0:1]",
    )
    return like(window(command))


def inverse_model(
    model: str | None, like: str | None, window: str | None, size: int | None = None
) -> Any:
    """Return the model as the Python functions take it, with the options for a user's own model."""
    from demoreel.collect.inverse.watching import is_named, named_model

    if model is None:
        raise click.UsageError("Give --model CHECKPOINT. `demoreel train --inverse` makes one.")
    described = {"like": like, "window": window and _offsets(window), "size": size}
    if not (given := {name: value for name, value in described.items() if value}):
        return model
    if not is_named(model):
        raise click.UsageError(
            f"--{next(iter(given))} is for a model of your own. A checkpoint knows it already."
        )
    found = named_model(model)
    own = found if isinstance(found, demoreel.OwnInverse) else demoreel.OwnInverse(found)
    return dataclasses.replace(own, **given)  # type: ignore[arg-type]


def train_inverse(
    training: Sequence["demoreel.Store"],
    held_out: "demoreel.Store",
    checkpoint: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Train, write the checkpoint, and report the scores on the episodes that were held out."""
    model = demoreel.train_inverse(training, progress=progress("Training", "batch"), **options)
    model.save(checkpoint)
    episodes = sum(len(store.where("not lacks_actions")) for store in training)
    held_out, scores = held_out.where("not lacks_actions and length > 1"), None
    if len(held_out):
        device, shown = options.get("device"), progress("Testing")
        scores = demoreel.evaluate_inverse(held_out, model, device=device, progress=shown)
    if as_json:
        facts = {"checkpoint": checkpoint, "model": model.model_id, "episodes": episodes}
        say_json(facts | {"validation": scores})
        return
    say(f"Trained an inverse model on {counted(episodes, 'episode')}.")
    if scores:
        say(f"On {counted(len(held_out), 'other')}, with {counted(scores.steps, 'step')}:")
        say_table(_rows(scores), ("control", "measure", "score", "steps used"))
    else:
        say("No episode was held out, so it is untested. Give a larger --validation.")
    say(f"To label video: {command_line('annotate', 'STORE', 'actions', '--model', checkpoint)}")


def _rows(scores: "InverseScores") -> list[tuple[object, ...]]:
    keys = [(name, "F1", f"{f1:.3f}", scores.uses[name]) for name, f1 in scores.f1.items()]
    return [*keys, *((name, "R2", f"{r2:.3f}", None) for name, r2 in scores.r2.items())]


def _offsets(window: str) -> range:
    found = re.fullmatch(r"(-?\d{1,9}):(-?\d{1,9})", window)
    if not (found and (offsets := range(int(found[1]), int(found[2]) + 1))):
        raise click.UsageError(f"--window is FIRST:LAST, such as -2:3, not {window!r}.")
    return offsets
