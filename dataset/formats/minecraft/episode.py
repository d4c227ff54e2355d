"""Builds an episode of keyboard play, with Survival-v0's spaces wherever they apply."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, repeat
from operator import or_
from typing import Any

import gymnasium as gym
import msgspec
import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.format.journal import Row
from demoreel.dataset.formats.importing.steps import mode_of, results_of
from demoreel.dataset.formats.minecraft import alignment
from demoreel.dataset.writing.footage import Footage
from demoreel.dataset.writing.given import any_box
from demoreel.dataset.writing.source import SourceEpisode, episode_of, played
from demoreel.schemas.columns import ControlSource
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.spec import Spec
from demoreel.sim.minecraft import spaces as minecraft
from demoreel.sim.minecraft.codecs.fine import FineCodec
from demoreel.sim.minecraft.codecs.survival import SurvivalCodec
from demoreel.sim.minecraft.keys import Play, controls_of

NO_SCREENS = (
    "Without MineStudio's infos, nothing says when a screen is open, so there the cursor and the "
    "clicks are labelled as turns, attack and use."
)

_BLOCK = 1024  # In steps. Encoding takes many times the memory of its result.


def minecraft_episode(
    record: EpisodeRecord,
    play: Play,
    footage: Footage | None,
    extras: Iterable[Row],
    sources: Sequence[ControlSource | None],
    notes: list[str],
    observed: Mapping[str, NDArray[Any]] | None = None,
    results: Iterable[Row] | None = None,
) -> SourceEpisode:
    """Build an episode from keyboard play.

    `extras` has a row for each observation, and `sources` says who played each step. `observed` has
    any further observations, and `results` has any further columns of each step.
    """
    turns = alignment.check_turns(play)
    counts = {"turns_agreeing": turns.agreeing, "turns_checked": turns.checked}
    record = msgspec.structs.replace(
        record,
        length=len(play),
        mode=mode_of(sources),
        ticks_per_step=1,
        lossy_columns=("obs_rgb",) if footage else (),
        tags=(alignment.TAG,) if turns.seem_shifted else (),
        metadata=record.metadata | counts,
    )
    known = minecraft.observation_space(*(footage.shape[2:0:-1] if footage else (1, 1))).spaces
    known["location"] = any_box((5,), np.dtype(float))
    known = {
        key: any_box(rows.shape[1:], rows.dtype) for key, rows in (observed or {}).items()
    } | known
    given = {
        "ui_mode": play.ui_mode,
        "equipped_slot": play.slot,
        "location": play.location,
        **(observed or {}),
    }
    parts = {key: values for key, values in given.items() if values is not None}
    spec = minecraft_spec(
        gym.spaces.Dict({key: known[key] for key in [*["rgb"] * bool(footage), *parts]})
    )
    observations = _observations(parts, extras, record.observation_count)
    steps = map(or_, _steps(controls_of(play), sources), results or repeat({}))
    notes = [*notes, turns.doubt] if turns.doubt else notes
    cameras = {"obs_rgb": footage} if footage else {}
    return episode_of(spec, record, observations, steps, notes, footage=cameras)


def minecraft_spec(observed: gym.spaces.Dict) -> Spec:
    return Spec.of(observed, minecraft.action_space(), controls_codec=FineCodec())


def _observations(parts: dict[str, Any], extras: Iterable[Row], count: int) -> Iterator[Row]:
    columns = [f"obs_{key}" for key in parts]
    rows = zip(*parts.values(), strict=False) if parts else repeat(())
    for values, extra in zip(islice(rows, count), extras, strict=True):
        yield {**dict(zip(columns, values, strict=True)), **extra}


def _steps(controls: NDArray[np.float32], sources: Sequence[ControlSource | None]) -> Iterator[Row]:
    results = results_of([None] * len(controls), np.zeros(len(controls), bool))
    blocks = (controls[at : at + _BLOCK] for at in range(0, len(controls), _BLOCK))
    actions = (action for block in blocks for action in SurvivalCodec().encode(block))
    for own, action, source, result in zip(controls, actions, sources, results, strict=True):
        yield {"actions": action, **played({"": own}, source), **result}
