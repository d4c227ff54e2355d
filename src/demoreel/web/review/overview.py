"""Statistics of a selection of episodes. Only the action histograms need more than the log."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from demoreel.collect.rollout.results import Evaluation
from demoreel.dataset.store import Store
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import StoreError
from demoreel.web.review.dials import (
    MODEL,
    MOST_CHOICES,
    PLAYERS,
    Dial,
    columns_of,
    dials_of,
    keyboard_of,
    keyed_scheme,
    presence,
    readings,
    turns_of,
)
from demoreel.web.review.wording import show

Values = dict[str, NDArray[Any]]  # By stream.

_LENGTH_BINS, _VALUE_BINS = 24, 21
_MOST_KINDS, _MOST_ROUNDS = 12, 60
# The histograms use evenly spread episodes, up to this many episodes or about this many steps.
_SAMPLED_EPISODES, _SAMPLED_STEPS = 200, 500_000
_DOWNLOADED_EPISODES = 20
_TURNS = {"yaw": "Yaw, in turns of 1° or more", "pitch": "Pitch, in turns of 1° or more"}


def overview_of(store: Store) -> dict[str, Any]:
    lengths, outcomes = store.lengths, np.array(store._fact("success").to_pylist(), object)
    seconds = float((lengths / store._rates()).sum())
    rounds = store._fact("round").fill_null(-1).to_numpy()
    return {
        "steps": int(lengths.sum()),
        "seconds": None if math.isnan(seconds) else seconds,
        "median": float(np.median(lengths)) if len(store) else None,
        **_success(outcomes),
        "rounds": [
            {"round": None if number < 0 else number, **_success(outcomes[rounds == number])}
            for number in np.unique(rounds)[-_MOST_ROUNDS:].tolist()
        ],
        "lengths": _lengths(lengths, outcomes),
        "tallies": {
            name: _tally(store._fact(name))
            for name in ("end_reason", "mode", "tags", "task", "policy", "expert", "human")
        },
    }


def histograms_of(store: Store, is_published: bool) -> dict[str, Any]:
    """Make action histograms for each stream, to show where a policy differs from its teacher."""
    affordable = math.ceil(len(store) * _SAMPLED_STEPS / max(store.lengths.sum(), 1))
    size = min(len(store), _DOWNLOADED_EPISODES if is_published else _SAMPLED_EPISODES, affordable)
    chosen = np.linspace(0, len(store) - 1, size).astype(int)
    parts: dict[str, dict[str, list[NDArray[Any]]]] = defaultdict(lambda: defaultdict(list))
    sources: Counter[str] = Counter()
    problems = []
    for episode in map(store.__getitem__, chosen.tolist()):
        try:
            found = list(_values(episode))
            sources.update(episode["control_source"].tolist())
        except StoreError as error:
            problems.append(str(error))
            continue
        for name, stream, values in found:
            parts[name][stream].append(values)
    joined = {k: {s: np.concatenate(v) for s, v in streams.items()} for k, streams in parts.items()}
    return {
        "episodes": len(chosen) - len(problems),
        "steps": sources.total(),
        "sources": [(source or "not recorded", count) for source, count in sources.most_common()],
        "charts": list(_charts(store, joined)) if joined else [],
        "problems": problems[:5],
    }


def _success(outcomes: NDArray[Any]) -> dict[str, Any]:
    judged = Evaluation(0, (), (), tuple(outcomes))
    rate, interval = judged.success_rate, judged.success_interval
    return {"episodes": len(outcomes), "rate": rate, "interval": interval}


def _lengths(lengths: NDArray[np.int64], outcomes: NDArray[Any]) -> dict[str, Any]:
    """Make a histogram of the episodes' lengths, in bins whose width is a round number."""
    low, high = (int(lengths.min()), int(lengths.max())) if len(lengths) else (0, 0)
    width = int(_round_up(max((high - low + 1) / _LENGTH_BINS, 1)))
    bins, size = lengths // width - low // width, high // width - low // width + 1
    counts = {
        name: np.bincount(bins[outcomes == outcome], minlength=size).tolist()
        for name, outcome in {"success": True, "failure": False, "no outcome": None}.items()
    }
    return {"first": low // width * width, "width": width, "counts": counts}


def _round_up(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 3, 5, 10) if step * power >= least)


def _tally(column: Any) -> list[tuple[str, int]]:
    values = pc.list_flatten(column) if pa.types.is_list(column.type) else column
    counted = pc.value_counts(values.drop_null())
    commonest = counted.take(pc.array_sort_indices(counted.field("counts"), "descending"))
    return [(row["values"], row["counts"]) for row in commonest[:_MOST_KINDS].to_pylist()]


def _values(episode: Episode) -> Iterator[tuple[str, str, NDArray[Any]]]:
    """Yield a chart's name, a stream, and the stream's values at the steps where it has any."""
    present = {s: rows for s in (*PLAYERS, MODEL) if (rows := presence(episode, s)).any()}
    if episode.lacks_actions and not present:
        return
    for stream, rows in (present or {"executed": presence(episode, "executed")}).items():
        for dial, values in zip(dials_of(episode.spec), readings(episode, stream), strict=True):
            yield dial.name, stream, values[rows]
        if scheme := keyed_scheme(episode.spec):
            keys = scheme.keys_down(controls := episode[f"{columns_of(stream)}_controls"][rows])
            yield "keys", stream, np.stack(list(keys.values()), axis=1)
            # Leave out tiny turns, which would dwarf all the other bins.
            for name, turns in turns_of(scheme, controls).items():
                yield name, stream, turns[abs(turns) >= 1]


def _charts(store: Store, values: dict[str, Values]) -> Iterator[dict[str, Any]]:
    if scheme := keyed_scheme(store.spec):
        names = [key.name for key in keyboard_of(scheme)]
        shares = {stream: down.mean(axis=0) for stream, down in values["keys"].items()}
        yield _chart("Keys held down", names, shares)
        yield from (
            _numbers(Dial(title, "number"), values[name])
            for name, title in _TURNS.items()
            if name in values
        )
    for dial in dials_of(store.spec):
        yield (_numbers if dial.kind == "number" else _choices)(dial, values[dial.name])


def _choices(dial: Dial, values: Values) -> dict[str, Any]:
    counts = {stream: Counter(own.tolist()) for stream, own in values.items()}
    if dial.low is None or dial.high is None or dial.high - dial.low >= MOST_CHOICES:
        options = [option for option, _ in sum(counts.values(), Counter()).most_common(_MOST_KINDS)]
    else:
        options = list(range(int(dial.low), int(dial.high) + 1))
    shares = {s: np.array([own[o] for o in options]) / own.total() for s, own in counts.items()}
    return _chart(dial.name, [show(dial.word_for(option), 40) for option in options], shares)


def _numbers(dial: Dial, values: Values) -> dict[str, Any]:
    finite = {stream: own[np.isfinite(own)].astype(float) for stream, own in values.items()}
    low, high = dial.low, dial.high
    if low is None or high is None:
        low, high = _range_for(np.concatenate(list(finite.values())))
    edges = np.linspace(low, high, _VALUE_BINS + 1)[1:-1]
    shares = {
        stream: np.bincount(edges.searchsorted(own), minlength=_VALUE_BINS) / max(len(own), 1)
        for stream, own in finite.items()
    }
    within = np.linspace(low, high, _VALUE_BINS)  # A round number in each bin.
    labels = [f"{value if abs(value) > 1e-9 * (high - low) else 0:.3g}" for value in within]
    return _chart(dial.name, labels, shares) | {"continuous": True}


def _range_for(values: NDArray[np.float64]) -> tuple[float, float]:
    """Choose a range centred on zero, unless the values all have one sign, as a joint's may."""
    low, high = (float(values.min()), float(values.max())) if len(values) else (0, 0)
    if 0 < low < high or low < high < 0:
        return low, high
    sizes = np.abs(np.append(values, 0))
    reach = _round_up(np.quantile(sizes, 0.98) or sizes.max() or 1)  # The outer bins take the rest.
    return -reach, reach


def _chart(title: str, labels: list[str], shares: Values) -> dict[str, Any]:
    ordered = [stream for stream in (*PLAYERS, MODEL, "executed") if stream in shares]
    return {"title": title, "labels": labels, "shares": {s: shares[s].tolist() for s in ordered}}
