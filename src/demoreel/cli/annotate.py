"""`annotate` computes a column or a fact from each episode."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from typing import TYPE_CHECKING, Any

import click

import demoreel
from demoreel.cli.describe import open_chosen
from demoreel.cli.inverse import OWN, inverse_model, own_model_options
from demoreel.cli.options import Whole, ids_argument, json_option, store_argument, where_option
from demoreel.cli.output import command_line, counted, progress, say, say_json
from demoreel.cli.workers import worker_options

if TYPE_CHECKING:
    from demoreel.dataset.annotation.computing import Annotation

_EXAMPLES = """\b
Examples:
  demoreel annotate data/wood embedding --model siglip --every 20
  demoreel annotate data/wood masks
  demoreel annotate data/videos actions --model inverse.safetensors
  demoreel annotate data/wood mine.py:to_go
"""
# For each built-in layer: the public function that computes it, and the options that it takes.
_BUILT_IN = {
    "embedding": ("embed", ("model", "camera", "size", "device", "every")),
    "masks": ("track_objects", ("model", "camera", "size", "device")),
    "actions": ("label_actions", ("model", "camera", "device", "fit", "least_confidence", *OWN)),
}


@click.command(epilog=_EXAMPLES)
@store_argument
@click.argument("what", metavar="embedding|masks|actions|MODULE:NAME")
@ids_argument
@where_option
@click.option("--name", help="The name of the new column or fact.  [default: the function's name]")
@click.option(
    "--model",
    metavar="NAME|PATH",
    help="The model to use. For embedding, give dinov2 (the default), siglip to search by "
    "text, quick to avoid a download, or the name or folder of a Hugging Face model. "
    "For masks, give the name or folder of a SAM 2 model. For actions, give a "
    "checkpoint from `demoreel train --inverse`, or MODULE:NAME of your own model.",
)
@click.option(
    "--camera", metavar="COLUMN", help="The camera that the model looks at.  [default: the first]"
)
@click.option(
    "--every", type=Whole(1), help="For embedding: embed one frame in every N.  [default: 10]"
)
@click.option(
    "--size", type=Whole(1), help="The side, in pixels, to which frames are scaled for the model."
)
@click.option(
    "--fit",
    type=click.Choice(["crop", "stretch", "pad"]),
    help="For actions: how to fit a frame whose aspect ratio differs from the model's.  "
    "[default: crop]",
)
@click.option(
    "--least-confidence",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help="For actions: leave a step unlabelled if the model's confidence is below this.  "
    "[default: 0]",
)
@own_model_options
@click.option(
    "--device",
    help="The device that runs the model, such as cpu or cuda:1.  [default: a GPU if there is one]",
)
@click.option(
    "--holds",
    type=click.Choice(["photo", "depth", "labels", "values"]),
    help="If your function returns pictures, what they hold.",
)
@click.option(
    "--replace/--keep",
    default=None,
    help="Compute every episode again, or keep the results that exist.  [default: compute "
    "again if the function has changed]",
)
@worker_options()
@json_option
def annotate(
    store: str,
    what: str,
    ids: tuple[str, ...],
    where: str | None,
    name: str | None,
    as_json: bool,
    **options: Any,
) -> int:
    """Add embeddings, object masks, actions for video, or the results of your own function.

    MODULE:NAME is a function of an episode. If it returns a row for each step, the result is a new
    column. If it returns one value, the result is a new fact.

    The command works on every episode unless you give ids or --where. If you run it again, it skips
    the episodes that already have the result.
    """
    given = {k: v for k, v in options.items() if v is not None}
    if what != "actions":
        name = given["name"] = name or what.split(":")[-1].split(".")[-1]
    elif name:
        raise click.UsageError("--name does not go with actions. Leave it out.")
    with redirect_stdout(sys.stderr):  # Keep what the user's function prints out of the report.
        compute = _computation(what, given)
        done = compute(open_chosen(store, ids, where), progress=progress("Annotating"))
    if as_json:
        say_json(done)
    else:
        say_annotated(done, name or "model labels", store)
    return status_of(done)


def say_annotated(done: "Annotation", name: str, store: str) -> None:
    for line in done.skipped:
        say(f"Skipped: {line}")
    had = f" {len(done.already_there):,} had it already." if done.already_there else ""
    say(f"Gave {name} to {counted(len(done.annotated), 'episode')}.{had}")
    if done.version:
        say(f"To take it back: {command_line('undo', store, done.version)}")


def status_of(done: "Annotation") -> int:
    return 0 if not done.skipped else 1 if done.annotated or done.already_there else 2


def _computation(what: str, options: dict[str, Any]) -> Callable[..., "Annotation"]:
    if what not in _BUILT_IN and ":" not in what:
        raise click.UsageError(f"Give {', '.join(_BUILT_IN)} or MODULE:NAME, not {what!r}.")
    public, own = _BUILT_IN.get(what, ("annotate", ("holds",)))
    for name in options.keys() - {*own, "name", "replace", "workers", "cluster"}:
        raise click.UsageError(f"--{name.replace('_', '-')} does not go with {what}. Leave it out.")
    if what == "actions":
        described = {name: options.pop(name, None) for name in OWN}
        options["model"] = inverse_model(options.get("model"), **described)
    function = {} if what in _BUILT_IN else {"function": what}
    return partial(getattr(demoreel, public), **function, **options)
