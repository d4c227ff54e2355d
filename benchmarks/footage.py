"""Real game footage as an env, so that codecs meet the pixels that users have."""

from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from demoreel import Controls
from demoreel.sim import BackendObservation, BackendTransition, SurvivalEnv

SIDE = 128
Frames = NDArray[np.uint8]


def load_clips(folder: Path) -> list[Frames]:
    """Every mp4 in a folder, scaled to 128x128."""
    clips = []
    for path in sorted(folder.glob("*.mp4")):
        with av.open(str(path)) as container:
            frames = container.decode(video=0)
            scaled = [f.to_ndarray(width=SIDE, height=SIDE, format="rgb24") for f in frames]
        clips.append(np.stack(scaled))
    if not clips:
        raise SystemExit(f"There is no .mp4 file in {folder}. Give a folder of game footage.")
    return clips


class FootageBackend:
    """Plays frames in a loop from the one that the seed names, with the info of a real bridge."""

    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self._poses = np.random.default_rng(0).uniform(-1, 1, (len(frames), 10)).astype(np.float32)
        self._tick = 0

    def reset(self, *, seed: int, **_: Any) -> BackendTransition:
        self._tick = seed
        return BackendTransition(self._observe())

    def step(self, control: Controls, **_: Any) -> BackendTransition:
        self._tick += 1
        named = control.to_dict()
        info = {"control_source": "agent", "policy_action": named, "executed_action": named}
        return BackendTransition(self._observe(), info=info)

    def render(self) -> None:
        return None

    def close(self) -> None:
        pass

    def _observe(self) -> BackendObservation:
        at, slots = self._tick % len(self._frames), np.zeros(36, np.int32)
        vitals = np.ones(8, np.float32)
        return BackendObservation(
            self._frames[at], vitals, self._poses[at], slots, slots, 0, 0, self._tick, 0
        )


def footage_env(frames: Frames, episode_steps: int) -> SurvivalEnv:
    return SurvivalEnv(
        backend=FootageBackend(frames), frame_skip=1, max_episode_steps=episode_steps
    )


def random_actions(count: int) -> NDArray[np.int64]:
    choices = SurvivalEnv().action_space.nvec
    return np.random.default_rng(0).integers(choices, size=(count, len(choices)))
