"""`search`, `score` and `prove` help to choose the data that is worth training on."""

import statistics
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

import demoreel
from demoreel.cli.annotate import say_annotated, status_of
from demoreel.cli.describe import open_with_hint
from demoreel.cli.envs import env_maker, env_options, num_envs_option, require_one_player
from demoreel.cli.learn import baseline_options, for_baseline
from demoreel.cli.options import Whole, json_option, store_argument, where_option
from demoreel.cli.output import command_line, counted, progress, say, say_json, say_table
from demoreel.cli.workers import resume_option, worker_options

if TYPE_CHECKING:
    from demoreel.collect import Proof

_GOOD = "quality >= 0.5"
_WORST_SHOWN = 10
_SEARCH_EXAMPLES = """\b
Examples:
  demoreel search data/wood --like 3f9a1c2e:120
  demoreel search data/wood --like 3f9a1c2e:120:180 --caption "Chop the tree."
  demoreel search data/wood --text "a cow" --count 20 --tag cows
"""


@click.command(epilog=_SEARCH_EXAMPLES)
@store_argument
@click.option(
    "--like",
    metavar="ID:STEP|ID:START:STOP|FILE",
    help="Find moments like one step of an episode, a range of its steps, or an image file.",
)
@click.option(
    "--text",
    help="Find moments that match this sentence. The embeddings must come from --model siglip.",
)
@where_option
@click.option(
    "--count",
    type=Whole(1),
    default=10,
    show_default=True,
    help="The largest number of results to list.",
)
@click.option(
    "--key", default="embedding", show_default=True, help="The column of embeddings to search."
)
@click.option(
    "--model",
    metavar="FOLDER",
    help="The folder of the model that made the embeddings, if that folder has moved.",
)
@click.option(
    "--tag",
    "tags",
    multiple=True,
    metavar="TAG",
    help="Add this tag to the episodes that are found. Repeat it for more tags.",
)
@click.option("--caption", metavar="TEXT", help="Add this caption to the steps that are found.")
@json_option
def search(
    store: str,
    where: str | None,
    tags: tuple[str, ...],
    caption: str | None,
    as_json: bool,
    **query: Any,
) -> None:
    """Find moments that are like a frame, a range of steps, a picture or a sentence.

    Run `demoreel annotate STORE embedding` first, and then give either --like or --text.
    """
    if (query["like"] is None) == (query["text"] is None):
        raise click.UsageError("Give either --like or --text.")
    found = demoreel.search(open_with_hint(store, where), progress=progress("Indexing"), **query)
    versions = []
    if found and tags:
        versions.append(demoreel.Curator(store).tag([match.episode for match in found], *tags))
    if found and caption is not None:
        versions.append(demoreel.Curator(store).caption_all(found, caption))
    if as_json:
        fields = ("start", "stop", "step", "similarity")
        say_json([{"episode_id": m.episode.id} | {k: getattr(m, k) for k in fields} for m in found])
        return
    rows = [(m.episode.id, m.start, m.stop, f"{m.similarity:.3f}", m.episode.task) for m in found]
    say_table(rows, ("episode", "start", "stop", "similarity", "task"))
    if not found:
        say("There is nothing to find, beside the query itself.")
    for version in filter(None, versions):
        say(f"To take the {version.operation}s back: {command_line('undo', store, version.number)}")


@click.command(epilog="Example: demoreel score data/wood --rollouts data/wood-played")
@store_argument
@where_option
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="COLUMN",
    help="An observation column to look at, as well as the controls. Repeat it for more.  "
    "[default: the photos and the vectors]",
)
@click.option(
    "--rollouts",
    metavar="STORE",
    help="A store of a policy's successes and failures to learn from, as `demoreel eval "
    "--store` records.",
)
@click.option(
    "--replace",
    is_flag=True,
    default=None,
    help="Score the episodes again, even if they have not changed.",
)
@worker_options()
@json_option
def score(
    store: str, where: str | None, inputs: tuple[str, ...], as_json: bool, **more: Any
) -> int:
    """Give each episode a `quality` from 0 to 1, and say why the poor episodes are poor.

    It also adds the columns `step_weight` and `progress`. It compares episodes with each other, so
    it needs no env and no ratings. If the episodes have outcomes, or you have kept some and dropped
    others, it learns from those too.
    """
    chosen = open_with_hint(store, where)
    done = demoreel.score(chosen, keys=inputs or None, progress=progress("Scoring", "it"), **more)
    scored = demoreel.open(store).select(done.annotated + done.already_there)
    facts = zip(*map(scored.facts, ("quality", "id", "quality_reason")), strict=True)
    rows = [(key, quality, reason) for quality, key, reason in sorted(facts)]
    if as_json:
        scores = [dict(zip(("episode_id", "quality", "reason"), row, strict=True)) for row in rows]
        say_json(asdict(done) | {"scores": scores})
        return status_of(done)
    poor = [(key, f"{quality:.3f}", reason) for key, quality, reason in rows if quality < 0.5]
    say_table(poor[:_WORST_SHOWN], ("episode", "quality", "why"))
    for note in done.notes:
        say(note)
    say_annotated(done, "quality", store)
    say(f"Of {counted(len(rows), 'episode')}, {len(poor):,} scored under 0.5.")
    if poor:
        env = ("--env", scored[0].env_id or "ID")
        say(f"To look at them: {command_line('view', store, '--where', 'quality < 0.5')}")
        say(f"To test leaving them out: {command_line('prove', store, '--where', _GOOD, *env)}")
    return status_of(done)


@click.command(epilog=f"Example: demoreel prove data/wood --where '{_GOOD}' --env demoreel/Wood-v0")
@store_argument
@click.option(
    "--where",
    required=True,
    metavar="FILTER",
    help=f"The filter that selects the episodes to test, as in '{_GOOD}'.",
)
@env_options
@baseline_options
@click.option(
    "--train",
    metavar="MODULE:NAME",
    help="Your own train(store, seed), which returns a policy. It replaces the baseline.",
)
@click.option(
    "--seeds",
    type=Whole(1),
    default=3,
    show_default=True,
    help="How many policies to train on each set of episodes.",
)
@click.option(
    "--episodes",
    type=Whole(2),
    default=100,
    show_default=True,
    help="How many episodes each policy plays in its evaluation.",
)
@click.option("--folder", help="The folder for the results and the plot.  [default: STORE-proof]")
@num_envs_option
@worker_options()
@resume_option("Reuse the results that the folder already has.")
@json_option
def prove(
    store: str,
    where: str,
    env_id: str,
    env_args: dict[str, Any],
    max_steps: int | None,
    num_envs: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Test whether a selection of episodes trains a better policy than the whole store does.

    It trains policies on the selection, on the whole store, and on random episodes with as many
    steps as the selection. It then evaluates every policy on the same seeds.
    """
    require_one_player(env_args, num_envs, options["workers"])
    baseline = for_baseline(*map(options.pop, ("inputs", "updates", "device")))
    chosen, env = open_with_hint(store, where), env_maker(env_id, env_args, max_steps, num_envs)
    bar = progress("Proving", "training")
    with redirect_stdout(sys.stderr):  # Keep what the user's trainer prints out of the report.
        proof = demoreel.prove(chosen, env, baseline=baseline, progress=bar, **options)
    if as_json:
        gains = {name: proof.gain_over(name)._asdict() for name in list(proof.trials)[1:]}
        results = {name: proof.results(name) for name in proof.trials}
        say_json(
            {"measure": proof.measure, "results": results, "gains": gains, "plot": str(proof.plot)}
        )
    else:
        _say_proof(proof)


def _say_proof(proof: "Proof") -> None:
    is_judged, rows = proof.measure == "success_rate", []
    result, gain, scale = ("{:.0%}", "{:+.0f}", 100) if is_judged else ("{:.4g}", "{:+.4g}", 1)
    for at, (name, trials) in enumerate(proof.trials.items()):
        results, (mean, low, high) = proof.results(name), proof.gain_over(name)
        lead = f"{gain} ({gain} to {gain})".format(scale * mean, scale * low, scale * high)
        steps = round(statistics.fmean(trial.steps for trial in trials))
        each = ", ".join(map(result.format, results))
        rows.append((name, steps, result.format(statistics.fmean(results)), each, lead * (at > 0)))
    measure, unit = ("success", " in points") if is_judged else ("return", "")
    say_table(
        rows, ("trained on", "steps", measure, "by seed", f"the selection's gain{unit}, at 95%")
    )
    if len(results) == 1:
        say("With one training on each, the intervals leave out the luck of training.")
    say(f"The plot is {proof.plot}.")
