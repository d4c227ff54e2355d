"""An inverse model's audit on planted faults, and its labels on real Minecraft footage."""

import argparse
import math
import tempfile
from collections.abc import Callable
from pathlib import Path

import gymnasium as gym
import numpy as np

import demoreel
from harness import print_machine, print_table

EPISODES, SEED, STRETCH = 30, 8_100_000_000, 40
LAG = 5
PATCH, CROSSHAIR = 192, 14  # In pixels: a side of the middle of a real frame, and a radius.
FIELD_OF_VIEW = 70  # Degrees from top to bottom, which is Minecraft's default.

# Each takes an episode's controls and another's, and gives those to plant.
FAULTS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "Input was lost": lambda own, other: np.tile(demoreel.Controls().to_array(), (len(own), 1)),
    "Another episode's controls": lambda own, other: np.resize(other, own.shape),
    f"Controls {LAG} steps late": lambda own, other: np.roll(own, LAG, axis=0),
}


def misfits(store: Path | demoreel.Store, model: Path) -> list:
    return [found for found in demoreel.audit(store, model=model) if found.kind == "mislabelled"]


def measure_audit(folder: Path, model: Path) -> None:
    env, rng, sound = gym.make("demoreel/Wood-v0"), np.random.default_rng(0), folder / "sound"
    played = demoreel.collect_episodes(
        env, sound, policy="expert", episodes=EPISODES, seed=SEED, max_steps=300
    )
    print(f"{len(misfits(sound, model))} findings in {sum(map(len, played)):,} sound steps.\n")
    rows = []
    for number, (name, fault) in enumerate(FAULTS.items()):
        demoreel.merge(played[0], store := folder / str(number))
        planted = {}
        with demoreel.Writer(store, fps=20) as writer:
            for episode, other in zip(played, [*played[1:], played[0]], strict=True):
                own, start = episode["executed_controls"], rng.integers(len(episode) - STRETCH)
                spoiled, steps = own.copy(), range(start, start + STRETCH)
                spoiled[steps] = fault(own, other["executed_controls"])[steps]
                # Within a long hold of one key, another stretch's controls may be the same.
                differing = int((np.abs(spoiled - own) > 0.9).any(axis=1).sum())
                seen = dict.fromkeys(env.observation_space) | {"rgb": episode["obs_rgb"]}
                planted[writer.add(seen, spoiled)] = steps, differing
        findings = misfits(demoreel.open(store).select(list(planted)), model)
        hits = [f for f in findings if set(range(f.start, f.stop)) & {*planted[f.episode_id][0]}]
        found = {finding.episode_id for finding in hits}
        telling = {key for key, (_, differing) in planted.items() if differing >= 5}
        counts = f"{len(found)} of {len(planted)}", f"{len(found & telling)} of {len(telling)}"
        rows.append([name, *counts, str(len(findings) - len(hits))])
    header = [f"For {STRETCH} steps", "Found", "Of those that change 5 steps or more", "Elsewhere"]
    print_table(header, rows)


def shifts_in(frames: np.ndarray) -> np.ndarray:
    """Measure how far the middle of the picture moves, in degrees, by cross-correlation.

    It shares nothing with the model, and sees the full resolution. Walking disturbs it.
    """
    height, width = frames.shape[1:3]
    top, left, taper = (height - PATCH) // 2, (width - PATCH) // 2, np.hanning(PATCH)
    grey = frames[:, top : top + PATCH, left : left + PATCH].mean(-1, dtype=np.float32)
    # The crosshair never moves, and would outweigh grass. So it gets a hole, after the fine detail
    # has been taken, which leaves the hole no edge to match.
    detail = grey - sum(np.roll(grey, by, axis) for by in (-3, 3) for axis in (1, 2)) / 4
    radius = np.hypot(*(np.indices((PATCH, PATCH)) - PATCH / 2))
    spectra = np.fft.rfft2(detail * (np.outer(taper, taper) * (radius > CROSSHAIR)).astype("f4"))
    peaks = np.fft.irfft2(spectra[:-1] * spectra[1:].conj()).reshape(len(grey) - 1, -1).argmax(1)
    pixels = (np.stack([peaks % PATCH, peaks // PATCH], 1) + PATCH // 2) % PATCH - PATCH // 2
    return np.degrees(np.arctan(pixels * math.tan(math.radians(FIELD_OF_VIEW / 2)) / (height / 2)))


def measure_footage(folder: Path, footage: Path, model: Path) -> None:
    demoreel.import_episodes(footage, folder / "real", "videos")
    demoreel.label_actions(folder / "real", model)
    rows = []
    for episode in demoreel.open(folder / "real"):
        labels, scheme = episode["label_controls"][:-1], episode.spec.scheme
        turns, shifts = labels[:, scheme.turns], shifts_in(episode["obs_rgb"])
        # Over three frames, which are two of the model's steps.
        turns, shifts = (v[: len(v) // 3 * 3].reshape(-1, 3, 2).sum(1) for v in (turns, shifts))
        keys = {key: down.mean() for key, down in scheme.keys_down(labels).items()}
        rows.append(
            [
                episode.metadata["source_name"],
                *(f"{np.corrcoef(turns[:, at], shifts[:, at])[0, 1]:.2f}" for at in (0, 1)),
                f"{episode['model_confidence'][:-1].mean():.2f}",
                ", ".join(f"{key} {share:.0%}" for key, share in keys.items() if share >= 0.005),
            ]
        )
    print_table(["Clip", "Yaw's correlation", "Pitch's", "Confidence", "Keys down"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, required=True, help="trained on Wood-v0")
    parser.add_argument("--footage", type=Path, help="a folder of mp4 clips of real Minecraft")
    parser.add_argument("--no-audit", action="store_true")
    args = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        if not args.no_audit:
            measure_audit(Path(folder), args.model)
        if args.footage:
            measure_footage(Path(folder), args.footage, args.model)


if __name__ == "__main__":
    main()
