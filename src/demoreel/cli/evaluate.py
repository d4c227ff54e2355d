"""`eval` measures how well a policy plays, and can compare it with another policy."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

import demoreel
from demoreel.cli.envs import env_maker, env_options, num_envs_option, require_one_player
from demoreel.cli.options import Whole, json_option
from demoreel.cli.output import counted, progress, say, say_json
from demoreel.cli.workers import resume_option, worker_options

if TYPE_CHECKING:
    from demoreel.collect import Comparison, Evaluation

_EXAMPLES = """\b
Examples:
  demoreel eval wood.safetensors --env demoreel/Wood-v0 --num-envs 16 --videos videos
  demoreel eval new.safetensors --against old.safetensors --env demoreel/Wood-v0
"""
_DERIVED = (
    *("success_rate", "success_interval", "mean_return", "return_interval"),
    *("mean_best_reward", "best_reward_interval", "achievement_rates"),
)


@click.command("eval", epilog=_EXAMPLES)
@click.argument("policy", metavar="POLICY")
@env_options
@click.option(
    "--episodes", type=Whole(1), default=100, show_default=True, help="How many episodes to play."
)
@click.option(
    "--seed",
    type=Whole(0),
    help="The first episode's seed. Episode i has this seed plus i.  [default: 3000000000, "
    "which collecting never draws]",
)
@click.option(
    "--against",
    metavar="POLICY",
    help="Also evaluate this policy on the same seeds, and report the difference.",
)
@click.option("--store", help="Record the episodes in this store. By default nothing is recorded.")
@click.option(
    "--videos", metavar="FOLDER", help="Write an mp4 of each of POLICY's episodes in this folder."
)
@num_envs_option
@worker_options()
@resume_option("Play only the seeds that --store does not yet have from this policy.")
@json_option
def eval_(
    policy: str,
    against: str | None,
    env_id: str,
    env_args: dict[str, Any],
    max_steps: int | None,
    num_envs: int | None,
    videos: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Measure how well a policy plays, with 95% intervals.

    POLICY is a checkpoint from `demoreel train`, expert for the env's scripted expert, random, or
    MODULE:NAME of your own function.
    """
    require_one_player(env_args, num_envs, options["workers"])
    if against and options["episodes"] < 2:
        raise click.UsageError("A comparison needs --episodes 2 or more.")
    env = env_maker(env_id, env_args, max_steps, num_envs)
    options = {name: value for name, value in options.items() if value is not None}
    options["progress"] = progress("Evaluating")
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        result = demoreel.evaluate(env, policy, videos=videos, **options)
        other = demoreel.evaluate(env, against, **options) if against else None
    if as_json:
        both = (
            {"against": evaluation_facts(other), "difference": _gains(result, other)}
            if other
            else {}
        )
        say_json(evaluation_facts(result) | both)
        return
    count = counted(len(result.returns), "episode")
    say(f"Over {count} from the seed {result.seed}, with 95% intervals:")
    _say_results(result)
    if other:
        say(f"{against}, on the same seeds:")
        _say_results(other)
        say(f"{policy} less {against}:")
        _say_differences(result.compare(other))


def evaluation_facts(result: "Evaluation") -> dict[str, Any]:
    return {name: getattr(result, name) for name in _DERIVED} | asdict(result)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def success_of(result: "Evaluation") -> str:
    if result.success_interval is None:
        return "-"
    low, high = result.success_interval
    return f"{percent(result.success_rate)} ({low:.0%} to {high:.0%})"


def _gains(result: "Evaluation", other: "Evaluation") -> dict[str, Any]:
    return {name: gain and gain._asdict() for name, gain in vars(result.compare(other)).items()}


def _say_results(result: "Evaluation") -> None:
    count = len(result.returns)
    if result.success_rate is not None:
        say(f"  Success      {success_of(result)}")
    for title, mean, interval in (
        ("Mean return", result.mean_return, result.return_interval),
        ("Best reward", result.mean_best_reward, result.best_reward_interval),
    ):
        span = " ({:.4g} to {:.4g})".format(*interval) if interval and count > 1 else ""
        say(f"  {title}  {mean:.4g}{span}")
    say(f"  Mean length  {sum(result.lengths) / count:,.0f} steps")
    for name, rate in result.achievement_rates.items():
        say(f"  {percent(rate):>4} reached {name}")


def _say_differences(found: "Comparison") -> None:
    if found.success_rate:
        points = (100 * share for share in found.success_rate)
        say("  Success      {:+.0f} points ({:+.0f} to {:+.0f})".format(*points))
    for title, gain in (
        ("Mean return", found.mean_return),
        ("Best reward", found.mean_best_reward),
    ):
        if gain:
            say(f"  {title}  {gain.mean:+.4g} ({gain.low:+.4g} to {gain.high:+.4g})")
