"""How fast episodes are verified, and what rounding their controls to an action space costs."""

import statistics
import tempfile
import time
from itertools import product
from pathlib import Path

import gymnasium as gym

import demoreel
from harness import print_machine, print_table

PLAYS = {
    "Wood-v0": ("Wood", {}, 100),
    "Survival-v0, a stone pickaxe": ("Survival", {"obtain": "stone_pickaxe", "frame_skip": 1}, 20),
}


def times_real_time(store: demoreel.Store, frames: bool) -> str:
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        assert all(result.exact for result in demoreel.replay_episodes(store, frames=frames))
        seconds.append(time.perf_counter() - started)
    played = sum(len(episode) * episode.ticks_per_step for episode in store) / 20
    return f"{played / statistics.median(seconds):,.0f}"


def cost_of(store: demoreel.Store, codec: str, carry: bool) -> list[str]:
    results = demoreel.replay_actions(store, codec, carry=carry)
    drifts = (statistics.median(r.drift[key] for r in results) for key in ("gaze", "position"))
    still = f"{sum(bool(r.success) for r in results)} of {sum(r.stored_success for r in results)}"
    return [f"`{codec}`{', carried' * carry}", still, *(f"{drift:.1f}" for drift in drifts)]


def main() -> None:
    print_machine()
    speeds, costs = [], []
    with tempfile.TemporaryDirectory() as folder:
        for name, (env_id, parameters, episodes) in PLAYS.items():
            env, path = gym.make(f"demoreel/{env_id}-v0", **parameters), Path(folder, env_id)
            demoreel.collect_episodes(env, path, policy="expert", episodes=episodes, seed=0)
            store = demoreel.open(path)
            rates = (times_real_time(store, frames) for frames in (True, False))
            speeds.append([name, f"{store.lengths.mean():,.0f}", *rates])
            costs += [
                [name, *cost_of(store, *way)]
                for way in product(("fine", "survival", "vpt"), (False, True))
            ]
    print_table(["Times real time", "Mean steps", "With frames", "Without"], speeds)
    print_table(["", "Codec", "Still succeed", "Gaze, degrees", "Position, blocks"], costs)


if __name__ == "__main__":
    main()
