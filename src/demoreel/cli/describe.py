"""`info` and `ls`: what a store holds."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import click

import demoreel
from demoreel.cli.options import json_option, store_argument, where_option
from demoreel.cli.output import command_line, count, say, say_json, say_table

if TYPE_CHECKING:
    from demoreel.schemas.episode import EpisodeRecord


@click.command(epilog="Example: demoreel info data/wood")
@store_argument
@json_option
def info(store: str, as_json: bool) -> None:
    """Describe a store: its size, envs, codecs and columns."""
    from demoreel.dataset.summary import summarise

    summary = summarise(demoreel.open(store))
    if as_json:
        say_json(summary)
        return
    say_table(_facts(summary, store))
    say()
    columns = summary["columns"].items()
    rows = [(name, c["type"], " x ".join(map(str, c["shape"]))) for name, c in columns]
    say_table(rows, ("column", "type", "shape"))


@click.command(epilog="Example: demoreel ls data/wood --where 'success and length < 500'")
@store_argument
@where_option
@json_option
def ls(store: str, where: str | None, as_json: bool) -> None:
    """List a store's episodes, in commit order."""
    opened = open_with_hint(store)
    opened = opened if where is None else opened.where(where)
    records = [episode.record for episode in opened]
    if as_json:
        say_json(records)
    elif records:
        rows = [
            (index, r.id, r.length, r.mode, _players(r), r.seed, r.end_reason, _outcome(r))
            for index, r in zip(opened._rows.tolist(), records, strict=True)
        ]
        say_table(rows, ("#", "id", "steps", "mode", "played by", "seed", "ended", "outcome"))
    else:
        say("No episode passes that filter." if where else "The store has no episodes yet.")


def open_with_hint(store: str, where: str | None = None) -> "demoreel.Store":
    from demoreel.dataset.recovery import waiting_journals

    opened = demoreel.open(store)
    if recoverable := waiting_journals(opened.path)[1]:
        say(recovery_hint(store, len(recoverable)), err=True)
    if where is not None and not len(opened := opened.where(where)):
        raise demoreel.InputError(f"No episode passes the filter {where!r}. Loosen it.")
    return opened


def recovery_hint(store: str, episodes: int) -> str:
    left = count(episodes, "episode")
    return f"A writer died and left {left}. Run: {command_line('recover', store)}"


def _facts(summary: Mapping[str, Any], store: str) -> Iterator[tuple[str, str]]:
    from tqdm import tqdm

    yield "store", summary["path"]
    yield "version", f"{summary['version']}, in format {summary['format']}"
    yield "episodes", f"{summary['episodes']:,}"
    yield "steps", f"{summary['steps']:,}"
    yield "size", tqdm.format_sizeof(summary["bytes"], "B")
    for env in summary["envs"]:
        arguments = "".join(f" {key}={value!r}" for key, value in env["args"].items())
        yield (
            "env",
            f"{env['id'] or 'unregistered'}{arguments} ({count(env['episodes'], 'episode')})",
        )
    yield "modes", _tally(summary["modes"])
    yield "ended", _tally(summary["end_reasons"])
    if judged := summary["successes"] + summary["failures"]:
        yield "succeeded", f"{summary['successes']:,} of {judged:,}"
    yield "frame codec", summary["frame_codec"]
    for codec in filter(None, summary["spec"]["action_codecs"]):
        settings = (f"{k}={v}" for k, v in codec.items() if k not in ("name", "space"))
        yield "action codec", " ".join([codec["name"], *settings])
    if summary["running"]:
        yield "running", count(summary["running"], "episode")
    if summary["recoverable"]:
        waiting = count(summary["recoverable"], "episode")
        yield "recoverable", f"{waiting}: run {command_line('recover', store)}"


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in counts.items()) or "-"


def _players(record: "EpisodeRecord") -> str | None:
    human = record.human and f"{record.human} (human)"
    return " + ".join(filter(None, (record.policy, record.expert, human))) or None


def _outcome(record: "EpisodeRecord") -> str | None:
    return record.error or {True: "success", False: "failure", None: None}[record.success]
