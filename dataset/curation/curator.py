"""Edits a store's episodes, one commit an edit."""

import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

import numpy as np
from cachetools import FIFOCache
from msgspec.structs import replace

from demoreel.dataset.curation.clicks import checked_points, clicks_layer
from demoreel.dataset.curation.layers import layers_as_in, layers_without
from demoreel.dataset.format import edits, families
from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.log import Log, proposal
from demoreel.dataset.format.root import StorePath, read_catalog
from demoreel.dataset.storage import disk, pending
from demoreel.dataset.store import Store, open_store
from demoreel.dataset.versions import Version, recall
from demoreel.dataset.words import checked_tag, checked_text
from demoreel.dataset.writing.drafts import drafting
from demoreel.schemas.arguments import checked_flag, names_in, whole
from demoreel.schemas.cameras import camera_of
from demoreel.schemas.clicks import Clicked
from demoreel.schemas.commit import Commit, Edit, Operation
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, StoreError, UnknownKeyError, some_of
from demoreel.schemas.layers import Attachment
from demoreel.schemas.privacy import Scrubber
from demoreel.schemas.stretches import Stretch, recorded_spans

One = str | Episode
Which = One | Store | Iterable[One]

KEEP = "keep"  # The tag.

_QUICK_UNDOS = 50  # For older ones, the log is read again.


class Curator:
    """Edits the episodes of a store: tags, notes, captions, drops, trims and splits.

    Each edit is one commit, and can be undone. No edit rewrites a frame, changes an id or deletes a
    byte. Each method returns the new `Version`, or None if nothing changed. Any number of curators
    and recorders can work on a store at once.

    An `episode` argument is an `Episode` or its id. A `which` argument may also be a list of those,
    or a view such as `curator.store.where("not success")`.

    Steps are counted as the `Episode` that you give shows them, or for an id, as `curator.store`
    does. An edit therefore lands on the frames that you saw, even if someone has trimmed the
    episode since.

    Args:
        store: The store's path or URL, or an open `Store`.

    Example:
        curator = demoreel.Curator("data/wood")
        curator.tag(curator.store.where("success"), "good")
        curator.drop(curator.store[0])
        curator.undo()
    """

    def __init__(self, store: StorePath | Store) -> None:
        opened = store if isinstance(store, Store) else open_store(store)
        self._root, self._catalog = opened.path, opened._catalog
        self._log = Log(self._root)
        self._undoable: list[int] = []  # The versions that this curator committed.
        self._befores: FIFOCache[int, Catalog] = FIFOCache(_QUICK_UNDOS)
        self._views: dict[bool, Store] = {}

    @property
    def store(self) -> Store:
        """The store, at the last version that this curator saw. `refresh` catches up."""
        return self._view(dropped=False)

    @property
    def dropped(self) -> Store:
        """A view of the dropped episodes. They can be read until gc deletes them."""
        return self._view(dropped=True)

    def refresh(self) -> None:
        """Catch up with what others have committed."""
        pending.settle(self._root)
        self._move_to(self._log.catch_up(self._catalog))

    def tag(self, which: Which, *tags: str, remove: str | Iterable[str] = ()) -> Version | None:
        """Add tags to episodes, or remove tags. Filters can then say "'keep' in tags".

        The tags "train", "validation" and "test" put an episode in a split. An episode has at most
        one of them, and shares it with all the episodes that have the same seed or origin.

        Args:
            which: The episodes to tag.
            *tags: The tags to add, of up to 100 characters each.
            remove: A tag or tags to remove.

        Example:
            curator = demoreel.Curator("data/wood")
            curator.tag(curator.store.where("length < 300"), "quick", remove="slow")
        """
        added = list(map(checked_tag, tags))
        taken = list(map(checked_tag, names_in("remove", remove or (), "keep")))
        if not (added or taken):
            raise InputError("Give one tag or more, such as 'keep'.")
        summary = " ".join([*(f"+{tag}" for tag in added), *(f"-{tag}" for tag in taken)])
        ids, side = self._ids(which), families.side_of(added)
        plain, sides_taken = {*added} - {*families.SIDES}, {*taken} & {*families.SIDES}

        def plan(latest: Catalog) -> tuple[str, list[Edit]]:
            self._require_known(ids, latest)
            rows, chosen = latest.rows_of(ids), set(ids)
            if side or sides_taken:
                keys = latest.families.keys
                rows = np.flatnonzero(list(map(set(keys[rows]).__contains__, keys)))
            states = [
                edits.tagged(s, plain, taken)
                if s.id in chosen
                else edits.tagged(s, (), sides_taken)
                for s in latest.states(rows)
            ]
            return summary, [edits.sided(state, side) for state in states] if side else states

        return self._commit("tag", plan)

    def note(self, episode: One, text: str | None) -> Version | None:
        """Replace an episode's note. If someone else wrote one meanwhile, it stays above yours.

        Args:
            episode: The episode or its id.
            text: The note, of up to 10,000 characters. None removes the note.

        Example:
            curator = demoreel.Curator("data/wood")
            curator.note(curator.store[0], "Gets stuck behind a tree.")
        """
        seen = self._seen(episode)
        note = None if text is None else checked_text("note", text) or None
        return self._edit("note", note, seen, lambda state: edits.noted(state, note, seen.note))

    def set_task(self, which: Which, task: str | None) -> Version | None:
        """Replace the task of episodes, which is the text that says what was to be done.

        Args:
            which: The episodes to change.
            task: The new task, or None for no task.

        Example:
            curator = demoreel.Curator("data/wood")
            curator.set_task(curator.store, "Cut three logs.")
        """
        return self._describe({key: {"task": task} for key in self._ids(which)}, f"task: {task}")

    def set_success(self, which: Which, success: bool | None) -> Version | None:
        """Replace the outcome of episodes.

        Args:
            which: The episodes to change.
            success: Whether they succeeded, or None if that is unknown.

        Example:
            curator = demoreel.Curator("data/wood")
            curator.set_success(curator.store[0], False)
        """
        facts = {key: {"success": success} for key in self._ids(which)}
        return self._describe(facts, f"success: {success}")

    def caption(
        self, episode: One, start: int, stop: int | None, text: str, *, replacing: str | None = None
    ) -> Version | None:
        """Describe a range of steps. The column "caption" then serves the text at those steps.

        Args:
            episode: The episode or its id.
            start: The first step.
            stop: The step after the last, or None for the end of the episode.
            text: The caption, of up to 1,000 characters.
            replacing: Remove any caption with this text that lies within those steps.

        Example:
            curator = demoreel.Curator("data/wood")
            curator.caption(curator.store[0], 0, 20, "walks to a tree")
        """
        seen, text = self._seen(episode), checked_text("caption", text)
        span = _recorded(seen, start, stop)
        summary = f"steps {start} up to {span[1] - seen.offset}: {text}"

        def change(state: Edit) -> Edit:
            cleared = state if replacing is None else edits.uncaptioned(state, *span, replacing)
            return edits.captioned(cleared, *span, text)

        return self._edit("caption", summary, seen, change)

    def caption_all(self, stretches: Sequence[Stretch], text: str) -> Version | None:
        """Give the same caption to many ranges of steps, in one commit.

        Args:
            stretches: The ranges, such as the matches that `search` returns.
            text: The caption.

        Example:
            from demoreel.schemas import Stretch
            curator = demoreel.Curator("data/wood")
            curator.caption_all([Stretch(episode, 0, 10) for episode in curator.store], "sets off")
        """
        spans, text = recorded_spans(stretches), checked_text("caption", text)

        def change(state: Edit) -> Edit:
            for span in spans[state.id]:
                state = edits.captioned(state, *span, text)
            return state

        return self._edit("caption", text, list(spans), change)

    def mark_object(
        self,
        episode: One,
        step: int,
        points: Iterable[tuple[float, float]],
        *,
        against: Iterable[tuple[float, float]] = (),
        start: int | None = None,
        stop: int | None = None,
        camera: str | None = None,
    ) -> Version | None:
        """Click an object in the frame of a step, for `track_objects` to follow.

        Args:
            episode: The episode or its id.
            step: The step whose frame shows the object.
            points: Points on the object, as (x, y) fractions of the picture's width and height. An
                empty list removes all the objects of that step, in every camera.
            against: Points that are not part of the object.
            start: The first step to follow the object through. The default is `step`.
            stop: The step after the last to follow it through. The default is the episode's end.
            camera: The column of the picture. The default is the first camera.

        Example:
            curator = demoreel.Curator("data/wood")
            curator.mark_object(curator.store[0], 10, [(0.5, 0.5)], stop=40)
        """
        seen = self._seen(episode)
        first, end = _recorded(seen, step if start is None else start, stop)
        at = seen.offset + whole("The step", step, first - seen.offset, end - seen.offset - 1)
        spots, column = checked_points(points, against), camera_of(seen.spec, camera)
        after = end - at - (end < seen.recorded_length)  # With the final observation.
        click = Clicked(column.name, spots, at - first, after)
        summary = f"{'an object' if spots else 'no object'} at step {step}"

        def plan_layers(latest: Catalog) -> list[Attachment]:
            self._require_known([seen.id], latest)
            store = Store(self._root, latest)._with_dropped()
            return clicks_layer(store, seen.id, at, click, new_folder)

        with drafting(self._root, self._catalog) as new_folder:
            return self._commit("annotate", lambda latest: (summary, []), plan_layers)

    def uncaption(
        self, episode: One, start: int = 0, stop: int | None = None, text: str | None = None
    ) -> Version | None:
        """Remove the captions that lie within a range of steps.

        Args:
            episode: The episode or its id.
            start: The first step.
            stop: The step after the last, or None for the end of the episode.
            text: Remove only the captions that have this text.

        Example:
            curator = demoreel.Curator("data/wood")
            curator.caption(curator.store[0], 0, 20, "walks to a tree")
            curator.uncaption(curator.store[0], text="walks to a tree")
        """
        seen = self._seen(episode)
        span = _recorded(seen, start, stop)
        return self._edit("caption", "removed", seen, lambda s: edits.uncaptioned(s, *span, text))

    def drop(self, which: Which) -> Version | None:
        """Take episodes out of the store. Their bytes stay until gc deletes them.

        Args:
            which: The episodes to drop.

        Example:
            curator = demoreel.Curator("data/wood")
            curator.drop(curator.store.where("length > 300"))
        """
        return self._edit("drop", None, which, lambda state: replace(state, dropped=True))

    def undrop(self, which: Which) -> Version | None:
        """Bring dropped episodes back, each at its old position.

        Args:
            which: The episodes to bring back.

        Example:
            curator = demoreel.Curator("data/wood")
            curator.drop(curator.store[0])
            curator.undrop(curator.dropped)
        """
        return self._edit("undrop", None, which, lambda state: replace(state, dropped=False))

    def judge(self, which: Which, verdict: Literal["keep", "drop"] | None) -> Version | None:
        """Keep or drop episodes as the review page does, replacing any earlier verdict.

        Args:
            which: The episodes to judge.
            verdict: "keep" adds the tag "keep" and undrops the episodes. "drop" removes that tag
                and drops them. None removes the tag and undrops them.

        Example:
            curator = demoreel.Curator("data/wood")
            curator.judge(curator.store[:2], "keep")
        """
        if verdict not in ("keep", "drop", None):
            raise InputError(f"A verdict is 'keep', 'drop' or None, not {verdict!r}.")

        def change(state: Edit) -> Edit:
            marked = edits.tagged(state, [KEEP] * (verdict == "keep"), [KEEP])
            return replace(marked, dropped=verdict == "drop")

        if verdict == "drop":
            return self._edit("drop", None, which, change)
        return self._edit("tag", "kept" if verdict else "not yet judged", which, change)

    def trim(self, episode: One, start: int = 0, stop: int | None = None) -> Version | None:
        """Keep a range of an episode's steps. The rest are only hidden, so it still replays.

        Args:
            episode: The episode or its id.
            start: The first step to keep.
            stop: The step after the last to keep, or None for the end of the episode.

        Example:
            curator = demoreel.Curator("data/wood")
            curator.trim(curator.store[0], 10, 50)
            assert len(curator.store[0]) == 40
        """
        seen = self._seen(episode)
        span = _recorded(seen, start, stop)
        summary = f"kept steps {start} up to {span[1] - seen.offset}, of {len(seen)}"
        return self._edit("trim", summary, seen, lambda state: edits.trimmed(state, *span))

    def untrim(self, episode: One) -> Version | None:
        """Show all of an episode's steps again. A branch still hides its parent's steps.

        Args:
            episode: The episode or its id.

        Example:
            curator = demoreel.Curator("data/wood")
            curator.trim(curator.store[0], 10)
            curator.untrim(curator.store[0])
        """
        seen = self._seen(episode)
        first = max(seen._first_own_step, seen.withheld_steps)
        ended = bool(seen.untrimmed.array("terminated", -1)[0])
        return self._edit("trim", "undone", seen, lambda s: edits.untrimmed(s, first, ended))

    def split(
        self, validation: float = 0.1, test: float = 0.0, *, seed: int = 0, again: bool = False
    ) -> Version | None:
        """Tag each episode "train", "validation" or "test", as near to the shares as possible.

        Episodes that share an env and a seed, or descend from one episode, stay in the same split.

        Args:
            validation: The share of the episodes for validation, from 0 to 1.
            test: The share of the episodes for testing.
            seed: The seed that decides which episodes go where.
            again: Split all the episodes afresh. By default, an episode that has a split keeps it.

        Example:
            curator = demoreel.Curator("data/wood")
            curator.split(validation=0.25)
            train, validation = curator.store.split()
        """
        shares, seed = families.checked_shares(validation, test), whole("seed", seed, 0)

        def plan(latest: Catalog) -> tuple[str, list[Edit]]:
            keys, shown = latest.families.keys, latest.rows()
            had = np.full(len(keys), None) if again else latest.families.sides
            sides = families.share_out(keys[shown].tolist(), had[shown].tolist(), shares, seed)
            tally = Counter(map(sides.get, keys[shown]))
            # Dropped episodes too, since their tags speak for their families.
            states = latest.states(np.arange(len(keys)))
            return ", ".join(f"{tally[s]:,} {s}" for s in families.SIDES if tally[s]), [
                edits.sided(state, sides.get(key, was))
                for state, key, was in zip(states, keys, had, strict=True)
            ]

        return self._commit("split", plan)

    def restore(self, version: int | Version, which: Which | None = None) -> Version | None:
        """Put episodes back as they were at an earlier version. Later episodes are dropped.

        Args:
            version: The version to go back to, or its number.
            which: The episodes to restore. The default is the whole store.

        Example:
            curator = demoreel.Curator("data/wood")
            before = curator.store.version
            curator.drop(curator.store[:2])
            curator.restore(before)
        """
        self.refresh()
        past = self._earlier(self._number(version, 1))
        ids = None if which is None else self._ids(which)

        def plan(latest: Catalog) -> tuple[str, list[Edit]]:
            rows = latest.rows_of(ids) if ids is not None else np.arange(len(latest.table))
            now = latest.states(rows)
            then = np.intersect1d(past.rows_of([state.id for state in now]), past.rows())
            was = _by_id(recall(self._log, latest, past, then))
            later = sum(not (state.dropped or state.id in was) for state in now)
            summary = f"version {past.version}" + (f", which drops {later:,}" if later else "")
            return summary, [was.get(s.id) or replace(s, dropped=True) for s in now]

        return self._commit("restore", plan, lambda latest: layers_as_in(past, latest, ids))

    def undo(self, version: int | Version | None = None) -> Version | None:
        """Take back one commit, and keep the edits that were made after it.

        Args:
            version: The commit's version, or its number. The default is this curator's last edit.

        Example:
            curator = demoreel.Curator("data/wood")
            dropping = curator.drop(curator.store[0])
            curator.undo(dropping)
        """
        self.refresh()
        if version is None and not self._undoable:
            return None
        version = self._number(self._undoable[-1] if version is None else version, 2)
        commit = self._log.commit(version)
        if commit.operation in ("compact", "gc"):
            raise InputError(f"Version {version} is a {commit.operation}, which edits no episode.")
        before = self._befores.get(version) or self._earlier(version - 1)
        added = [record.id for shard in commit.add for record in shard.episodes]
        after = _by_id(commit.edits)
        start = before if commit.since is None else self._earlier(commit.since)
        # A stub that a longer copy replaced stays replaced.
        edited = before.states(before.rows_of(after))
        states = [s for s in edited if s.recorded_length == after[s.id].recorded_length]
        relabelled = before.rows_of(
            [s.id for s in states if s.relabelled != after[s.id].relabelled]
        )

        def plan(latest: Catalog) -> tuple[str, list[Edit]]:
            was = _by_id(states) | _by_id(recall(self._log, latest, before, relabelled))
            return f"version {commit.version}, {commit.operation}", [
                edits.reverted(s, was[s.id], edits.in_full(after[s.id], was[s.id]))
                if s.id in was
                else replace(s, dropped=True)
                for s in latest.states(latest.rows_of([*was, *added]))
            ]

        undone = self._commit("undo", plan, lambda latest: layers_without(commit, start, latest))
        self._undoable = [own for own in self._undoable if own != version]
        return undone

    def _describe(self, facts: dict[str, dict[str, Any]], summary: str) -> Version | None:
        """Give each episode its `task` or its `success`."""
        checked = {
            key: {name: _checked(name, value) for name, value in own.items()}
            for key, own in facts.items()
        }
        summary = Scrubber(names=False).text(summary[:200].encode(errors="replace").decode())
        return self._edit("describe", summary, list(facts), lambda s: replace(s, **checked[s.id]))

    def _move_to(self, latest: Catalog) -> None:
        if latest.rereads > self._catalog.rereads:  # The log was rewritten, so versions differ.
            self._undoable.clear()
            self._befores.clear()
        self._catalog = latest

    def _number(self, version: int | Version, least: int) -> int:
        number = version.number if isinstance(version, Version) else version
        return whole("The version", number, least, self._catalog.version)

    def _count_still_dropped(self, version: Version) -> int:
        """Count the episodes of this curator's last edit that are dropped both before and after."""
        catalogs = self._befores[version.number], self._catalog
        before, after = (c.column("dropped", c.rows_of(version.episodes)) for c in catalogs)
        return int(np.count_nonzero(before.to_numpy() & after.to_numpy()))

    def _earlier(self, version: int) -> Catalog:
        self._log.require_sound(catalog := read_catalog(self._root, version))
        return catalog

    def _view(self, dropped: bool) -> Store:
        view = self._views.get(dropped)
        if view is None or view._catalog is not self._catalog:
            rows, removed = self._catalog.rows(dropped=dropped), self._catalog.removed
            if dropped and removed:
                shards = self._catalog.column("shard", rows).to_pylist()
                rows = rows[np.flatnonzero([shard not in removed for shard in shards])]
            view = self._views[dropped] = Store(self._root, self._catalog, rows)
        return view

    def _seen(self, episode: One) -> Episode:
        if not isinstance(episode, str | Episode):
            raise InputError(f"Give one episode or its id, not {reprlib.repr(episode)}.")
        (key,) = self._ids(episode)
        return episode if isinstance(episode, Episode) else self.store._with_dropped()[key]

    def _ids(self, which: Which) -> list[str]:
        if isinstance(which, Store):
            ids: list[str] = which.ids
        else:
            many = isinstance(which, Iterable) and not isinstance(which, str | Episode)
            ids = [_id_of(one) for one in (which if many else [which])]  # type: ignore[union-attr]
        if len(self._catalog.rows_of(ids)) < len(set(ids)):
            self.refresh()
            ids = list(map(self._catalog.full_id, ids))
            self._require_known(ids, self._catalog)
        return ids

    def _require_known(self, ids: list[str], catalog: Catalog) -> None:
        known = set(catalog.column("id", catalog.rows_of(ids)).to_pylist())
        if unknown := [reprlib.repr(key) for key in ids if key not in known]:
            raise UnknownKeyError(
                f"There is no episode {some_of(unknown)}, so nothing was changed. "
                f"`demoreel ls {self._root}` lists the ids."
            )

    def _edit(
        self,
        operation: Operation,
        summary: str | None,
        which: Which,
        change: Callable[[Edit], Edit],
    ) -> Version | None:
        ids = self._ids(which)

        def plan(latest: Catalog) -> tuple[str | None, list[Edit]]:
            self._require_known(ids, latest)  # A backup may have been put back since.
            return summary, list(map(change, latest.states(latest.rows_of(ids))))

        return self._commit(operation, plan)

    def _commit(
        self,
        operation: Operation,
        plan: Callable[[Catalog], tuple[str | None, list[Edit]]],
        plan_layers: Callable[[Catalog], Iterable[Attachment]] = lambda latest: (),
    ) -> Version | None:
        before = self._catalog

        def propose(latest: Catalog) -> Commit | None:
            nonlocal before
            before, (summary, wanted) = latest, plan(latest)
            changes, layers = _changes(latest, wanted), tuple(plan_layers(latest))
            is_due = changes or layers
            return proposal(operation, summary, edits=changes, layers=layers) if is_due else None

        pending.settle(self._root)
        with disk.writing(self._root):
            latest, commit = self._log.transact(self._catalog, propose)
        self._move_to(latest)
        if commit is None:
            return None
        self._befores[commit.version] = before
        self._undoable += [] if operation == "undo" else [commit.version]
        return Version.of(commit)


def _changes(latest: Catalog, wanted: Sequence[Edit]) -> tuple[Edit, ...]:
    """Keep the edits that change something. Refuse any that brings back what gc has deleted."""
    rows = latest.rows_of([edit.id for edit in wanted])
    shards = latest.column("shard", rows).to_pylist()
    now = {s.id: (s, shard) for s, shard in zip(latest.states(rows), shards, strict=True)}
    fitting = (_fitted(edit, now[edit.id][0]) for edit in wanted)
    changes = tuple(edit for edit in fitting if edit != now[edit.id][0])
    for edit in changes:
        edits.require_even_labels(edit, now[edit.id][0])
    revived = (edit.id for edit in changes if not (edit.dropped or edit.place))
    if gone := [key for key in revived if now[key][1] in latest.removed]:
        raise StoreError(f"gc has deleted {some_of(gone)}, which only a copy can bring back.")
    return tuple(edits.shortened(edit, now[edit.id][0]) for edit in changes)


def _checked(name: str, value: Any) -> Any:
    if name == "success" or value is None:
        return checked_flag(name, value)
    return Scrubber(names=False).text(checked_text(name, value)) or None


def _fitted(edit: Edit, now: Edit) -> Edit:
    """Adapt an old edit, so that it does not bring back a stub that a longer copy replaced."""
    if edit.recorded_length == now.recorded_length:
        return edit
    return replace(edits.annotated(now, edit), dropped=edit.dropped)


def _recorded(seen: Episode, start: int, stop: int | None) -> tuple[int, int]:
    """Convert a range of shown steps into a range of recorded steps."""
    return Stretch(seen, start, len(seen) if stop is None else stop).recorded


def _id_of(one: object) -> str:
    if not isinstance(one, str | Episode):
        raise InputError(f"An episode is named by its id, as in store[0].id, not by {one!r}.")
    return one.id if isinstance(one, Episode) else one.encode(errors="replace").decode()


def _by_id(states: Iterable[Edit]) -> dict[str, Edit]:
    return {state.id: state for state in states}
