"""The faults of sensors and clocks, which recordings of real robots suffer from."""

import math

import numpy as np

from demoreel.replay.audit.evidence import Evidence, Faults, Floats, Mask, scattered
from demoreel.replay.audit.joints import Joints, name_of
from demoreel.schemas.errors import counted

_DROPPED = 1.5  # A multiple of the usual gap between timestamps.
# Timing is uneven if gaps are off by the first share, in the second share of the steps.
_UNEVEN, _UNEVEN_SHARE = 0.25, 0.1
_OTHER_RATE = 0.1
_ASKED = 0.25  # A share of how far the other joints are asked to move.
_JUMP = 10  # A multiple of the largest of a joint's usual moves.
_WHOLE_TURNS = (2 * math.pi, 360)
_BETTER = 0.01  # The margin by which a wrong lag must fit better than every right lag.


def timestamps(seen: Evidence) -> Faults:
    gaps = np.diff(seen.episode["timestamp"]) if "timestamp" in seen.episode else np.empty(0)
    if not (known := np.isfinite(gaps)).any():
        return
    yield from scattered(gaps <= 0, "The time stands still or runs backwards")
    if (usual := float(np.median(gaps[known]))) <= 0:
        return
    dropped, due = gaps > _DROPPED * usual, f"where {usual * 1000:.3g} ms is usual"
    uneven = (abs(gaps - usual) > _UNEVEN * usual) & (gaps > 0) & ~dropped
    yield from scattered(dropped, f"Up to {np.nanmax(gaps) * 1000:,.0f} ms pass, {due}")
    if uneven.sum() > max(_UNEVEN_SHARE * len(gaps), 2):
        yield from scattered(uneven, f"The time between steps is uneven, {due}")
    elif (fps := seen.episode.fps) and abs(usual * fps - 1) > _OTHER_RATE:
        yield 0, len(gaps), f"Its timestamps show {1 / usual:.3g} steps a second, not {fps:.3g}."


def stuck_joints(seen: Evidence) -> Faults:
    """Find joints that ignore their controls. A joint that is never asked to move is not stuck."""
    for joints in seen.joints:
        asked, is_still = np.ptp(joints.controls, axis=0), np.ptp(joints.values, axis=0) == 0
        for at in np.flatnonzero(is_still & (asked > _ASKED * np.median(asked[~is_still]))):
            name = name_of(joints.column, joints.places[at])
            yield 0, len(seen.episode), f"{name} never moves, though its control changes."


def joint_jumps(seen: Evidence) -> Faults:
    """Find sudden jumps, but only on a robot. In other envs, balls bounce and goals reappear."""
    for column in (c for c in seen.spec.with_role("observation") if c.is_short_vector):
        if not (seen.joints or (column.names and len(seen.episode) >= 40)):
            continue
        values = seen.episode[column.name].astype(float)
        jumps = _jumps(values)
        for joints in (joints for joints in seen.joints if joints.column == column):
            jumps[: len(joints.controls), joints.places] &= ~_asked_for(joints, seen.steps_in(1))
        for place in np.flatnonzero(jumps.any(0)).tolist():
            size = abs(np.diff(values[:, place]))[jumps[:, place]].max()
            what = f"{name_of(column, place)} jumps by up to {size:.3g}"
            yield from scattered(jumps[:, place], what)


def _jumps(values: Floats) -> Mask:
    moves = np.nan_to_num(abs(np.diff(values, axis=0)))
    usual = np.sort(moves, axis=0)[-3 - len(moves) // 50]
    span = np.ptp(np.nan_to_num(values), axis=0)
    is_analogue = (moves > 0).mean(0) > 0.5  # A gripper may be just open or shut.
    # An angle wraps, and a rotation is the same with the other sign.
    is_same = abs(values[1:] + values[:-1]) <= 2 * usual
    for turn in _WHOLE_TURNS:
        is_same |= abs(moves - turn) <= 2 * usual
    least = np.maximum(span / 3, span.max() / 20)  # A joint at rest still settles slightly.
    return np.asarray((moves > np.maximum(_JUMP * usual, least)) & is_analogue & ~is_same)


def _asked_for(joints: Joints, within: int) -> Mask:
    """Mark the steps that come shortly after a control that was as sudden as a jump."""
    asked = joints.controls
    sizes = abs(np.diff(asked, axis=0, prepend=asked[:1]) if joints.are_targets else asked)
    counts = np.cumsum(
        sizes > np.maximum(_JUMP * np.median(sizes, 0), np.ptp(asked, axis=0) / 4), 0
    )
    return np.asarray(counts > np.pad(counts, ((within, 0), (0, 0)))[:-within])


def misaligned_actions(seen: Evidence) -> Faults:
    """Find an impossible lag. Motors never move before their control, nor a second after it."""
    for joints in seen.joints[:1]:
        fits, on_time = joints.fits, range(1, seen.steps_in(1) + 2)
        lag, name = max(fits, key=fits.__getitem__), joints.column.name
        if fits[lag] < max(fits.get(other, -1) for other in on_time) + _BETTER:
            continue
        if lag == 0 and joints.are_targets:
            how = f"repeat {name} of the same step, and do not say where it goes next"
        else:
            side = "after" if lag < 1 else "before"
            how = f"are recorded {counted(abs(lag - 1), 'step')} {side} {name} follows them"
        yield 0, len(seen.episode), f"The actions {how}."
