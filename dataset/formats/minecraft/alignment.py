"""Checks that each recorded turn equals the change of yaw up to the next observation."""

from typing import NamedTuple

import numpy as np

from demoreel.schemas.errors import counted
from demoreel.sim.minecraft.keys import Play

TAG = "misaligned"

_LAGS = (0, 1, -1, 2, -2, 3, -3)
_CLOSE = 0.05  # In degrees. The smallest turn is 0.15, and the game keeps its yaw as a float32.
_FEWEST_TURNS = 10
_AGREEING = 0.9  # Boats, beds and respawning turn the view too.


class Turns(NamedTuple):
    agreeing: int = 0
    checked: int = 0
    doubt: str | None = None  # A sentence for the report.
    seem_shifted: bool = False


def check_turns(play: Play) -> Turns:
    if play.location is None:
        return Turns()
    asked, turned = play.camera[:, 1], np.diff(play.location[:, 3])
    in_game = ~play.in_screen & ~np.append(play.in_screen[1:], False)
    steps = np.flatnonzero((in_game & (asked != 0))[: len(turned)] & np.isfinite(turned))
    agreeing = {}
    for lag in _LAGS:
        own = steps[(steps + lag >= 0) & (steps + lag < len(turned))]
        errors = (turned[own + lag] - asked[own] + 180) % 360 - 180
        agreeing[lag] = int((abs(errors) < _CLOSE).sum())
    counts, lag = (agreeing[0], len(steps)), max(agreeing, key=agreeing.__getitem__)
    if len(steps) < _FEWEST_TURNS or agreeing[0] >= _AGREEING * len(steps):
        return Turns(*counts)
    note = f"only {agreeing[0]:,} of {len(steps):,} turns equal the change of yaw that follows"
    if lag and agreeing[lag] > len(steps) / 2:
        how = f"{counted(abs(lag), 'step')} {'later' if lag > 0 else 'earlier'}"
        note += f", and {agreeing[lag]:,} equal that {how}"
        return Turns(*counts, f"{note}. It has the tag {TAG}, and is not shifted", True)
    return Turns(*counts, f"{note}. The mouse's sensitivity may have been changed")
