"""`info` and `ls` show what a store holds."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import click

import demoreel
from demoreel.cli.options import json_option, store_argument, where_option
from demoreel.cli.output import command_line, counted, say, say_json, say_table, size

if TYPE_CHECKING:
    from demoreel.schemas.episode import EpisodeRecord

_MOST_LISTED = 5
_LONG_GROUP = 16
_TALLIES = {
    "imported from": "imported_from",
    "rules": "rules_versions",
    "tasks": "tasks",
    "steps a second": "rates",
    "modes": "modes",
    "played by": "players",
    "tags": "tags",
    "edits": "edits",
    "ended": "endings",
}


@click.command(epilog="Example: demoreel info data/wood")
@store_argument
@json_option
def info(store: str, as_json: bool) -> None:
    """Describe a store: its size, envs, codecs and columns."""
    from demoreel.dataset.upkeep.summary import summarise

    summary = summarise(open_to_show(store))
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
@click.option(
    "--version",
    type=int,
    help="List the episodes as they were at this version. `demoreel log` lists the versions.",
)
@click.option("--dropped", is_flag=True, help="List the dropped episodes instead.")
@json_option
def ls(store: str, where: str | None, version: int | None, dropped: bool, as_json: bool) -> None:
    """List a store's episodes, in the order in which they were committed."""
    import msgspec

    opened = open_to_show(store, version)
    if version is None:
        _hint_at_recovery(store, opened)
    opened = demoreel.Curator(opened).dropped if dropped else opened
    chosen = opened if where is None else opened.where(where)
    episodes = list(chosen)
    records = [episode.record for episode in episodes]
    if as_json:
        say_json(
            [msgspec.structs.asdict(e.record) | _labeller(e) | e.added_facts for e in episodes]
        )
    elif records:
        # An episode's number is its position in the store. A dropped episode has no position.
        positions = (
            [None] * len(chosen) if dropped else opened._rows.searchsorted(chosen._rows).tolist()
        )
        header = ["#", "id", "steps", "mode", "played by", "seed", "ended", "outcome"]
        header += ["tags"] if any(record.tags for record in records) else []
        rows = [(at, *_row(r))[: len(header)] for at, r in zip(positions, records, strict=True)]
        added = [recipe.name for recipe in chosen.spec.layers if not recipe.type]
        values = [map(_brief, chosen.facts(name)) for name in added]
        if any(episode.labelling_model for episode in episodes):
            added, values = ["labels", *added], [map(_labels, episodes), *values]
        say_table([(*row, *more) for row, *more in zip(rows, *values, strict=True)], header + added)
    elif where:
        say("No episode passes that filter.")
    else:
        say("No episode has been dropped." if dropped else f"The store {opened._why_empty}.")


def _row(r: "EpisodeRecord") -> tuple[object, ...]:
    tags = ", ".join(r.tags) or None
    return r.id, r.length, r.mode, _players(r), r.seed, r.end_reason, _outcome(r), tags


def _labeller(episode: "demoreel.Episode") -> dict[str, str]:
    return {"labelling_model": name} if (name := episode.labelling_model) else {}


def _labels(episode: "demoreel.Episode") -> object:
    if episode.labelling_model:
        return f"model-labelled ({_brief(episode.labelling_model)})"
    return None if episode.lacks_actions else "recorded"


def _brief(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.4g}"
    return value if value is None or type(value) is int else str(value)[:40]


def open_to_show(store: str, version: int | None = None) -> "demoreel.Store":
    """Open as much of a store as can be read, and warn if its log is damaged."""
    from demoreel.dataset.store import open_despite_damage

    opened = open_despite_damage(store, version)
    if opened.left_out:
        remedy = f"To mend it: {command_line('repair', store)}"
        say(f"{opened.left_out[0]} Episodes or edits may be left out. {remedy}", err=True)
    return opened


def _hint_at_recovery(store: str, opened: "demoreel.Store") -> None:
    from demoreel.dataset.writing.recovery import waiting_journals

    if recoverable := waiting_journals(opened.path)[1]:
        say(recovery_hint(store, len(recoverable)), err=True)


def open_with_hint(store: str, where: str | None = None) -> "demoreel.Store":
    opened = demoreel.open(store)
    _hint_at_recovery(store, opened)
    if where is not None and not len(opened := opened.where(where)):
        raise demoreel.InputError(f"No episode passes the filter {where!r}. Loosen it.")
    return opened


def open_chosen(store: str, ids: tuple[str, ...], where: str | None) -> "demoreel.Store":
    if ids and where is not None:
        raise click.UsageError("Give ids or --where, not both.")
    return open_with_hint(store).select(ids) if ids else open_with_hint(store, where)


def recovery_hint(store: str, episodes: int) -> str:
    left = counted(episodes, "episode")
    return f"A writer died and left {left}. Run: {command_line('recover', store)}"


def _facts(summary: Mapping[str, Any], store: str) -> Iterator[tuple[str, str]]:
    from demoreel.schemas.plain import from_plain

    yield "store", summary["path"]
    yield "version", f"{summary['version']}, in format {summary['format']}"
    yield "episodes", f"{summary['episodes']:,}"
    if summary["dropped"]:
        yield "dropped", f"{summary['dropped']:,}"
    yield "steps", f"{summary['steps']:,}"
    yield "size", size(summary["bytes"])
    for env in summary["envs"]:
        arguments = "".join(f" {key}={value!r}" for key, value in from_plain(env["args"]).items())
        yield "env", f"{env['id'] or 'no id'}{arguments} ({counted(env['episodes'], 'episode')})"
    for title, key in _TALLIES.items():
        if any(summary[key].values()):
            yield title, _tally(summary[key])
    if judged := summary["successes"] + summary["failures"]:
        unjudged = summary["episodes"] - judged
        note = f" ({unjudged:,} with no outcome)" if unjudged else ""
        yield "succeeded", f"{summary['successes']:,} of {summary['episodes']:,}{note}"
    for name, layer in summary["layers"].items():
        kind = "column" if layer["is_column"] else "fact"
        yield f"added {kind}", f"{name}, by {layer['by']} ({counted(layer['episodes'], 'episode')})"
    yield "frame codec", summary["frame_codec"]
    if (group := summary["longest_group"]) > _LONG_GROUP:
        yield (
            "",
            f"Its video has groups of up to {group:,} frames, which are slow to read at random.",
        )
        yield (
            "",
            f"For a quicker copy: {command_line('convert', store, 'DEST', '--frames', 'video')}",
        )
    if summary["spec"]["frames"]["name"] == "none":
        yield "", f"To draw the frames: {command_line('render', store, 'DEST')}"
    for codec in filter(None, summary["spec"]["action_codecs"]):
        settings = (f"{k}={v}" for k, v in codec.items() if k != "name" and not isinstance(v, dict))
        yield "action codec", " ".join([codec["name"], *settings])
    if summary["running"]:
        yield "running", counted(summary["running"], "episode")
    if summary["recoverable"]:
        waiting = counted(summary["recoverable"], "episode")
        yield "recoverable", f"{waiting}: run {command_line('recover', store)}"


def _tally(counts: Mapping[str, int]) -> str:
    from demoreel.schemas.errors import some_of

    shown = [f"{name[:80]} ({counted(n, 'episode')})" for name, n in counts.items() if n]
    return some_of(shown, _MOST_LISTED)


def _players(record: "EpisodeRecord") -> str | None:
    human = record.human and f"{record.human} (human)"
    return " + ".join(filter(None, (record.policy, record.expert, human))) or None


def _outcome(record: "EpisodeRecord") -> str | None:
    return record.error or {True: "success", False: "failure", None: None}[record.success]
