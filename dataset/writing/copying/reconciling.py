"""Works out how several copies of an episode combine. It reads logs, and writes nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from demoreel.dataset.format import edits
from demoreel.dataset.format.families import side_of
from demoreel.dataset.store import Store
from demoreel.dataset.writing.copying.history import Changes, EditHistory, net_of, news_in
from demoreel.dataset.writing.strays import labelled_at
from demoreel.schemas.commit import Change, Edit
from demoreel.schemas.errors import InputError, some_of


@dataclass(frozen=True)
class EpisodeCopy:
    """An episode as one store has it, or as several stores' copies combine."""

    state: Edit
    changes: Changes
    withheld_steps: int = 0
    has_rows: bool = True  # False once gc may have deleted them.

    @property
    def fullness(self) -> tuple[int, int]:
        return self.state.recorded_length, -self.withheld_steps

    def has_rows_of(self, other: "EpisodeCopy") -> bool:
        is_same = self.fullness == other.fullness
        return self.has_rows and is_same and self.state.relabelled == other.state.relabelled


@dataclass
class MergePlan:
    """The plan for a merge. Each mapping is by episode id."""

    held: dict[str, EpisodeCopy]  # What the destination has now.
    offered: list[dict[str, EpisodeCopy]]  # What each source has.
    final: dict[str, EpisodeCopy] = field(default_factory=dict)
    inherited: dict[str, list[Change]] = field(default_factory=dict)

    def lacks_rows(self, key: str) -> bool:
        """Whether the destination has the episode, but needs the steps of another copy."""
        final, held = self.final[key], self.held.get(key)
        return held is not None and not (final.state.dropped or held.has_rows_of(final))


def reconcile(sources: Sequence[Store], dest: Store | None) -> MergePlan:
    """Plan how the copies' edits combine. If any conflict, raise an error that names them."""
    known = {} if dest is None else EditHistory.of(dest).changes
    held = {} if dest is None else dict(_held_by(dest, known))
    outcome = MergePlan(held, [dict(_offered_by(source)) for source in sources])
    conflicts: dict[str, str] = {}
    for offered in outcome.offered:
        for key, theirs in offered.items():
            # With no copy, the destination may still know that another store dropped it.
            ours = outcome.final.get(key) or held.get(key)
            try:
                outcome.final[key] = _combined(ours, theirs, known.get(key, {}))
            except InputError as error:
                conflicts.setdefault(key, str(error))
    if conflicts:
        named = some_of([f"{key} ({why})" for key, why in conflicts.items()], 10)
        raise InputError(
            f"The copies of these episodes have edits that conflict, so nothing was changed: "
            f"{named}. In one of the stores, undo that edit or drop the episode."
        )
    for key, final in outcome.final.items():
        if news := news_in(final.changes, known.get(key, {})):
            outcome.inherited[key] = news
    return outcome


def _held_by(store: Store, changes: dict[str, Changes]) -> Iterator[tuple[str, EpisodeCopy]]:
    everything, removed = store._with_dropped(), store._catalog.removed
    facts = (everything._fact(name).to_pylist() for name in ("withheld_steps", "shard"))
    for state, withheld, shard in zip(everything._states(), *facts, strict=True):
        yield (
            state.id,
            EpisodeCopy(state, changes.get(state.id, {}), withheld, shard not in removed),
        )


def _offered_by(view: Store) -> Iterator[tuple[str, EpisodeCopy]]:
    """Yield a view's episodes, and the changes alone of those that its store has dropped."""
    history, sided = EditHistory.of(view), view._with_sides()
    facts = zip(
        view._states(), sided._states(), view._fact("withheld_steps").to_pylist(), strict=True
    )
    for state, with_side, withheld in facts:
        # A view of dropped episodes, or of earlier ones, is copied just as it shows them.
        is_current = state == history.states.pop(state.id, None) and not state.dropped
        changes = history.changes.get(state.id, {}) if is_current else {}
        yield state.id, EpisodeCopy(replace(with_side, dropped=False), changes, withheld)
    for key, state in history.states.items():
        if state.dropped:
            yield key, EpisodeCopy(state, history.changes.get(key, {}), has_rows=False)
    in_store = set(view._catalog.table["id"].to_pylist())
    for key, changes in history.changes.items():
        if key not in in_store and (drops := [c for c in changes.values() if c.after.dropped]):
            yield key, EpisodeCopy(drops[-1].after, changes, has_rows=False)


def _combined(ours: EpisodeCopy | None, theirs: EpisodeCopy, known: Changes) -> EpisodeCopy:
    """Combine two copies: the fuller copy takes the changes that only the other has."""
    if ours is None and not known:
        return theirs
    ours = ours or EpisodeCopy(next(reversed(known.values())).after, known, has_rows=False)
    kept, other = sorted((ours, theirs), key=_preference, reverse=True)
    news = list(net_of(news_in(other.changes, kept.changes)))
    if other.state.recorded_length < kept.state.recorded_length and _is_stub(other):
        news = [(before, edits.annotated(before, after)) for before, after in news]
    state = _with_news(kept, other, news)
    state = edits.sided(state, side_of(state.tags))
    return EpisodeCopy(state, ours.changes | theirs.changes, kept.withheld_steps, kept.has_rows)


def _preference(copy: EpisodeCopy) -> tuple[int, ...]:
    is_usable = copy.has_rows or copy.state.dropped
    return is_usable, copy.state.recorded_length, copy.has_rows, -copy.withheld_steps


def _is_stub(copy: EpisodeCopy) -> bool:
    """Return whether a copy was cut off. Its drops and trims do not apply to the full episode."""
    return copy.state.end_reason == "interrupted"


def _with_news(kept: EpisodeCopy, other: EpisodeCopy, news: list[tuple[Edit, Edit]]) -> Edit:
    dropped = kept.state.dropped
    for before, after in news:
        dropped = dropped if before.dropped == after.dropped else after.dropped
    try:
        state = replace(kept.state, relabelled=_labels(kept, other))
        for before, after in news:
            state = edits.combined(state, before, after)
        if state != kept.state and not edits.has_even_labels(state):
            raise InputError("one shows steps that were hidden when the other was relabelled")
    except InputError:
        if not dropped:
            raise
        state = kept.state
    return replace(state, dropped=dropped)


def _labels(kept: EpisodeCopy, other: EpisodeCopy) -> dict[str, Any]:
    """Choose one copy's relabelling. Labels are stored with the steps, so two cannot combine."""
    ours, theirs = kept.state.relabelled, other.state.relabelled
    steps, is_as_full = _relabellings(other, kept), other.fullness == kept.fullness
    if not steps:  # The other may have no history, as when it comes from the Hub.
        is_newer = labelled_at(theirs) > labelled_at(ours) and not _relabellings(kept, other)
        return theirs if is_newer and is_as_full and other.has_rows else ours
    if theirs in (ours, steps[0][0]):
        return ours
    if not any(ours in step for step in steps):
        raise InputError("both were relabelled")
    if not is_as_full:
        raise InputError("the one with fewer steps was relabelled")
    return theirs


def _relabellings(
    copy: EpisodeCopy, unknown_to: EpisodeCopy
) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    news = news_in(copy.changes, unknown_to.changes)
    steps = ((change.before.relabelled, change.after.relabelled) for change in news)
    return [(before, after) for before, after in steps if before != after]
