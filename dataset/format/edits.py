"""Computes an episode's state after each kind of edit.

Steps here are counted before any trim, so they mean the same frames whoever has trimmed since.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from demoreel.dataset.format.families import on_side
from demoreel.schemas.commit import Edit
from demoreel.schemas.episode import Caption, EpisodeRecord
from demoreel.schemas.errors import InputError

T = TypeVar("T")

_FEW_CAPTIONS = 4  # Up to this many captions are repeated in full by every edit.
_DESCRIBING = ("task", "success")


def state_of(record: EpisodeRecord) -> Edit:
    return msgspec.convert(record, Edit, from_attributes=True)


def shortened(edit: Edit, now: Edit) -> Edit:
    """Return an edit's short form for the log, which leaves out what the episode already has."""
    same = {
        name: msgspec.UNSET for name in _DESCRIBING if getattr(edit, name) == getattr(now, name)
    }
    had, has = set(now.captions), set(edit.captions)
    if len(had & has) <= _FEW_CAPTIONS:
        return replace(edit, **same)
    return replace(
        edit, **same, captions=tuple(sorted(has - had)), uncaptioned=tuple(sorted(had - has))
    )


def in_full(edit: Edit, before: Edit) -> Edit:
    """Undo `shortened`."""
    unset = (name for name in _DESCRIBING if getattr(edit, name) is msgspec.UNSET)
    described = replace(edit, **{name: getattr(before, name) for name in unset})
    return with_all_captions(described, before.captions)


def with_all_captions(edit: Edit, had: Iterable[Caption]) -> Edit:
    if edit.uncaptioned is None:
        return edit
    captions = {*had}.difference(edit.uncaptioned).union(edit.captions)
    return replace(edit, captions=tuple(sorted(captions)), uncaptioned=None)


def without_shared_captions(before: Edit, after: Edit) -> tuple[Edit, Edit]:
    """Return the same change without the captions that it leaves alone, if they are many."""
    shared = _captions(before) & _captions(after)
    if len(shared) <= _FEW_CAPTIONS:
        return before, after
    one, other = (
        _spanning(e, e.offset, e.offset + e.length, _captions(e) - shared) for e in (before, after)
    )
    return one, other


def tagged(state: Edit, added: Iterable[str] = (), taken: Iterable[str] = ()) -> Edit:
    return replace(state, tags=tuple(sorted({*state.tags}.difference(taken).union(added))))


def sided(state: Edit, side: str | None) -> Edit:
    return replace(state, tags=on_side(state.tags, side))


def noted(state: Edit, text: str | None, seen: str | None) -> Edit:
    """Replace the note. If the note has changed since its writer saw it, keep both texts."""
    unseen = state.note if state.note not in (seen, text) else None
    return replace(state, note="\n".join(filter(None, (unseen, text))) or None)


def trimmed(state: Edit, start: int, stop: int) -> Edit:
    """Trim the episode to those steps, or to as many of them as it still shows."""
    shown = _shown(state)
    start, stop = max(start, shown.start), min(stop, shown.stop)
    if start >= stop:
        raise _cut_meanwhile(state)
    # Its last step no longer ends it, and a learner must not take that state for a final one.
    cut_short = stop < shown.stop and state.end_reason == "terminated"
    spanned = _spanning(state, start, stop, _captions(state))
    return replace(spanned, end_reason="truncated") if cut_short else spanned


def untrimmed(state: Edit, first: int, terminated: bool) -> Edit:
    """Show the steps from `first` to the last recorded step, which may be a terminal step."""
    whole = _spanning(state, first, state.recorded_length, _captions(state))
    return replace(whole, end_reason="terminated") if terminated and state.trimmed_end else whole


def captioned(state: Edit, start: int, stop: int, text: str) -> Edit:
    shown = _shown(state)
    if max(start, shown.start) >= min(stop, shown.stop):
        raise _cut_meanwhile(state)
    captions = {*_captions(state), Caption(start, stop, text)}
    return _spanning(state, shown.start, shown.stop, captions)


def uncaptioned(state: Edit, start: int, stop: int, text: str | None) -> Edit:
    """Remove the captions within those steps, or only those with `text` if it is given."""
    shown = _shown(state)
    kept = {
        c
        for c in _captions(state)
        if c.start < start or c.stop > stop or text not in (None, c.text)
    }
    return _spanning(state, shown.start, shown.stop, kept)


def reverted(state: Edit, before: Edit, after: Edit) -> Edit:
    """Take back the change from `before` to `after`, except for what has been changed again."""

    def value(name: str) -> object:
        return _back(*(getattr(edit, name) for edit in (state, before, after)))

    spans = _shown(state), _shown(before), _shown(after)
    start, stop = _back(*(s.start for s in spans)), _back(*(s.stop for s in spans))
    if start >= stop:
        raise _cut_meanwhile(state)
    # A later trim may have clipped what was added.
    added = _clipped(_captions(after) - _captions(before), spans[0])
    captions = _captions(state) - added | (_captions(before) - _captions(after))
    takes_labels = after.relabelled != before.relabelled
    if takes_labels and state.relabelled not in (before.relabelled, after.relabelled):
        raise InputError(f"Episode {state.id} has been relabelled again since. Undo that first.")
    tags = {*state.tags} - ({*after.tags} - {*before.tags}) | ({*before.tags} - {*after.tags})
    return replace(
        _spanning(state, start, stop, captions),
        **{name: value(name) for name in ("dropped", "note", "relabelled", *_DESCRIBING)},
        tags=tuple(sorted(tags)),
        end_reason=before.end_reason if stop == spans[1].stop else state.end_reason,
        place=before.place if state.relabelled != before.relabelled else None,
    )


def combined(state: Edit, before: Edit, after: Edit) -> Edit:
    """Also apply the change from `before` to `after`, which someone made to another copy."""
    mine, was, now = _shown(state), _shown(before), _shown(after)
    start = _edge(mine.start, was.start, now.start, max)
    stop = min(_edge(mine.stop, was.stop, now.stop, min), state.recorded_length)
    if start >= stop:
        raise InputError("their trims have no step in common")
    # A caption that the other trim only clipped was not meant to be deleted.
    old, new = _captions(before), _captions(after)
    removed = {c for c in old if _clipped({c}, now) - new}
    captions = _captions(state) - removed - _clipped(removed, mine) | (new - _clipped(old, now))
    return replace(
        tagged(
            _spanning(state, start, stop, captions),
            {*after.tags} - {*before.tags},
            {*before.tags} - {*after.tags},
        ),
        dropped=state.dropped if before.dropped == after.dropped else after.dropped,
        note=_note(state.note, before.note, after.note),
        **{n: getattr(after, n) for n in _DESCRIBING if getattr(before, n) != getattr(after, n)},
        end_reason=state.end_reason if stop == mine.stop else after.end_reason,
    )


def annotated(state: Edit, other: Edit) -> Edit:
    """Copy the tags, the note and the captions from another state."""
    shown = _shown(state)
    with_captions = _spanning(state, shown.start, shown.stop, _captions(other))
    return replace(with_captions, tags=other.tags, note=other.note)


def require_even_labels(state: Edit, was: Edit) -> None:
    """Refuse to show steps that were hidden from a relabelling, since they have old values."""
    widens = state.offset < was.offset or _shown(state).stop > _shown(was).stop
    for what, stamp in state.relabelled.items():
        if (widens or stamp != was.relabelled.get(what)) and not _reaches(stamp, state):
            raise InputError(
                f"Episode {state.id} was trimmed when it got new labels ({what}), so the steps "
                "that were hidden then would show old ones. Undo the relabelling, show the "
                "steps that you want, and relabel it again."
            )


def has_even_labels(state: Edit) -> bool:
    return all(_reaches(stamp, state) for stamp in state.relabelled.values())


def _reaches(stamp: object, state: Edit) -> bool:
    """Say whether a relabelling covered every step that is shown."""
    match stamp:
        case {"steps": [int(start), int(stop)]}:
            return start <= state.offset and _shown(state).stop <= stop
    return True


def _edge(mine: int, was: int, now: int, narrower: Callable[[int, int], int]) -> int:
    return mine if now == was else now if mine == was else narrower(mine, now)


def _note(mine: str | None, was: str | None, now: str | None) -> str | None:
    """Merge two changes to a note. Lines that the other writer had not seen are kept on top."""
    if now == was or mine == was:
        return mine if now == was else now
    seen = {*(was or "").splitlines(), *(now or "").splitlines()}
    unseen = [line for line in (mine or "").splitlines() if line not in seen]
    return "\n".join(filter(None, [*unseen, now])) or None


def _back(now: T, before: T, after: T) -> T:
    return before if now == after else now


def _shown(state: Edit) -> range:
    return range(state.offset, state.offset + state.length)


def _captions(state: Edit) -> set[Caption]:
    return {Caption(c.start + state.offset, c.stop + state.offset, c.text) for c in state.captions}


def _clipped(captions: set[Caption], steps: range) -> set[Caption]:
    inside = (Caption(max(c.start, steps.start), min(c.stop, steps.stop), c.text) for c in captions)
    return {caption for caption in inside if caption.start < caption.stop}


def _spanning(state: Edit, start: int, stop: int, captions: set[Caption]) -> Edit:
    """Return a state that shows those steps, with these captions clipped to them."""
    kept = sorted(_clipped(captions, range(start, stop)))
    return replace(
        state,
        offset=start,
        length=stop - start,
        trimmed_end=state.recorded_length - stop,
        captions=tuple(Caption(c.start - start, c.stop - start, c.text) for c in kept),
    )


def _cut_meanwhile(state: Edit) -> InputError:
    return InputError(
        f"Another trim of episode {state.id} has cut those steps. Look at it again: it now has "
        f"the recorded steps from {state.offset} up to {state.offset + state.length}."
    )
