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


def untrimmed(state: Edit, first: int, terminated: bool) -> Edit:
    """From step `first` to the last that was recorded, which may have ended it."""
    whole = _spanning(state, first, _shown(state).stop + state.trimmed_end, _captions(state))
    return replace(whole, end_reason="terminated") if terminated and state.trimmed_end else whole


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
    # A later trim may have clipped what was added.
    added = _clipped(_captions(after) - _captions(before), spans[0])
    captions = _captions(state) - added | (_captions(before) - _captions(after))
    takes_labels = after.relabelled != before.relabelled
    if takes_labels and state.relabelled not in (before.relabelled, after.relabelled):
        raise InputError(f"Episode {state.id} has been relabelled again since. Undo that first.")
    tags = {*state.tags} - ({*after.tags} - {*before.tags}) | ({*before.tags} - {*after.tags})
    return replace(
        _spanning(state, start, stop, captions),
        **{name: value(name) for name in ("dropped", "note", "relabelled")},
        tags=tuple(sorted(tags)),
        end_reason=before.end_reason if stop == spans[1].stop else state.end_reason,
        place=before.place if state.relabelled != before.relabelled else None,
    )


def require_even_labels(state: Edit, was: Edit) -> None:
    """Steps that were hidden from a relabelling still have their old values."""
    shown = _shown(state)
    widens = shown.start < was.offset or shown.stop > _shown(was).stop
    for what, stamp in state.relabelled.items():
        if not widens and stamp == was.relabelled.get(what):
            continue
        match stamp:
            case {"steps": [int(start), int(stop)]} if shown.start < start or shown.stop > stop:
                raise InputError(
                    f"Episode {state.id} was trimmed when it got new labels ({what}), so the steps "
                    "that were hidden then would show old ones. Undo the relabelling, show the "
                    "steps that you want, and relabel it again."
                )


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
    """Showing those steps, with what falls on them of these captions."""
    kept = sorted(_clipped(captions, range(start, stop)))
    return replace(
        state,
        offset=start,
        length=stop - start,
        trimmed_end=_shown(state).stop + state.trimmed_end - stop,
        captions=tuple(Caption(c.start - start, c.stop - start, c.text) for c in kept),
    )


def _cut_meanwhile(state: Edit) -> InputError:
    return InputError(
        f"Another trim of episode {state.id} has cut those steps. Look at it again: it now has "
        f"the recorded steps from {state.offset} up to {state.offset + state.length}."
    )
