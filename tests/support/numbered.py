"""Small robots' stores, in which every value says where it is from."""

import numpy as np

import demoreel

LENGTHS = (6, 9, 12)


def joints(episode, size=3):
    """The last joint never moves."""
    steps = np.arange(LENGTHS[episode] + 1, dtype=np.float32)[:, None]
    values = 100 * episode + steps**2 * np.arange(1, size + 1, dtype=np.float32)
    values[:, -1] = 7
    return values


def camera(episode, side=16):
    frames = np.zeros((LENGTHS[episode] + 1, side, side, 3), np.uint8)
    frames[..., 0], frames[..., 1] = episode, np.arange(len(frames))[:, None, None]
    return frames


def arm(path, size=3, cameras=("front",), side=16, tasks=("lift it", "put it down", None), **more):
    """Each action is the joints of the next step."""
    with demoreel.Writer(path, fps=10, **more) as writer:
        for episode, task in enumerate(tasks):
            seen = {"joints": joints(episode, size)} | dict.fromkeys(cameras, camera(episode, side))
            rewards = np.arange(LENGTHS[episode])
            writer.add(seen, seen["joints"][1:], task=task, rewards=rewards, played_by="human")
    return demoreel.open(path)


def words(text):
    """A tokenizer: the length of each word."""
    return [len(word) for word in text.split()]
