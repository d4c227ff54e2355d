"""The checks that need only one episode. Each yields a start, a stop and a sentence for a fault."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.replay.audit import robots
from demoreel.replay.audit.evidence import Evidence, Faults, Floats, scattered
from demoreel.schemas.columns import Column
from demoreel.schemas.errors import counted
from demoreel.schemas.labels import stretches

_IDLE_SECONDS, _STUCK_SECONDS = 30, 60
_STUCK_WALKING_SECONDS = 300  # People do walk a long way.
_DRIFT_SECONDS = 1.5  # Longer than a slide, a knock or a safe fall.
# The least motion that counts, in blocks a tick and in degrees a step.
_WALKING, _TURNING = 0.05, 0.5
_MOVING_PICTURE = 8.0  # A mean change, out of 255, that rain and mobs do not reach.
_FROZEN_STEPS, _TRAVEL = 10, 0.05
_UNRELATED = 0.15  # Below this correlation, the turns and the view's motion are unrelated.
_LAGS = range(-5, 6)
_CLIPPED_BEYOND = 1.25  # A multiple of the codec's largest turn.


def idle(seen: Evidence) -> Faults:
    for start, stop in stretches(seen.idle, seen.steps_in(_IDLE_SECONDS)):
        yield start, stop, f"The controls do nothing for {stop - start:,} steps."


def unexplained_motion(seen: Evidence) -> Faults:
    """Find motion that no control explains, in a first-person game."""
    if seen.turns is None or seen.scheme is None:
        return
    body, free, least = seen.body, ~seen.commanded, seen.steps_in(_DRIFT_SECONDS)
    if body.places is None or body.on_ground is None or seen.turned is None:
        for key, footage in seen.footage.items():
            for start, stop in stretches(seen.idle & (footage.change > _MOVING_PICTURE), least):
                yield start, stop, f"{key} keeps moving, but the controls do nothing."
        return
    unasked = ~seen.turns.any(axis=1) & free
    for start, stop in stretches(unasked & (abs(seen.turned).max(1) > _TURNING), 3):
        yield start, stop, "The view turns, but the controls do not."
    moved = np.diff(body.places[:, ::2], axis=0)
    speed = np.linalg.norm(moved, axis=1) / (seen.episode.ticks_per_step or 1)
    walks = free & (speed > _WALKING) & body.on_ground[1:]
    for field in (field for field in seen.scheme.fields if field.is_key and len(field.keys) == 2):
        walks &= ~np.any([seen.keys_down[name] for name, _ in field.keys], axis=0)
    for start, stop in stretches(walks, least):
        yield start, stop, "The player walks, but no movement key is down."


def frozen_frames(seen: Evidence) -> Faults:
    for key, footage in seen.footage.items():
        for start, stop in stretches(footage.still & ~footage.blank[1:], _FROZEN_STEPS):
            if _should_have_changed(seen, start, stop):
                yield start, stop, f"{key} does not change, though the play goes on."


def _should_have_changed(seen: Evidence, start: int, stop: int) -> bool:
    if seen.turns is not None:
        turns = abs(seen.turns[start:stop, 0]) * seen.playing[start:stop]
        return bool(turns.sum() > 10)
    for column in seen.spec.with_role("observation"):
        if column.is_numeric and not column.is_frame:
            values = seen.episode.array(column.name, start, stop + 1).reshape(stop + 1 - start, -1)
            if (values[1:] != values[:-1]).any(1).mean() > 0.5 and _travels(seen, column, values):
                return True
    # With nothing else to go by, only a very long freeze under changing controls counts.
    changing = not seen.episode.lacks_actions and any(
        (part[start + 1 : stop] != part[start : stop - 1]).any() for part in seen.executed
    )
    return changing and stop - start >= seen.steps_in(_IDLE_SECONDS)


def _travels(seen: Evidence, column: Column, values: NDArray[Any]) -> bool:
    """Say whether a value crosses a good part of the widest range, and does not just flicker."""
    whole = seen.episode[column.name].reshape(-1, values.shape[1])
    own, widest = (
        np.ptp(np.nan_to_num(rows.astype(float)), axis=0).max() for rows in (values, whole)
    )
    return bool(own > _TRAVEL * widest)


def blank_frames(seen: Evidence) -> Faults:
    for key, footage in seen.footage.items():
        for start, stop in stretches(footage.blank):
            yield start, stop, f"{key} is all one colour."


def stuck_keys(seen: Evidence) -> Faults:
    for name, down in seen.keys_down.items():
        seconds = _STUCK_WALKING_SECONDS if name in ("forward", "sprint") else _STUCK_SECONDS
        for start, stop in stretches(down, seen.steps_in(seconds)):
            yield start, stop, f"The {name} key stays down for {stop - start:,} steps."


def misaligned(seen: Evidence) -> Faults:
    """Find actions that are out of step. In a game use the turns, since walking starts slowly."""
    if seen.turns is None:
        yield from robots.misaligned_actions(seen)
        return
    asked, faults = seen.turns * seen.playing[:, None], list[tuple[int, int, str]]()
    if seen.turned is not None:
        faults += _out_of_step(asked[:, 0], np.nan_to_num(seen.turned[:, 0]), 0.01)
    for footage in list(seen.footage.values())[:1]:
        # Take the root, since each further degree changes the picture less.
        faults += _out_of_step(np.sqrt(np.linalg.norm(asked, axis=1)), footage.change, 0.1)
    yield from faults[:1]


def _out_of_step(asked: Floats, shown: Floats, margin: float) -> Faults:
    if np.count_nonzero(asked) < 10 or len(asked) < 4 * len(_LAGS):
        return
    fits = {lag: _correlation(asked, shown, lag) for lag in _LAGS}
    lag = max(fits, key=fits.__getitem__)
    if fits[lag] > max(fits[0] + margin, 0.5):
        how = f"{counted(abs(lag), 'step')} {'before' if lag > 0 else 'after'}"
        yield 0, len(asked), f"The turns are recorded {how} the step in which the view turns."
    elif fits[lag] < _UNRELATED and _has_turns_and_pauses(asked):
        yield 0, len(asked), "The turns do not match the view's motion at any step near them."


def _has_turns_and_pauses(asked: Floats) -> bool:
    return 50 <= int(np.count_nonzero(asked)) <= len(asked) - 50


def _correlation(asked: Floats, shown: Floats, lag: int) -> float:
    a, b = (asked[: len(asked) - lag], shown[lag:]) if lag >= 0 else (asked[-lag:], shown[:lag])
    return float(np.corrcoef(a, b)[0, 1]) if a.std() and b.std() else 0.0


def tick_gaps(seen: Evidence) -> Faults:
    ticks = seen.episode["tick"]
    passed, known = np.diff(ticks), (ticks[1:] >= 0) & (ticks[:-1] >= 0) & ~seen.commanded
    if known.any():
        usual = seen.episode.ticks_per_step or int(np.median(passed[known]))
        known[-1] &= passed[-1] > usual  # The end may cut a step short.
        for start, stop in stretches(known & (passed != usual)):
            total, due = passed[start:stop].sum(), usual * (stop - start)
            yield start, stop, f"{total:,} ticks pass, where {due:,} should."


def after_the_end(seen: Evidence) -> Faults:
    episode = seen.episode
    ended = episode["terminated"] | episode["truncated"]
    if seen.body.dead is not None:
        ended |= seen.body.dead[1:]
    if ended[:-1].any():
        first = int(ended.argmax()) + 1
        yield (
            first,
            len(episode),
            f"It had ended, by death or as the env said, at step {first - 1}.",
        )


def nan(seen: Evidence) -> Faults:
    for column in seen.spec.with_role("observation", "outcome", "controls"):
        if column.dtype.kind == "f" and column.stream in (None, "executed"):
            name = column.name
            if column.is_frame:
                bad = np.array([np.isnan(frame).any() for frame in seen.rows_of(name)])
            else:
                values = seen.episode[name]
                bad = np.isnan(values).any(axis=tuple(range(1, values.ndim)))
            yield from scattered(bad & seen.episode.present(name), f"{name} has NaN")


def clipped_turns(seen: Evidence) -> Faults:
    if seen.scheme and (axes := seen.scheme.turns) and "label_actions" in seen.episode:
        codec, endless = seen.spec.action_codecs[0], np.nan_to_num(seen.scheme.rest)
        assert codec
        endless[axes[0]] = 1e6
        largest = float(codec.decode(codec.encode(endless))[axes[0]])
        turns = abs(np.nan_to_num(seen.episode["label_controls"][:, axes])).max(1)
        cut = f"cuts turns of up to {turns.max():.3g} degrees to {largest:.3g}"
        yield from scattered(turns > _CLIPPED_BEYOND * largest, f"The {codec.name} codec {cut}")


def clipped_actions(seen: Evidence) -> Faults:
    for leaf, codec in seen.spec.narrow_codecs.items():
        name = leaf.column("label_controls")
        clipped = codec._clips(seen.episode[name], leaf.space) & seen.episode["label_mask"]
        yield from scattered(clipped, f"{name} is beyond the {codec.name} codec's levels")


CHECKS: dict[str, Callable[[Evidence], Faults]] = {
    check.__name__: check
    for check in (
        idle,
        unexplained_motion,
        frozen_frames,
        blank_frames,
        stuck_keys,
        misaligned,
        tick_gaps,
        robots.timestamps,
        robots.stuck_joints,
        robots.joint_jumps,
        after_the_end,
        nan,
        clipped_turns,
        clipped_actions,
    )
}
