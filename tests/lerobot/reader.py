"""Runs in LeRobot's environment. A request comes on standard input, and the answer goes out."""

import pickle
import sys
from contextlib import redirect_stdout

import lerobot
import torch
from lerobot.datasets.lerobot_dataset import LeRobotDataset


def rows(data, indices=None):
    found = [data[index] for index in indices or range(len(data))]
    for row in found:
        for key in {*data.meta.camera_keys} - {*getattr(data.meta, "depth_keys", ())}:
            row[key] = (row[key].permute(1, 2, 0) * 255).round().byte()
    return [as_numpy(row) for row in found]


def training(data):
    if lerobot.__version__ < "0.4":
        from lerobot.datasets.utils import dataset_to_policy_features
    else:
        from lerobot.utils.feature_utils import dataset_to_policy_features
    features = {key: part.shape for key, part in dataset_to_policy_features(data.features).items()}
    times = {key: [step / data.fps for step in range(3)] for key in features}
    windows = LeRobotDataset(data.repo_id, data.root, delta_timestamps=times)
    batch = next(iter(torch.utils.data.DataLoader(windows, 12)))
    return features, data.meta.stats, as_numpy(batch)


def described(data):
    return data.fps, data.features


def merged(data):
    from lerobot.datasets.dataset_tools import merge_datasets

    return rows(merge_datasets([data, data], "local/merged", "merged"))


def as_numpy(row):
    return {key: value.numpy() if torch.is_tensor(value) else value for key, value in row.items()}


if __name__ == "__main__":
    release, example, function, arguments = pickle.load(sys.stdin.buffer)
    assert lerobot.__version__ == release
    with redirect_stdout(sys.stderr):
        exec(example, names := {})
        answer = globals()[function](names["data"], *arguments)
    pickle.dump(answer, sys.stdout.buffer)
