"""Commits new values for some of the columns of stored episodes."""

import reprlib
import time
from collections import ChainMap, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
from msgspec.structs import replace

from demoreel.dataset.format import tables
from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.log import Log, proposal
from demoreel.dataset.store import Store, open_store
from demoreel.dataset.writing import packing
from demoreel.dataset.writing.drafts import drafting
from demoreel.schemas.arguments import Progress
from demoreel.schemas.columns import Column
from demoreel.schemas.commit import Commit, Edit, Shard
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, DemoreelError, InputError
from demoreel.schemas.leaves import as_numbers
from demoreel.schemas.spec import Spec

Labels = dict[str, packing.Columns]  # The key is what was replaced: "expert" or "rewards".


class UnlabelledError(DemoreelError):
    """One episode cannot be labelled, and the others still can."""


@dataclass
class Relabelling:
    """What `relabel` has done.

    Attributes:
        relabelled: The ids of the episodes that were relabelled.
        skipped: A line for each other episode, which says why it was skipped.
        version: The version of the store that has the new values, or None if nothing changed.
    """

    relabelled: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    version: int | None = None


@dataclass(frozen=True)
class _Draft:
    shard: Shard
    members: list[Episode]  # The shard's episodes, as they were when they were read.
    labelled: dict[str, Labels]  # By id.


def commit_labels(
    store: Store,
    by: dict[str, str],
    label: Callable[[Episode, list[str]], Labels],
    progress: Progress,
) -> Relabelling:
    """Write each shard's table again with new values, and commit it. No frame is rewritten.

    `by` says what made the values, and goes into the episodes' records. `label` receives an episode
    and the list of skipped episodes' reasons, to which it may add.
    """
    log, result = Log(store.path), Relabelling()
    catalog, waiting = open_store(store.path)._catalog, set(store.ids)
    dropped = catalog.column("id", catalog.rows(dropped=True)).to_pylist()
    result.skipped += [f"{key}: it has been dropped." for key in dropped if key in waiting]
    with drafting(store.path, catalog) as new_folder:
        while waiting:  # Retry episodes that another writer has moved or untrimmed meanwhile.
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


def reward_columns(
    episode: Episode, rewards: Any, terms: Sequence[str | None] = ()
) -> packing.Columns:
    numbers = as_numbers(rewards)
    if numbers is None or numbers.shape != (len(episode),) or not np.isfinite(numbers).all():
        raise InputError(
            f"The reward function must give {len(episode):,} finite numbers for episode "
            f"{episode.id}, one a step, but it gave {reprlib.repr(rewards)}. Nothing was changed."
        )
    values = {"rewards": numbers.tolist(), "reward_terms": terms or [None] * len(episode)}
    return _as_arrow(episode.spec, values)


def expert_columns(
    spec: Spec,
    controls: Sequence[Sequence[Any]],
    subgoals: Sequence[str | None] = (),
    kept: Sequence[Any] = (),
) -> packing.Columns:
    """Make the expert's columns from each step's controls, which have a value for each leaf.

    `kept` has any discrete actions that must be stored as given, and not encoded from the controls.
    """
    values: dict[str, Sequence[Any]] = {"expert_action_present": [True] * len(controls)}
    values["subgoal"] = subgoals or [None] * len(controls)
    columns = spec.controls_of("expert"), spec.actions_of("expert"), spec.action_codecs
    for exact, discrete, codec in zip(*columns, strict=True):
        values[exact.name] = own = [step[exact.part] for step in controls]
        actions = list(codec.encode(np.array(own))) if codec else own
        values[discrete.name] = [a if k is None else k for a, k in zip_longest(actions, kept)]
    return _as_arrow(spec, values)


def _as_arrow(spec: Spec, values: Mapping[str, Sequence[Any]]) -> packing.Columns:
    def one(column: Column, own: Sequence[Any]) -> Any:
        present = np.array([value is not None for value in own], bool)
        return tables.to_arrow(
            column, np.array([v for v in own if v is not None], column.dtype), present
        )

    return {name: one(spec.columns[name], own) for name, own in values.items()}


def _by_shard(store: Store, wanted: set[str]) -> list[list[int]]:
    """For each shard that has a wanted episode, list the positions of all its episodes."""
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
