"""LeRobot, Minari and WebDataset, run by loading.py in an environment of their own.

Each gets the same frames and actions, and is read through a DataLoader as its own guide does.
"""

import io
import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from harness import JPEG_QUALITY, WINDOW, batch_size, folder_bytes, psnr, rate_of, serve

FOLDER = Path(sys.argv[1]).resolve()
CLIPS, ACTIONS = np.load(FOLDER / "clips.npy"), np.load(FOLDER / "actions.npy")


class LeRobot:
    camera = "observation.images.rgb"

    def write(self) -> None:
        from lerobot.datasets.lerobot_dataset import LeRobotDataset

        names = ["height", "width", "channels"]
        features = {
            self.camera: {"dtype": "video", "shape": CLIPS.shape[2:], "names": names},
            "action": {"dtype": "float32", "shape": ACTIONS.shape[1:], "names": None},
        }
        data = LeRobotDataset.create("local/footage", 20, features, root=FOLDER / "lerobot")
        for clip in CLIPS:
            for frame, action in zip(clip, ACTIONS.astype(np.float32), strict=True):
                data.add_frame({self.camera: frame, "action": action, "task": "play"})
            data.save_episode()
        data.finalize()

    def frames(self) -> np.ndarray:
        data = self._open(1, labels=False)
        pictures = [data[at][self.camera].permute(1, 2, 0) for at in range(len(data))]
        return torch.stack(pictures).numpy()

    def loader(self, window: int, labels: bool) -> Any:
        return DataLoader(self._open(window, labels), batch_size(window), shuffle=True)

    def _open(self, window: int, labels: bool) -> Any:
        from lerobot.datasets.lerobot_dataset import LeRobotDataset

        keys = [self.camera, "action"] if labels else [self.camera]
        times = {key: [step / 20 for step in range(window)] for key in keys} if window > 1 else None
        return LeRobotDataset(
            "local/footage", FOLDER / "lerobot", delta_timestamps=times, return_uint8=True
        )


class Minari(Dataset):
    """It reads whole episodes, so each sample costs one."""

    name = "footage/play-v0"

    def write(self) -> None:
        import gymnasium as gym
        import minari

        steps = len(ACTIONS) - 1
        endings = np.arange(steps) == steps - 1
        episodes = [
            minari.data_collector.EpisodeBuffer(
                observations=clip,
                actions=ACTIONS[:steps],
                rewards=[0.0] * steps,
                terminations=endings.tolist(),
                truncations=[False] * steps,
            )
            for clip in CLIPS
        ]
        minari.create_dataset_from_buffers(
            self.name,
            episodes,
            observation_space=gym.spaces.Box(0, 255, CLIPS.shape[2:], np.uint8),
            action_space=gym.spaces.MultiDiscrete(ACTIONS.max(axis=0) + 1),
        )

    def frames(self) -> np.ndarray:
        import minari

        return np.concatenate([e.observations for e in minari.load_dataset(self.name)])

    def loader(self, window: int, labels: bool) -> Any:
        import minari

        self._data, self._window = minari.load_dataset(self.name), window
        return DataLoader(self, 4, shuffle=True)

    def __len__(self) -> int:
        return len(CLIPS) * (len(ACTIONS) - WINDOW)

    def __getitem__(self, index: int) -> Any:
        step, number = divmod(index, len(CLIPS))
        episode, steps = self._data[number], slice(step, step + self._window)
        return episode.observations[steps], episode.actions[steps]


class WebDataset:
    """It streams in order, with no shuffle. Windows are runs of that stream."""

    def write(self) -> None:
        import webdataset
        from PIL import Image

        (FOLDER / "webdataset").mkdir()
        for number, clip in enumerate(CLIPS):
            with webdataset.TarWriter(str(FOLDER / f"webdataset/{number}.tar")) as tar:
                for step, (frame, action) in enumerate(zip(clip, ACTIONS, strict=True)):
                    Image.fromarray(frame).save(jpeg := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
                    tar.write({"__key__": f"{step:06}", "jpg": jpeg.getvalue(), "npy": action})

    def frames(self) -> np.ndarray:
        return np.stack([frame for frame, _ in self._stream()])

    def loader(self, window: int, labels: bool) -> Any:
        return DataLoader(self._stream().batched(batch_size(window) * window), batch_size=None)

    def _stream(self) -> Any:
        import webdataset

        tars = [str(path) for path in sorted(FOLDER.glob("webdataset/*.tar"))]
        return webdataset.WebDataset(tars, shardshuffle=False).decode("rgb8").to_tuple("jpg", "npy")


PEERS = {"lerobot": LeRobot(), "minari": Minari(), "webdataset": WebDataset()}


@cache
def _loader(name: str, window: int, labels: bool) -> Any:
    return PEERS[name].loader(window, labels)


def write(name: str) -> list[float]:
    """Bytes a step, and PSNR."""
    PEERS[name].write()
    frames = CLIPS.reshape(-1, *CLIPS.shape[2:])
    return [folder_bytes(FOLDER / name) / len(frames), psnr(PEERS[name].frames(), frames)]


def read(name: str, window: int, labels: bool, cold: bool) -> float:
    loader = _loader(name, window, labels)
    frames = (loader.batch_size or batch_size(window)) * window
    return rate_of(loader, frames, FOLDER / name if cold else None)


if __name__ == "__main__":
    torch.set_num_threads(1)
    serve(write, read)
