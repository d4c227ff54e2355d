"""What text, goals, scaling and padding add to the cost of a batch, on one core."""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

import demoreel
from footage import load_clips
from harness import Trial, medians, print_machine, print_table, rate_of

BATCH, TOKENS = 64, 32
KEYS = {"obs_rgb": range(-1, 1), "obs_state": range(-1, 1), "label_controls": 16}
SMALL = {"label_controls": 16}


def write(path: Path, clips: list[np.ndarray], joints: int) -> None:
    rng = np.random.default_rng(0)
    with demoreel.Writer(path, fps=20) as writer:
        for number, clip in enumerate(clips):
            state = rng.random((len(clip), joints), np.float32)
            writer.add({"rgb": clip, "state": state}, state[1:], task=f"Play as in clip {number}.")
    demoreel.annotate(path, "numbers", lambda episode: np.ones((len(episode), TOKENS), np.int64))


def tokenize(text: str) -> list[int]:
    return list(text.encode().ljust(TOKENS))


def trial(store: Any, keys: dict[str, Any], **options: Any) -> Trial:
    data = demoreel.WindowDataset(store, keys=keys, **options)
    loader = DataLoader(data, batch_sampler=demoreel.WindowSampler(data, BATCH, drop_last=True))
    return partial(rate_of, loader, BATCH)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--footage", type=Path, required=True, help="a folder of mp4 clips")
    clips = load_clips(parser.parse_args().footage)
    print_machine()
    torch.set_num_threads(1)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory(prefix=".benchmark-", dir=".") as name:
        write(arm := Path(name, "arm"), clips, joints=7)
        write(arms := Path(name, "arms"), clips, joints=14)
        pairs = {
            "Tokens of `instruction`, beside as many numbers": (
                trial(arm, SMALL | {"instruction": 16}, tokenize=tokenize),
                trial(arm, SMALL | {"numbers": 16}),
            ),
            "A goal frame, beside one more frame in the window": (
                trial(arm, KEYS, goal=demoreel.Goal("obs_rgb")),
                trial(arm, KEYS | {"obs_rgb": [-20, -1, 0]}, pad="edge"),
            ),
            "Normalised and relative, beside neither": (
                trial(arm, KEYS, normalize="quantiles", relative="obs_state"),
                plain := trial(arm, KEYS),
            ),
            "A padded mix of two robots, beside one": (
                trial([arm, arms], KEYS, mix="padded"),
                plain,
            ),
        }
        rates = medians({each: each for pair in pairs.values() for each in pair})
    rows = [
        [label, f"{rates[own]:,.0f}", f"{rates[other]:,.0f}", f"{rates[own] / rates[other]:.2f}"]
        for label, (own, other) in pairs.items()
    ]
    print_table(["Samples a second", "With", "Beside", "Ratio"], rows)


if __name__ == "__main__":
    main()
