"""Commits new values for some of the columns of stored episodes."""

import time
from collections import ChainMap, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.log import Log, proposal
from demoreel.dataset.store import Store, open_store
from demoreel.dataset.writing import packing
from demoreel.dataset.writing.drafts import drafting
from demoreel.schemas.arguments import Progress
from demoreel.schemas.commit import Commit, Edit, Shard
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, DemoreelError

Labels = dict[str, packing.Columns]  # By what was replaced: "expert" or "rewards".


class UnlabelledError(DemoreelError):
    """One episode cannot be labelled, and the others still can."""


@dataclass
class Relabelling:
    """The ids of the episodes relabelled, a line for each other, and the version that has them."""

    relabelled: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    version: int | None = None


@dataclass(frozen=True)
class _Draft:
    shard: Shard
    members: list[Episode]  # As they were read.
    labelled: dict[str, Labels]  # By id.


def commit_labels(
    store: Store,
    by: dict[str, str],
    label: Callable[[Episode, list[str]], Labels],
    progress: Progress,
) -> Relabelling:
    """Each shard's table is written again, beside the same frames. `by` goes in the records.

    `label` is also given the list of lines on what was skipped, to add to.
    """
    log, result = Log(store.path), Relabelling()
    catalog, waiting = open_store(store.path)._catalog, set(store._fact("id").to_pylist())
    dropped = catalog.column("id", catalog.rows(dropped=True)).to_pylist()
    result.skipped += [f"{key}: it has been dropped." for key in dropped if key in waiting]
    with drafting(store.path, catalog) as new_folder:
        while waiting:  # Again for those that a rival has moved or untrimmed meanwhile.
            latest, drafts = Store(store.path, catalog), []
            for positions in progress(_by_shard(latest, waiting)):
                members = [latest[position] for position in positions]
                made = _labels([e for e in members if e.id in waiting], label, result.skipped)
                if not made:
                    continue
                columns = {
                    key: dict(ChainMap(*map(dict, own.values()))) for key, own in made.items()
                }
                folder = new_folder()
                if shard := packing.pack_sound(
                    store.path, folder, members, result.skipped, columns
                ):
                    labelled = {r.id: made[r.id] for r in shard.episodes if r.id in made}
                    drafts.append(_Draft(shard, members, labelled))
            catalog, commit = log.transact(catalog, partial(_plan, drafts, by))
            done = [edit.id for edit in commit.edits] if commit else []
            result.relabelled += done
            result.version = commit.version if commit else result.version
            waiting = {key for draft in drafts for key in draft.labelled}.difference(done)
    return result


def _by_shard(store: Store, wanted: set[str]) -> list[list[int]]:
    """The positions of all the episodes of each shard that has a wanted one."""
    ids, shards = (store._fact(name).to_pylist() for name in ("id", "shard"))
    members = defaultdict(list)
    for position, shard in enumerate(shards):
        members[shard].append(position)
    return [own for own in members.values() if any(ids[position] in wanted for position in own)]


def _labels(
    episodes: list[Episode], label: Callable[[Episode, list[str]], Labels], skipped: list[str]
) -> dict[str, Labels]:
    made = {}
    for episode in episodes:
        try:
            made[episode.id] = label(episode, skipped)
        except DamageError as error:
            skipped.append(str(error))
        except UnlabelledError as error:
            skipped.append(f"{episode.id}: {str(error).rstrip('.')}.")
    return {key: labels for key, labels in made.items() if labels}


def _plan(drafts: list[_Draft], by: dict[str, str], latest: Catalog) -> Commit | None:
    if not packing.have_stayed([episode for draft in drafts for episode in draft.members], latest):
        drafts = [draft for draft in drafts if packing.have_stayed(draft.members, latest)]
    read = {episode.id: episode for draft in drafts for episode in draft.members}
    wanted = latest.rows_of([key for draft in drafts for key in draft.labelled])
    widened = {s.id for s in latest.states(wanted) if not _shows_no_more(s, read[s.id])}
    drafts = [draft for draft in drafts if widened.isdisjoint(draft.labelled)]
    made = {key: labels for draft in drafts for key, labels in draft.labelled.items()}

    def stamped(state: Edit) -> Edit:
        steps = [read[state.id].offset, read[state.id].offset + len(read[state.id])]
        stamp = {
            what: {"by": by[what], "at": time.time(), "steps": steps} for what in made[state.id]
        }
        return replace(state, relabelled=state.relabelled | stamp)

    edits = tuple(map(stamped, latest.states(latest.rows_of(made))))
    summary = ", ".join(f"{what} by {name}" for what, name in by.items())
    shards = tuple(draft.shard for draft in drafts)
    return proposal("relabel", summary, repack=shards, edits=edits) if edits else None


def _shows_no_more(state: Edit, read: Episode) -> bool:
    return state.offset >= read.offset and state.trimmed_end >= read.trimmed_end
