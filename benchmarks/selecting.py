"""Whether `demoreel.score` chooses episodes that make a better policy, on two spoiled pools."""

import argparse
import runpy
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch

import demoreel
from harness import print_machine, print_table
from pools import KINDS, Kinds, kept, pusht_pool, wood_pool

EXAMPLE = Path(__file__).parents[1] / "examples/pusht.py"
WOOD_EPISODES, WOOD_UPDATES, WOOD_STEPS, PUSHT_UPDATES = 420, 3000, 600, 4000
CLEAN_SEEDS = 8
CHOSEN = "quality >= 0.5"


@dataclass(frozen=True)
class Pool:
    path: Path
    kinds: Kinds
    keys: list[str]  # All that the scorer sees, beside the controls.
    settings: dict[str, Any]  # For `prove`.


def vector_of(count: int, name: str, **arguments: Any) -> gym.vector.VectorEnv:
    return gym.vector.SyncVectorEnv([partial(gym.make, name, **arguments)] * count)


def wood(folder: Path, source: Path) -> Pool:
    path = folder / "wood"
    kinds = kept(path, partial(wood_pool, path, WOOD_EPISODES, KINDS, 0))
    env = partial(vector_of, 16, "demoreel/Wood-v0", max_episode_steps=WOOD_STEPS)
    return Pool(path, kinds, ["obs_rgb"], {"env": env, "baseline": {"updates": WOOD_UPDATES}})


def pusht(folder: Path, source: Path) -> Pool:
    path = folder / "pusht"
    kinds = kept(path, partial(pusht_pool, path, source, KINDS, 0))
    demoreel.annotate(path, "care", runpy.run_path(str(EXAMPLE))["care"])
    env = partial(vector_of, 50, "gym_pusht:gym_pusht/PushT-v0", obs_type="state")
    return Pool(path, kinds, ["obs_state"], {"env": env, "train": train_pusht})


def train_pusht(store: demoreel.Store, seed: int) -> demoreel.ChunkPolicy:
    example = runpy.run_path(str(EXAMPLE))
    torch.manual_seed(seed)
    data, model = example["windows"](store, False), example["Flow"](example["StateEncoder"]())
    example["train"](model, data, PUSHT_UPDATES)
    return demoreel.ChunkPolicy(model, data.normalizer, execute=4, goal=example["GOAL"])


def chosen_from(view: demoreel.Store, keys: list[str]) -> list[str]:
    demoreel.score(view, keys=keys, replace=True)
    return demoreel.open(view.path).select(view.ids).where(CHOSEN).ids


def measure(name: str, pool: Pool) -> None:
    store = demoreel.open(pool.path)
    good = [key for key, kind in pool.kinds.items() if kind == "good"]
    from_clean = chosen_from(store.select(good), pool.keys)
    started = time.perf_counter()
    chosen = chosen_from(store, pool.keys)
    seconds, steps = time.perf_counter() - started, store.lengths.sum()
    print(f"{name}: scored {steps:,} steps in {seconds:.0f} s.\n")
    of_kind = {k: [key for key in store.ids if pool.kinds[key] == k] for k in ("good", *KINDS)}
    counts = [f"{len({*ids} & {*chosen})} of {len(ids)}" for ids in of_kind.values()]
    print_table([*of_kind, "a clean pool"], [[*counts, f"{len(from_clean)} of {len(good)}"]])

    others = {
        "the shortest": store.select(np.argsort(store.lengths, kind="stable")[: len(chosen)]),
        "the oracle": store.select(good),
        "score, from a clean pool": store.select(from_clean),
    }
    proof = demoreel.prove(
        store.select(chosen), others=others, resume=True, workers=2, **pool.settings
    )
    print_proof(name, proof, lambda arm: "the oracle" if "clean" in arm else "everything")


def print_proof(name: str, proof: demoreel.collect.Proof, pool_of: Callable[[str], str]) -> None:
    rows = [
        [
            arm,
            f"{statistics.fmean(trial.episodes for trial in trials):.0f}",
            ", ".join(f"{result:.0%}" for result in proof.results(arm)),
            f"{statistics.fmean(proof.results(arm)):.1%}",
            points(proof.gain_over(pool_of(arm), arm)),
            points(proof.gain_over(arm)) if arm != "selection" else "",
        ]
        for arm, trials in proof.trials.items()
    ]
    print_table([name, "Episodes", "By seed", "Success", "Gain over its pool", "Our lead"], rows)


def measure_clean(name: str, pool: Pool) -> None:
    """The good episodes alone, with more trainings, since three cannot resolve a few points."""
    good = [key for key, kind in pool.kinds.items() if kind == "good"]
    clean = pool.path.with_name(f"{pool.path.name}-clean")
    demoreel.merge([demoreel.open(pool.path).select(good)], clean)
    chosen = chosen_from(demoreel.open(clean), pool.keys)
    selection = demoreel.open(clean).select(chosen)
    proof = demoreel.prove(selection, seeds=CLEAN_SEEDS, resume=True, workers=2, **pool.settings)
    print_proof(f"{name}, clean", proof, lambda arm: "everything")


def measure_weights(pool: Pool) -> None:
    """Trains on the whole pool twice: as the example does, and with its weights times ours."""
    demoreel.score(pool.path, keys=pool.keys)
    care, rows = runpy.run_path(str(EXAMPLE))["care"], []
    weighted = lambda episode: care(episode) * episode["step_weight"]  # noqa: E731
    for name, function in {"as it is": care, "with step_weight": weighted}.items():
        demoreel.annotate(pool.path, "care", function)
        folder = pool.path.with_name(f"{pool.path.name} {name}")
        proof = demoreel.prove(pool.path, folder=folder, resume=True, workers=2, **pool.settings)
        results = proof.results()
        each = ", ".join(f"{result:.0%}" for result in results)
        rows.append([name, each, f"{statistics.fmean(results):.1%}"])
    print_table(["All of PushT's pool", "By seed", "Success"], rows)


def points(gain: tuple[float, ...]) -> str:
    return "{:+.1f} ({:+.0f} to {:+.0f})".format(*(100 * share for share in gain))


POOLS = {"Wood-v0": wood, "PushT": pusht}
PARTS = (*POOLS, "weights", "clean")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, required=True, help="Diffusion Policy's PushT Zarr")
    parser.add_argument("--keep", type=Path, required=True, help="for the pools and the results")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    args = parser.parse_args()
    print_machine()
    args.keep.mkdir(parents=True, exist_ok=True)
    for name in args.only:
        if name == "weights":
            measure_weights(pusht(args.keep, args.source))
        elif name == "clean":
            for own, make in POOLS.items():
                measure_clean(own, make(args.keep, args.source))
        else:
            measure(name, POOLS[name](args.keep, args.source))


if __name__ == "__main__":
    main()
