"""Brings a store up to date with others. Merging, converting and rendering all go through it."""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from demoreel.dataset.format import edits
from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.families import side_of
from demoreel.dataset.format.layers import at_place, layer_of
from demoreel.dataset.format.log import Log, proposal
from demoreel.dataset.format.root import create_if_absent, is_store, read_catalog
from demoreel.dataset.storage import Root, disk
from demoreel.dataset.store import Store, open_store
from demoreel.dataset.writing import packing
from demoreel.dataset.writing.copying.reconciling import MergePlan, reconcile
from demoreel.dataset.writing.copying.resized import Resizing
from demoreel.dataset.writing.drafts import drafting
from demoreel.dataset.writing.layering import LayerWriter, news_among, stored_rows
from demoreel.dataset.writing.reporting import ImportReport
from demoreel.schemas.commit import Commit, Edit, Operation, Shard
from demoreel.schemas.errors import DamageError
from demoreel.schemas.layers import Attachment

_EPISODES_A_COMMIT = 20_000

# Adds a view's episodes to a store, unless it has them already, and fills in the report.
Add = Callable[[Store, Root, ImportReport], None]


def copy_into(
    root: Root,
    sources: Sequence[Store],
    operation: Operation,
    add: Add,
    report: ImportReport,
    resizing: Resizing | None = None,
) -> None:
    """Add the episodes that a store lacks, and apply the edits that it has not seen."""
    outcome = reconcile(sources, open_store(root) if is_store(root) else None)
    for source, offered in zip(sources, outcome.offered, strict=True):
        keys = source.ids
        supplied = {key for key in keys if offered[key].has_rows_of(outcome.final[key])}
        wanted = {key for key in supplied if not outcome.final[key].state.dropped}
        shown = _showing(source, [outcome.final[key].state for key in wanted])
        add(_among(shown, wanted | outcome.held.keys()), root, report)
        if outdated := set(filter(outcome.lacks_rows, wanted)):
            _renew(root, _among(shown, outdated), operation, add, outcome, report)
    if is_store(root):
        _carry_edits(root, operation, outcome, report)
        for source in sources:
            _carry_layers(source, root, operation, report, resizing)
        settle_sides(root, report)


def settle_sides(root: Root, report: ImportReport) -> None:
    """Put each family in one split, if its episodes came from sources that disagree."""

    def plan(latest: Catalog) -> Commit | None:
        sides = latest.families.sides
        own = np.array(list(map(side_of, latest.table["tags"].to_pylist())), object)
        rows = np.flatnonzero(own.astype(bool) & (own != sides))
        pairs = zip(latest.states(rows), sides[rows], strict=True)
        moved = tuple(edits.sided(state, side) for state, side in pairs)
        is_due = moved and not latest.unreadable  # Readers find the same sides without the edit.
        return proposal("split", "joined their seeds' sides", edits=moved) if is_due else None

    with disk.writing(root):
        _, commit = Log(root).transact(read_catalog(root), plan)
    if commit:
        report.notes.append(
            f"Episodes that share a seed with held-out ones are now held out too: "
            f"{len(commit.edits):,}."
        )


def _showing(source: Store, states: list[Edit]) -> Store:
    return source._over(source._catalog.with_edits(states))


def _among(view: Store, keys: set[str]) -> Store:
    return view.select(np.flatnonzero([key in keys for key in view.ids]))


def _renew(
    root: Root,
    view: Store,
    operation: Operation,
    add: Add,
    outcome: MergePlan,
    report: ImportReport,
) -> None:
    """Replace episodes with copies that are fuller or have newer labels."""
    dest, made = open_store(root), ImportReport(report.format)
    catalog, log = dest._catalog, Log(root)
    with tempfile.TemporaryDirectory() as scratch, drafting(root, catalog) as new_folder:
        create_if_absent(between := Path(scratch).resolve(), dest.spec)
        add(view, between, made)  # That gives them the store's own codecs and frames.
        report.skipped += made.skipped
        for batch in packing.in_batches(open_store(between), packing.USUAL_STEPS):
            if shard := packing.pack_sound(root, new_folder(), batch, report.skipped):
                catalog, _ = log.transact(catalog, partial(_renewal, shard, operation, outcome))
                for record in shard.episodes:
                    outcome.held[record.id] = outcome.final[record.id]
    if renewed := len(made.imported):
        report.notes.append(f"Replaced by copies with more steps or newer labels: {renewed:,}.")


def _renewal(shard: Shard, operation: Operation, outcome: MergePlan, latest: Catalog) -> Commit:
    states = latest.states(latest.rows_of([record.id for record in shard.episodes]))
    changed = tuple(_as_planned(state, outcome) for state in states)
    return proposal(operation, repack=(shard,), records=shard.episodes, edits=changed)


def _as_planned(now: Edit, outcome: MergePlan) -> Edit:
    """Return the planned state, combined with any edit made since the plan."""
    return edits.combined(outcome.final[now.id].state, outcome.held[now.id].state, now)


def _carry_edits(
    root: Root, operation: Operation, outcome: MergePlan, report: ImportReport
) -> None:
    # An episode whose steps could not be copied keeps its state, so the next run tries again.
    keys = [key for key in outcome.inherited if not outcome.lacks_rows(key)]
    catalog, log, edited = open_store(root)._catalog, Log(root), 0
    for start in range(0, len(keys), _EPISODES_A_COMMIT):
        plan = partial(_carried, keys[start : start + _EPISODES_A_COMMIT], operation, outcome)
        with disk.writing(root):
            catalog, commit = log.transact(catalog, plan)
        edited += len(commit.edits) if commit else 0
    if edited:
        report.notes.append(f"Episodes that took edits from another copy: {edited:,}.")
    offered = {key for own in outcome.offered for key, copy in own.items() if copy.has_rows}
    if dropped := sum(outcome.final[key].state.dropped for key in offered - outcome.held.keys()):
        report.notes.append(f"Left out, since another copy has dropped them: {dropped:,}.")


def _carried(keys: list[str], operation: Operation, outcome: MergePlan, latest: Catalog) -> Commit:
    changed = []
    for now in latest.states(latest.rows_of([key for key in keys if key in outcome.held])):
        held, final = outcome.held[now.id], outcome.final[now.id]
        if held.has_rows_of(final) and now.recorded_length == held.state.recorded_length:
            new = replace(_as_planned(now, outcome), relabelled=now.relabelled)
        else:  # The edits are for steps that this copy lacks, so apply only a drop.
            new = replace(now, dropped=now.dropped or final.state.dropped)
        changed += [new] * (new != now)
    inherited = tuple(chain.from_iterable(outcome.inherited[key] for key in keys))
    return proposal(operation, "edits of other copies", edits=tuple(changed), inherited=inherited)


def _carry_layers(
    source: Store, root: Root, operation: Operation, report: ImportReport, resizing: Resizing | None
) -> None:
    """Copy each layer that an episode lacks, or has an older version of."""
    if not source.spec.layers:
        return
    offered = [
        Attachment(key, name, layer)
        for key, own in zip(source.ids, source._catalog.layers(source._rows), strict=True)
        for name, layer in own.items()
    ]
    latest, positions = read_catalog(root), {key: at for at, key in enumerate(source.ids)}
    assert latest.spec
    writer = LayerWriter(root, operation, "layers of other copies")
    for each in news_among(offered, latest):
        layer = layer_of(at_place(each, None))
        if each.name in latest.spec.columns:
            report.skipped.append(f"{each.id}: the store has a column {each.name} of its own.")
            continue
        rows = stored_rows(source[positions[each.id]], layer_of(each), layer.steps)
        try:
            writer.add(each.id, *(resizing.layer(layer, rows) if resizing else (layer, rows)))
        except DamageError as error:
            report.skipped.append(str(error))
        if writer.is_full:
            writer.commit()
    writer.commit()
