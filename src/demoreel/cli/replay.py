"""`replay` checks that episodes happen again as recorded, or measures what a codec loses."""

import os
import statistics
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

import demoreel
from demoreel.cli.describe import open_chosen
from demoreel.cli.options import (
    ids_argument,
    json_option,
    replay_options,
    store_argument,
    where_option,
)
from demoreel.cli.output import counted, progress, say, say_json, say_table
from demoreel.cli.workers import worker_options

if TYPE_CHECKING:
    from demoreel.replay.execution.drift import Drift
    from demoreel.replay.execution.verify import Replay

_STEPS_A_WORKER = 10_000  # For fewer steps, starting a worker costs more time than it saves.
_EXAMPLES = """\b
Examples:
  demoreel replay data/wood --where success --no-frames
  demoreel replay data/wood --actions vpt --carry
  demoreel replay data/mine --import my_envs --tolerance 1e-6 --pictures diverged
"""


@click.command(epilog=_EXAMPLES)
@store_argument
@ids_argument
@where_option
@replay_options
@click.option(
    "--tolerance",
    type=float,
    help="The largest difference between two numbers that still counts as a match.",
)
@click.option(
    "--no-frames",
    is_flag=True,
    help="Skip drawing frames, which is quicker, if the env has a state hash to compare instead.",
)
@click.option(
    "--pictures",
    metavar="FOLDER",
    help="Where an episode diverges, save the stored frame and the new frame in this folder.",
)
@click.option(
    "--actions",
    metavar="CODEC",
    help="Play the controls as this action codec rounds them, and report how far the "
    "episodes drift.",
)
@click.option(
    "--carry", is_flag=True, help="With --actions: add each step's rounding error to the next step."
)
@worker_options("up to one for each core")
@json_option
def replay(
    store: str,
    ids: tuple[str, ...],
    where: str | None,
    tolerance: float | None,
    no_frames: bool,
    pictures: str | None,
    actions: str | None,
    carry: bool,
    as_json: bool,
    **options: Any,
) -> int:
    """Play the stored actions again, and check that the env gives the same results.

    Observations, rewards, endings and state hashes must match bit for bit. If they do not, the
    command names the first step and field that differ, and exits with status 1. Every episode is
    replayed unless you give ids or --where.
    """
    if carry and not actions:
        raise click.UsageError("--carry needs --actions.")
    if actions and (tolerance is not None or pictures):
        raise click.UsageError("--actions compares outcomes, so it takes no tolerance or pictures.")
    chosen = open_chosen(store, ids, where)
    if options["cluster"] is None:
        options["workers"] = options["workers"] or _workers_for(int(chosen.lengths.sum()))
    options["progress"] = progress("Replaying")
    if actions:
        return _report_drift(
            demoreel.replay_actions(chosen, actions, carry=carry, **options), as_json
        )
    results = demoreel.replay_episodes(
        chosen, tolerance=tolerance, frames=not no_frames, pictures=pictures, **options
    )
    return _report(results, as_json)


def _workers_for(steps: int) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(min(cores or 1, steps // _STEPS_A_WORKER), 1)


def _report(results: list["Replay"], as_json: bool) -> bool:
    ok = all(result.ok for result in results)
    if as_json:
        say_json({"ok": ok, "episodes": results})
        return not ok
    for result in results:
        if result.detail and not result.exact:
            step = "" if result.step is None else f" at step {result.step}"
            field = f", in {result.field}" if result.field else ""
            see = f" See {result.picture}" if result.picture else ""
            detail = result.detail.rstrip(".")
            say(f"{result.episode_id}: {result.status}{step}{field}: {detail}.{see}")
    for note, number in Counter(r.detail for r in results if r.exact and r.detail).items():
        say(f"In {counted(number, 'episode')}, {note}.")
    tally = ", ".join(f"{n:,} {status}" for status, n in Counter(r.status for r in results).items())
    say(f"Replayed {counted(len(results), 'episode')}{': ' if tally else ''}{tally}.")
    return not ok


def _report_drift(results: list["Drift"], as_json: bool) -> bool:
    """Report the drift. Drift is expected, so only an episode that cannot run is a failure."""
    ran = [result for result in results if result.drift is not None]
    if as_json:
        say_json({"ok": len(ran) == len(results), "episodes": results})
        return len(ran) < len(results)
    for result in results:
        if result.problem:
            say(f"{result.episode_id}: not replayable: {result.problem.rstrip('.')}.")
    say(f"Replayed {counted(len(ran), 'episode')} with rounded actions.")
    if won := [result for result in ran if result.stored_success]:
        still = sum(bool(result.success) for result in won)
        say(f"Of the {len(won):,} that had succeeded, {still:,} still do.")
    if ran:
        was = statistics.fmean(result.stored_return or 0 for result in ran)
        now = statistics.fmean(result.total_return or 0 for result in ran)
        say(f"The mean return was {was:.4g}, and is {now:.4g}.")
        drifts = [result.drift or {} for result in ran]
        gaps = {key: [drift[key] for drift in drifts if key in drift] for key in drifts[0]}
        rows = [
            (k, f"{statistics.median(v):.3g}", f"{max(v):.3g}") for k, v in gaps.items() if any(v)
        ]
        say_table(rows, ("Greatest drift in", "Median episode", "Worst"))
    return len(ran) < len(results)
