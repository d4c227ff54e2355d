"""The changes that a store's episodes have been through, in it and in the stores it came from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

from msgspec.structs import replace

from demoreel.dataset.format.edits import in_full, state_of, without_shared_captions
from demoreel.dataset.format.log import Log
from demoreel.dataset.store import Store
from demoreel.schemas.commit import Change, Commit, Edit

# The edits of these operations are not new: they come from another copy of the episode.
_COPYING = ("merge", "convert", "render", "recover", "record")

Changes = dict[tuple[float, int], Change]  # One episode's, in order, by time and version.


@dataclass
class EditHistory:
    """Each episode's state and changes, by id. It may include episodes that the store lacks."""

    states: dict[str, Edit] = field(default_factory=dict)
    changes: dict[str, Changes] = field(default_factory=lambda: defaultdict(dict))

    @classmethod
    def of(cls, store: Store) -> Self:
        history = cls()
        for commit in Log(store.path).commits(range(2, store.version + 1)):
            history._add(commit)
        return history

    def _add(self, commit: Commit) -> None:
        added = (record for shard in commit.add for record in shard.episodes)
        self.states |= {record.id: state_of(record) for record in (*added, *commit.records)}
        made = list(commit.inherited)
        for edit in commit.edits:
            before, after = self.states.get(edit.id), replace(edit, place=None)
            self.states[edit.id] = after = in_full(after, before) if before else after
            if before and commit.operation not in _COPYING:
                both = without_shared_captions(before, after)
                made.append(Change(commit.time, commit.version, *both))
        for change in made:
            self.changes[change.after.id][change.time, change.version] = change


def news_in(theirs: Changes, ours: Changes) -> list[Change]:
    return [change for stamp, change in theirs.items() if stamp not in ours]


def net_of(changes: Iterable[Change]) -> Iterator[tuple[Edit, Edit]]:
    """Yield the states before and after each unbroken run of changes, so that undos cancel out."""
    run: tuple[Edit, Edit] | None = None
    for change in changes:
        if run and run[1] != change.before:
            yield run
            run = None
        run = (run[0] if run else change.before, change.after)
    if run:
        yield run
