"""An episode from end to end, as the lanes of a timeline and as plots."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.episode import Episode
from demoreel.schemas.labels import stretches
from demoreel.schemas.plain import from_json
from demoreel.web.review.dials import (
    PLAYERS,
    dials_of,
    differs,
    minecraft_input,
    part_name,
    part_names,
    presence,
    readings,
)
from demoreel.web.review.wording import events_of, is_telling, show

Run = tuple[int, int, str]  # Start, stop and text.
Lane = dict[str, Any]

_MOST_PLOTS, _MOST_VALUES = 64, 2**22  # The second is for all the plots together.
_WIDEST_PLOTTED = 64  # A longer array comes after the others, if there is room.


def lanes_of(episode: Episode) -> dict[str, Any]:
    rewards = episode["rewards"]
    present = [stream for stream in PLAYERS if presence(episode, stream).any()]
    lanes = [
        _runs("control", "sources", runs_of(episode["control_source"])),
        _runs("asked for help", "flags", _flagged(episode["help_asked"])),
        _runs("policy ≠ label", "differences", _flagged(_corrected(episode, present))),
        _curve("reward", rewards),
        _runs("events", "marks", _events(episode)),
        _runs("subgoal", "texts", runs_of(episode["subgoal"])),
    ]
    return {
        "lanes": [lane for lane in lanes if lane.get("runs") != []],
        "actions": list(_action_lanes(episode)),
        "total": show(float(rewards.sum())),
        "streams": [*present, *(["executed"] if _is_overruled(episode) else [])],
    }


def plots_of(episode: Episode) -> list[Lane]:
    most = max(min(_MOST_PLOTS, _MOST_VALUES // (len(episode) + 1)), 1)
    series = islice(observed_series(episode), most)
    return [_curve(name, values) | {"is_level": True} for name, values in series]


def observed_series(episode: Episode) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each number of the observation that changes, over the whole episode."""
    spec = episode.spec
    parts = [(leaf, spec.columns.get(leaf.column("obs"))) for leaf in spec.observation_leaves]
    plain = [(leaf, c) for leaf, c in parts if c and c.is_numeric and not c.is_frame]
    for leaf, column in sorted(plain, key=lambda part: math.prod(part[1].shape) > _WIDEST_PLOTTED):
        values = episode[column.name].reshape(episode.observation_count, math.prod(column.shape))
        names = part_names(episode, leaf)
        for index in np.flatnonzero((values != values[0]).any(axis=0)).tolist():
            place = part_name(leaf.name or "obs", index, column.shape)
            yield names[index] if names else place, values[:, index]


def runs_of(values: NDArray[Any], word_for: Callable[[Any], Any] = str) -> list[Run]:
    """The stretches over which a value stays the same, and is not None."""
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    spans = pairwise(edges) if len(values) else ()
    return [(a, b, show(word_for(values[a]), 200)) for a, b in spans if values[a] is not None]


def _action_lanes(episode: Episode) -> Iterator[Lane]:
    """Of what was executed."""
    for dial, values in zip(dials_of(episode.spec), readings(episode, "executed"), strict=True):
        if dial.kind == "number":
            yield _curve(dial.name, values) | {"is_level": True}
        else:
            yield _runs(dial.name, "texts", runs_of(values, dial.word_for))
    if episode.spec.controls == "minecraft":
        keys, moves = minecraft_input(episode["executed_controls"])
        yield from (_runs(k, "keys", _flagged(down)) for k, down in keys.items() if down.any())
        yield from (_curve(name, moves[name]) for name in ("yaw", "pitch"))


def _corrected(episode: Episode, present: list[str]) -> NDArray[np.bool_]:
    has_both = "policy" in present and len(present) > 1
    return differs(episode, "policy", "label") if has_both else np.zeros(0, bool)


def _is_overruled(episode: Episode) -> bool:
    """Whether anything was executed that none of the players proposed, as a callback can do."""
    proposed = [presence(episode, s) & ~differs(episode, s, "executed") for s in PLAYERS]
    return not np.any(proposed, axis=0).all()


def _events(episode: Episode) -> list[Run]:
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


def _flagged(mask: NDArray[np.bool_]) -> list[Run]:
    return [(start, stop, "") for start, stop in stretches(mask)]


def _runs(name: str, kind: str, runs: list[Run]) -> Lane:
    return {"name": name, "kind": kind, "runs": runs}


def _curve(name: str, values: NDArray[Any]) -> Lane:
    with np.errstate(over="ignore"):
        return {"name": name, "kind": "curve", "values": values.astype("<f4").tobytes()}
