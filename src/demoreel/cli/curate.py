"""The commands that edit episodes, and `log`, `restore` and `undo`, which take edits back."""

import time
from typing import TYPE_CHECKING

import click

import demoreel
from demoreel.cli.options import Whole, ids_argument, json_option, store_argument, where_option
from demoreel.cli.output import command_line, counted, say, say_json, say_table

if TYPE_CHECKING:
    from demoreel.dataset.versions import Version

_OUTCOMES = {"success": True, "failure": False, "unknown": None}
_start_option = click.option("--start", type=int, help="The first step of the range.  [default: 0]")
_stop_option = click.option(
    "--stop", type=int, help="The step just after the range.  [default: the end of the episode]"
)


@click.command(epilog="Example: demoreel tag data/wood --where 'length < 300' --add quick")
@store_argument
@ids_argument
@where_option
@click.option("--add", multiple=True, metavar="TAG", help="A tag to add. Repeat it for more tags.")
@click.option(
    "--remove", multiple=True, metavar="TAG", help="A tag to remove. Repeat it for more tags."
)
@json_option
def tag(
    store: str,
    ids: tuple[str, ...],
    where: str | None,
    add: tuple[str, ...],
    remove: tuple[str, ...],
    as_json: bool,
) -> None:
    """Add tags to episodes, or remove tags from them.

    Choose the episodes by id or with --where. A filter can then find a tag, as in --where "'quick'
    in tags".
    """
    if not (add or remove):
        raise click.UsageError("Give --add TAG or --remove TAG.")
    curator = demoreel.Curator(store)
    done = curator.tag(_chosen(curator.store, ids, where), *add, remove=remove)
    _conclude(curator, store, done, "Changed the tags of {}", as_json)


@click.command(epilog="Example: demoreel note data/wood ID 'chops a birch' --start 40 --stop 95")
@store_argument
@click.argument("id")
@click.argument("text")
@_start_option
@_stop_option
@json_option
def note(
    store: str, id: str, text: str, start: int | None, stop: int | None, as_json: bool
) -> None:
    """Write an episode's note, or a caption for some of its steps.

    With --start or --stop, TEXT is a caption for those steps. An empty TEXT removes the note, or
    the captions within those steps.
    """
    curator = demoreel.Curator(store)
    if start is None and stop is None:
        done = curator.note(id, text)
    elif text.strip():
        done = curator.caption(id, start or 0, stop, text)
    else:
        done = curator.uncaption(id, start or 0, stop)
    _conclude(curator, store, done, "Edited {}", as_json)


@click.command(
    epilog="Example: demoreel edit data/wood ID --task 'Chop a birch.' --outcome success"
)
@store_argument
@ids_argument
@where_option
@click.option(
    "--task", metavar="TEXT", help="The new text of the task. Empty text removes the task."
)
@click.option("--outcome", type=click.Choice(list(_OUTCOMES)), help="The new outcome.")
@json_option
def edit(
    store: str,
    ids: tuple[str, ...],
    where: str | None,
    task: str | None,
    outcome: str | None,
    as_json: bool,
) -> None:
    """Change the task or the outcome of episodes.

    Choose the episodes by id or with --where.
    """
    facts: dict[str, object] = {} if task is None else {"task": task}
    facts |= {"success": _OUTCOMES[outcome]} if outcome else {}
    if not facts:
        raise click.UsageError("Give --task TEXT, --outcome, or both.")
    curator = demoreel.Curator(store)
    chosen = dict.fromkeys(curator._ids(_chosen(curator.store, ids, where)), facts)
    done = curator._describe(chosen, ", ".join(f"{name}: {v}" for name, v in facts.items()))
    _conclude(curator, store, done, "Edited {}", as_json)


@click.command(epilog="Example: demoreel drop data/wood --where 'not success'")
@store_argument
@ids_argument
@where_option
@click.option("--undo", is_flag=True, help="Bring dropped episodes back.")
@json_option
def drop(store: str, ids: tuple[str, ...], where: str | None, undo: bool, as_json: bool) -> None:
    """Take episodes out of a store.

    Choose the episodes by id or with --where. You can bring them back until `demoreel gc` deletes
    their files.
    """
    curator = demoreel.Curator(store)
    if undo:
        done = curator.undrop(_chosen(curator.dropped, ids, where))
    else:
        done = curator.drop(_chosen(curator.store, ids, where))
    _conclude(curator, store, done, "Brought back {}" if undo else "Dropped {}", as_json)


@click.command(epilog="Example: demoreel trim data/wood ID --start 20 --stop 400")
@store_argument
@click.argument("id")
@_start_option
@_stop_option
@click.option("--undo", is_flag=True, help="Show all of the episode's steps again.")
@json_option
def trim(
    store: str, id: str, start: int | None, stop: int | None, undo: bool, as_json: bool
) -> None:
    """Keep a range of an episode's steps, and hide the others.

    The episode keeps its id, and it still replays.
    """
    if undo != (start is None and stop is None):
        raise click.UsageError("Give --start, --stop or both, or else --undo.")
    curator = demoreel.Curator(store)
    done = curator.untrim(id) if undo else curator.trim(id, start or 0, stop)
    _conclude(curator, store, done, "Changed the trim of {}", as_json)


@click.command(epilog="Example: demoreel split data/wood --validation 0.1 --test 0.1")
@store_argument
@click.option(
    "--validation",
    default=0.1,
    show_default=True,
    help="The share of the episodes to tag as validation.",
)
@click.option(
    "--test", default=0.0, show_default=True, help="The share of the episodes to tag as test."
)
@click.option(
    "--seed",
    default=0,
    show_default=True,
    help="The seed of the random choice. Another seed gives another split.",
)
@click.option(
    "--again",
    is_flag=True,
    help="Also assign the episodes that already have one of the three tags.",
)
@json_option
def split(
    store: str, validation: float, test: float, seed: int, again: bool, as_json: bool
) -> None:
    """Tag each episode as train, validation or test.

    Episodes that share an env and a seed get the same tag. If you run the command again after
    adding episodes, it assigns only the new episodes.
    """
    curator = demoreel.Curator(store)
    done = curator.split(validation, test, seed=seed, again=again)
    unchanged = "No episode's split has changed. To assign all the episodes afresh, give --again."
    _conclude(curator, store, done, "Assigned a split to {}", as_json, unchanged)


@click.command(epilog="Example: demoreel log data/wood --last 10")
@store_argument
@click.option("--last", type=Whole(1), help="List only the newest N versions.")
@json_option
def log(store: str, last: int | None, as_json: bool) -> int:
    """List a store's versions, and what each version changed.

    Give a version's number to `demoreel undo`, `demoreel restore` or `demoreel ls --version`.
    """
    from demoreel.schemas.errors import some_of

    versions = demoreel.history(store, last=last)
    if as_json:
        say_json(versions)
    else:
        rows = [
            (v.number, _when(v), v.operation, some_of(v.episodes, 1) or None, _brief(v.summary))
            for v in versions
        ]
        say_table(rows, ("version", "time", "operation", "episodes", "summary"))
    return any(version.operation == "damaged" for version in versions)


@click.command(epilog="Example: demoreel restore data/wood 21")
@store_argument
@click.argument("version", type=int)
@ids_argument
@json_option
def restore(store: str, version: int, ids: tuple[str, ...], as_json: bool) -> None:
    """Return a store, or some of its episodes, to an earlier version.

    Episodes that were added after VERSION are dropped. A restore makes a new version, so you can
    undo it.
    """
    curator = demoreel.Curator(store)
    done = curator.restore(version, ids or None)
    _conclude(curator, store, done, "Changed {}", as_json)


@click.command(epilog="Example: demoreel undo data/wood 22")
@store_argument
@click.argument("version", type=int)
@json_option
def undo(store: str, version: int, as_json: bool) -> None:
    """Take back the changes of one version, and keep the edits that came after it.

    `demoreel log` lists the numbers of the versions.
    """
    unchanged = "Later edits have left nothing of it to take back."
    curator = demoreel.Curator(store)
    _conclude(curator, store, curator.undo(version), "Changed {} back", as_json, unchanged)


def _chosen(
    store: "demoreel.Store", ids: tuple[str, ...], where: str | None
) -> "demoreel.Store | tuple[str, ...]":
    if bool(ids) == (where is not None):
        raise click.UsageError("Give either ids or --where.")
    return ids if where is None else store.where(where)


def _conclude(
    curator: "demoreel.Curator",
    store: str,
    version: "Version | None",
    done: str,
    as_json: bool,
    unchanged: str = "No episode needed that change, so nothing was committed.",
) -> None:
    if as_json:
        say_json(version)
    elif version is None:
        say(unchanged)
    else:
        detail = f" ({_brief(version.summary)})" if version.summary else ""
        hidden = curator._count_still_dropped(version)
        shown, dropped = len(version.episodes) - hidden, counted(hidden, "dropped episode")
        say(f"{done.format(counted(shown, 'episode') if shown else dropped)}{detail}.")
        if shown and hidden:
            say(f"That also changed {dropped}.")
        say(f"To take it back: {command_line('undo', store, version.number)}")


def _when(version: "Version") -> str | None:
    try:
        return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(version.time or float("nan")))
    except (ValueError, OverflowError, OSError):  # Someone else's log may say anything.
        return None


def _brief(text: str | None) -> str | None:
    return text if text is None or len(text) <= 120 else f"{text[:117]}..."
