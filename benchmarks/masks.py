"""How well SAM 2 outlines and tracks a clicked object, against the built-in world's own masks.

A script clicks in a person's place: once on the object, and then up to twice on the worst error
of the outline that it is shown.
"""

import argparse
import itertools
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image
from scipy import ndimage

import demoreel
from demoreel.dataset.annotation.masks import SIDE, tracker_of
from demoreel.schemas.clicks import MASK_MODEL
from harness import print_machine, print_table

FRAME, STEPS, FRAME_SKIP = 256, 10, 2
LEAST_PIXELS, MOST_SHARE, GOOD_ENOUGH = 150, 0.4, 0.85
Mask = np.ndarray


def scenes(path: Path, first_seed: int):
    """Each is the expert's approach to a tree or a mob, with that object's mask in every frame."""
    settings = {"width": FRAME, "height": FRAME, "frame_skip": FRAME_SKIP, "segmentation": True}
    env = gym.make("demoreel/Wood-v0", **settings)
    names = env.unwrapped.backend.label_names
    things = [at for at, name in enumerate(names) if name.endswith("_log") or name in MOBS]
    for seed in itertools.count(first_seed):
        (episode,) = demoreel.collect_episodes(env, path, policy="expert", seed=seed, max_steps=30)
        labels = episode["obs_segmentation"]
        # Mobs first, since they are rarer.
        found = (
            (start, truth)
            for thing in reversed(things)
            for start in range(0, len(episode) - STEPS, 2)
            if (truth := followed(labels[start : start + STEPS] == thing)) is not None
        )
        yield from ((episode, *first) for first in itertools.islice(found, 1))


MOBS = ("cow", "pig", "sheep", "chicken", "zombie")


def followed(of_kind: Mask) -> Mask | None:
    """The largest patch of that kind, and in each later frame the patch that overlaps it most."""
    masks = [of_kind[0]]
    for frame in of_kind:
        patches, _ = ndimage.label(frame)
        overlaps = np.bincount(patches[masks[-1] & frame], minlength=2)
        masks.append(patches == max(overlaps.argmax(), 1))
        is_same = len(masks) == 2 or overlap(masks[-1], masks[-2]) > 0.3
        if not (is_same and LEAST_PIXELS <= masks[-1].sum() <= MOST_SHARE * FRAME**2):
            return None
    return np.array(masks[1:])


def overlap(one: Mask, other: Mask) -> float:
    return (one & other).sum() / (one | other).sum()


def deepest(region: Mask) -> tuple[float, float, float]:
    depth = ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
    row, column = np.unravel_index(depth.argmax(), depth.shape)
    return depth.max(), (column + 0.5) / FRAME, (row + 0.5) / FRAME


def clicks(frame: np.ndarray, truth: Mask, size: int) -> tuple[list, float]:
    """The points, and the IoU of the first click alone."""
    tracker, points, scores = tracker_of(MASK_MODEL, size, None), [(*deepest(truth)[1:], True)], []
    while len(points) < 3:
        (outline,) = tracker.masks([frame], tuple(points))
        scores.append(overlap(outline, truth))
        if scores[-1] >= GOOD_ENOUGH:
            break
        errors = (*deepest(truth & ~outline), True), (*deepest(outline & ~truth), False)
        points.append(max(errors)[1:])
    return points, scores[0]


def sheet_row(frames: np.ndarray, found: Mask) -> np.ndarray:
    tinted = np.where(found[..., None], frames // 2 + np.uint8([127, 0, 127]), frames)
    return np.hstack([frames[0], *tinted[::3]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=12)
    parser.add_argument("--size", type=int, default=SIDE)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--sheet", type=Path, help="a PNG file, for looking at the masks")
    args = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as path:
        chosen, alone, counts = (
            list(itertools.islice(scenes(path, args.seed), args.objects)),
            [],
            [],
        )
        for episode, start, truth in chosen:
            points, first = clicks(episode["obs_rgb"][start], truth[0], args.size)
            on, off = ([p[:2] for p in points if p[2] == side] for side in (True, False))
            demoreel.Curator(path).mark_object(episode, start, on, against=off, stop=start + STEPS)
            alone.append(first)
            counts.append(len(points))
        started = time.perf_counter()
        demoreel.track_objects(path, size=args.size)
        seconds, store, scores, rows = time.perf_counter() - started, demoreel.open(path), [], []
        for episode, start, truth in chosen:
            found = store[episode.id].array("masks", start, start + STEPS) > 0
            scores.append(list(map(overlap, found, truth)))
            rows.append(sheet_row(episode.array("obs_rgb", start, start + STEPS), found))
    by_step = np.array(scores)
    figures = {
        "IoU of one click": np.mean(alone),
        "Clicks": np.mean(counts),
        "IoU of all the clicks": by_step[:, 0].mean(),
        "IoU while tracked": by_step[:, 1:].mean(),
        "The worst object's": by_step.mean(axis=1).min(),
        "Seconds a frame": seconds / by_step.size,
    }
    print_table(list(figures), [[f"{figure:.2f}" for figure in figures.values()]])
    if args.sheet:
        Image.fromarray(np.vstack(rows)).reduce(2).save(args.sheet)


if __name__ == "__main__":
    main()
