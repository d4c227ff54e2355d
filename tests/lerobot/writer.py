"""Runs in LeRobot's environment, and has it write a dataset of the episodes on standard input."""

import pickle
import sys

import lerobot
from lerobot.datasets.lerobot_dataset import LeRobotDataset

if __name__ == "__main__":
    release, root, features, episodes = pickle.load(sys.stdin.buffer)
    assert lerobot.__version__ == release
    data = LeRobotDataset.create("local/written", 30, features, root)
    for frames in episodes:
        for frame in frames:
            apart = {"task": frame.pop("task")} if release < "0.4" else {}
            data.add_frame(frame, **apart)
        data.save_episode()
    getattr(data, "finalize", lambda: None)()
