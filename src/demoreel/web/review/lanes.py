"""Summarises a whole episode as the lanes of a timeline, and as plots."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.cursor import spans
from demoreel.schemas.clicks import CLICKS
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.labels import stretches
from demoreel.schemas.plain import from_json
from demoreel.web.review.dials import (
    MODEL,
    PLAYERS,
    columns_of,
    dials_of,
    differs,
    drawn_as_labels,
    keyed_scheme,
    part_name,
    part_names,
    presence,
    readings,
    shown_columns,
    turns_of,
)
from demoreel.web.review.objects import click_runs, overlays_of
from demoreel.web.review.wording import events_of, is_telling, show, shown_name

LaneRun = tuple[int, int, str]  # Start, stop and text.
Lane = dict[str, Any]

_MOST_PLOTS, _MOST_VALUES = 64, 2**22  # The limit on values is for all the plots together.
_MOST_LANE_BYTES = 2**30  # A larger layer would keep all the lanes waiting.
_WIDEST_PLOTTED = 64  # A longer array is plotted after the others, if there is room.


def lanes_of(episode: Episode) -> dict[str, Any]:
    rewards, has_rewards = episode["rewards"], episode.present("rewards").any()
    present = [stream for stream in PLAYERS if presence(episode, stream).any()]
    done = MODEL if episode.labelling_model else None if episode.lacks_actions else "executed"
    apart = [done] if done == MODEL or _is_overruled(episode) else []
    lanes = [
        _runs("control", "sources", runs_of(episode["control_source"])),
        _runs("model-labelled", "flags", _flagged(presence(episode, MODEL))),
        _runs("asked for help", "flags", _flagged(episode["help_asked"])),
        _runs("policy ≠ label", "differences", _flagged(_corrected(episode, present))),
        *([_curve("reward", rewards)] if has_rewards else []),
        _runs("events", "marks", _events(episode)),
        _runs("subgoal", "texts", runs_of(episode["subgoal"])),
        *(
            _runs(f"no {n.removeprefix('obs_')}", "flags", _flagged(~episode.present(n)))
            for n in episode.sparse_columns
        ),
        *_layer_lanes(episode),
    ]
    return {
        "lanes": [lane for lane in lanes if lane.get("runs") != []],
        "actions": list(_action_lanes(episode, done)) if done else [],
        "total": show(float(rewards.sum())) if has_rewards else None,
        "streams": [*present, *apart],
    }


def plots_of(episode: Episode) -> list[Lane]:
    most = max(min(_MOST_PLOTS, _MOST_VALUES // (len(episode) + 1)), 1)
    series = islice(observed_series(episode), most)
    return [_curve(name, values) | {"is_level": True} for name, values in series]


def observed_series(episode: Episode) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield the name and the values of each observed or added number that ever changes."""
    plain = [c for c in shown_columns(episode) if c.is_numeric and not c.is_frame]
    for column in sorted(plain, key=lambda column: math.prod(column.shape) > _WIDEST_PLOTTED):
        if column.role == "layer" and not column.shape:
            continue
        values = episode[column.name].reshape(episode.rows_of(column), math.prod(column.shape))
        names = part_names(episode, column)
        for index in np.flatnonzero((values != values[0]).any(axis=0)).tolist():
            place = part_name(shown_name(column), index, column.shape)
            yield names[index] if names else place, values[:, index]


def runs_of(values: NDArray[Any], word_for: Callable[[Any], Any] = str) -> list[LaneRun]:
    """List the stretches over which a value stays the same and is not None."""
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    pairs = pairwise(edges) if len(values) else ()
    return [(a, b, show(word_for(values[a]), 200)) for a, b in pairs if values[a] is not None]


def _layer_lanes(episode: Episode) -> Iterator[Lane]:
    """Yield a lane for each layer: a number as it is, a mask's area, or a vector's change."""
    yield _runs("clicks", "texts", list(click_runs(episode)))
    masks = overlays_of(episode.spec)
    for column in (c for c in episode.spec.with_role("layer") if c.name in episode):
        name, steps = column.name, len(episode)
        if name in (CLICKS, *drawn_as_labels(episode)) or column.nbytes * steps > _MOST_LANE_BYTES:
            continue
        if not column.is_numeric:
            yield _runs(name, "texts", runs_of(episode.array(name, 0, steps)))
        elif not column.shape:
            yield _curve(name, episode.array(name, 0, steps))
        elif name in masks:
            shares = ((rows != 0).mean(axis=(1, 2)) for rows in _blocks(episode, column))
            yield _curve(f"{name}: area", np.concatenate(list(shares)))
        else:
            yield _curve(f"{name}: change", np.concatenate(list(_changes(episode, column))))


def _blocks(episode: Episode, column: Column) -> Iterator[NDArray[Any]]:
    for rows in spans(episode, [column], 0, len(episode)):
        yield episode.array(column.name, rows.start, rows.stop)


def _changes(episode: Episode, column: Column) -> Iterator[NDArray[Any]]:
    """Yield the distance from each row to the row before it."""
    last = None
    for block in _blocks(episode, column):
        rows = block.reshape(len(block), -1).astype(np.float32)
        yield np.linalg.norm(
            np.diff(rows, axis=0, prepend=rows[:1] if last is None else last), axis=1
        )
        last = rows[-1:]


def _action_lanes(episode: Episode, stream: str) -> Iterator[Lane]:
    """Yield lanes of the executed actions, or of the actions that a model has inferred."""
    has_value = presence(episode, stream)
    for dial, values in zip(dials_of(episode.spec), readings(episode, stream), strict=True):
        if dial.kind == "number":
            yield _curve(dial.name, values) | {"is_level": True}
        else:
            known = np.where(has_value, values, np.array(None))
            yield _runs(dial.name, "texts", runs_of(known, dial.word_for))
    if scheme := keyed_scheme(episode.spec):
        keys = scheme.keys_down(controls := episode[f"{columns_of(stream)}_controls"])
        yield from (_runs(k, "keys", _flagged(down)) for k, down in keys.items() if down.any())
        yield from (_curve(*turn) for turn in turns_of(scheme, controls).items())


def _corrected(episode: Episode, present: list[str]) -> NDArray[np.bool_]:
    has_both = "policy" in present and len(present) > 1
    return differs(episode, "policy", "label") if has_both else np.zeros(0, bool)


def _is_overruled(episode: Episode) -> bool:
    """Say whether anything was executed that no player proposed, as a callback can cause."""
    proposed = [presence(episode, s) & ~differs(episode, s, "executed") for s in PLAYERS]
    return not (episode.lacks_actions or np.any(proposed, axis=0).all())


def _events(episode: Episode) -> list[LaneRun]:
    texts: dict[int, list[str]] = defaultdict(list)
    for key in ("commands", "events", "commands_after"):
        # Most steps have none, and decoding each would take longer than all the other lanes.
        stored = episode._rows.read(episode.spec.column(key), 0, len(episode))
        for step in np.flatnonzero((stored != "[]") & stored.astype(bool)).tolist():
            value = from_json(stored[step])
            if key == "events":
                telling = (event for event in events_of(value) if is_telling(event[0]))
                texts[step] += (" ".join(event).strip() for event in telling)
            else:
                texts[step].append(f"command {show(value, 200)}")
    return [(step, step + 1, "\n".join(texts[step][:8])) for step in sorted(texts) if texts[step]]


def _flagged(mask: NDArray[np.bool_]) -> list[LaneRun]:
    return [(start, stop, "") for start, stop in stretches(mask)]


def _runs(name: str, kind: str, runs: list[LaneRun]) -> Lane:
    return {"name": name, "kind": kind, "runs": runs}


def _curve(name: str, values: NDArray[Any]) -> Lane:
    with np.errstate(over="ignore"):
        return {"name": name, "kind": "curve", "values": values.astype("<f4").tobytes()}
