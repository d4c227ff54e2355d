"""What each edit makes of an episode's state.

Steps here are counted as recorded, so that they mean the same frames whoever has trimmed since.
"""

from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

from demoreel.schemas.commit import Edit
from demoreel.schemas.episode import Caption
from demoreel.schemas.errors import InputError

T = TypeVar("T")


def tagged(state: Edit, added: Iterable[str] = (), taken: Iterable[str] = ()) -> Edit:
    return replace(state, tags=tuple(sorted({*state.tags}.difference(taken).union(added))))


def noted(state: Edit, text: str | None, seen: str | None) -> Edit:
    """A note that its writer had not seen is kept, above theirs."""
    unseen = state.note if state.note not in (seen, text) else None
    return replace(state, note="\n".join(filter(None, (unseen, text))) or None)


def trimmed(state: Edit, start: int, stop: int) -> Edit:
    """What is left of those steps."""
    shown = _shown(state)
    start, stop = max(start, shown.start), min(stop, shown.stop)
    if start >= stop:
        raise _cut_meanwhile(state)
    # Its last step no longer ends it, and a learner must not take that state for a final one.
    cut_short = stop < shown.stop and state.end_reason == "terminated"
    spanned = _spanning(state, start, stop, _captions(state))
    return replace(spanned, end_reason="truncated") if cut_short else spanned


def captioned(state: Edit, start: int, stop: int, text: str) -> Edit:
    shown = _shown(state)
    if max(start, shown.start) >= min(stop, shown.stop):
        raise _cut_meanwhile(state)
    captions = {*_captions(state), Caption(start, stop, text)}
    return _spanning(state, shown.start, shown.stop, captions)


def uncaptioned(state: Edit, start: int, stop: int, text: str | None) -> Edit:
    """Without the captions that lie within those steps, and have that text if one is given."""
    shown = _shown(state)
    kept = {
        c
        for c in _captions(state)
        if c.start < start or c.stop > stop or text not in (None, c.text)
    }
    return _spanning(state, shown.start, shown.stop, kept)


def reverted(state: Edit, before: Edit, after: Edit) -> Edit:
    """Takes back the change from `before` to `after`, but for what has been changed again."""

    def value(name: str) -> object:
        return _back(*(getattr(edit, name) for edit in (state, before, after)))

    spans = _shown(state), _shown(before), _shown(after)
    start, stop = _back(*(s.start for s in spans)), _back(*(s.stop for s in spans))
    if start >= stop:
        raise _cut_meanwhile(state)
    captions = _back_each(_captions(state), _captions(before), _captions(after))
    takes_labels = state.relabelled == after.relabelled != before.relabelled
    return replace(
        _spanning(state, start, stop, captions),
        **{name: value(name) for name in ("dropped", "note", "relabelled")},
        tags=tuple(sorted(_back_each({*state.tags}, {*before.tags}, {*after.tags}))),
        end_reason=before.end_reason if stop == spans[1].stop else state.end_reason,
        place=before.place if takes_labels else None,
    )


def _back(now: T, before: T, after: T) -> T:
    return before if now == after else now


def _back_each(now: set[T], before: set[T], after: set[T]) -> set[T]:
    return now - (after - before) | (before - after)


def _shown(state: Edit) -> range:
    return range(state.offset, state.offset + state.length)


def _captions(state: Edit) -> set[Caption]:
    return {Caption(c.start + state.offset, c.stop + state.offset, c.text) for c in state.captions}


def _spanning(state: Edit, start: int, stop: int, captions: set[Caption]) -> Edit:
    """Showing those steps, with what falls on them of these captions."""
    clipped = {
        Caption(max(c.start, start) - start, min(c.stop, stop) - start, c.text) for c in captions
    }
    return replace(
        state,
        offset=start,
        length=stop - start,
        trimmed_end=_shown(state).stop + state.trimmed_end - stop,
        captions=tuple(sorted(c for c in clipped if c.start < c.stop)),
    )


def _cut_meanwhile(state: Edit) -> InputError:
    return InputError(
        f"Another trim of episode {state.id} has cut those steps. Look at it again: it now has "
        f"the recorded steps from {state.offset} up to {state.offset + state.length}."
    )
