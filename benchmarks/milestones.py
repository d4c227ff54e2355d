"""How far the recipe of examples/diamond.py gets, by DAgger and by cloning as many labels.

Each run keeps its work in the folder, so a stopped benchmark goes on. `--draw` writes
docs/diamond.png and docs/diamond.webp.
"""

import argparse
import statistics
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import msgspec
import numpy as np
from PIL import Image, ImageDraw

from demoreel.collect import Evaluation, Round
from harness import print_machine, print_table

PROJECT = Path(__file__).parents[1]
sys.path.append(str(PROJECT / "examples"))

import diamond  # noqa: E402
import stone_pickaxe  # noqa: E402

RUNS = {
    "dagger": (diamond, []),
    "cloning": (diamond, ["--cloning"]),
    "pickaxe": (stone_pickaxe, []),
}
TITLES = {"dagger": "DAgger", "cloning": "Cloning", "pickaxe": "Survival-v0, by DAgger"}
FILM_SIDE, FILM_FRAMES, BEFORE_A_MILESTONE = 224, 170, 9


def arguments_of(name: str, folder: Path) -> argparse.Namespace:
    """Each run has one core."""
    example, flags = RUNS[name]
    return example.options().parse_args([str(folder / name), "--workers=1", "--device=cpu", *flags])


def tested(name: str, folder: Path) -> Evaluation:
    path = folder / name / "test.json"
    if not path.exists():
        path.write_bytes(msgspec.json.encode(RUNS[name][0].main(arguments_of(name, folder))))
    return msgspec.json.decode(path.read_bytes(), type=Evaluation)


def rounds_of(name: str, folder: Path) -> list[Round]:
    ledger = msgspec.json.decode((folder / name / "run.json").read_bytes())
    return msgspec.convert(ledger["rounds"], list[Round])


def column_of(result: Evaluation, rounds: list[Round]) -> dict[str, str]:
    won = [n for n, success in zip(result.lengths, result.successes, strict=True) if success]
    return {
        **{f"`{name}`": f"{rate:.0%}" for name, rate in result.achievement_rates.items()},
        "Success, 95% interval": "{:.0%} to {:.0%}".format(*result.success_interval),
        "Median steps to a success": f"{statistics.median(won):,.0f}" if won else "",
        "Labels": f"{rounds[-1].labels:,}",
        "Minutes": f"{sum(each.seconds for each in rounds) / 60:.0f}",
    }


def draw_curves(folder: Path) -> None:
    figure, axes = plt.subplots(1, 3, figsize=(9, 2.8), sharey=True, layout="constrained")
    for plot, milestone in zip(axes, ("stone_pickaxe", "iron_pickaxe", "diamond"), strict=True):
        for name in ("dagger", "cloning"):
            rounds = rounds_of(name, folder)
            rates = [100 * each.evaluation.achievement_rates[milestone] for each in rounds]
            plot.plot([each.labels / 1000 for each in rounds], rates, "o-", label=TITLES[name])
        plot.set(title=milestone, xlabel="Thousands of labels", ylim=(-4, 104), xlim=(0, None))
    axes[0].set_ylabel("% of episodes")
    axes[-1].legend(loc="upper left")
    figure.savefig(PROJECT / "docs/diamond.png", dpi=100)


def draw_film(folder: Path, result: Evaluation) -> None:
    """Film the first test seed that ends in a diamond. It slows down before each milestone."""
    policy = diamond.learn(
        diamond.make_env, diamond.shift, arguments_of("dagger", folder), expert="fair-expert"
    )
    size = (FILM_SIDE, FILM_SIDE)
    env = diamond.make_env(stop_on_success=True, render_mode="rgb_array", render_size=size)
    for seed in (result.seed + n for n, success in enumerate(result.successes) if success):
        policy.reset(seed)
        seen, frames, reached, ends = env.reset(seed=seed)[0], [], {}, [False]
        while not any(ends) and len(frames) < 6000:
            seen, _, *ends, info = env.step(policy(seen))
            for name in (name for name, has in info["achievements"].items() if has):
                reached.setdefault(name, len(frames))
            frames.append(env.render())
        if info["is_success"]:
            break
    steps = set(np.linspace(0, len(frames) - 1, FILM_FRAMES, dtype=int).tolist())
    steps |= {max(at - n, 0) for at in reached.values() for n in range(BEFORE_A_MILESTONE)}
    pictures = []
    for step in sorted(steps):
        had = [name for name, at in reached.items() if at <= step]
        pictures.append(Image.fromarray(frames[step]))
        pen = ImageDraw.Draw(pictures[-1])
        pen.rectangle((0, 0, FILM_SIDE, 18), "black")
        pen.text((4, 2), f"Step {step + 1:,}", font_size=12)
        pen.text((80, 2), f"{len(had)} of 12: {had[-1]}" if had else "", font_size=12)
    times = [90] * (len(pictures) - 1) + [2500]
    path = PROJECT / "docs/diamond.webp"
    pictures[0].save(path, save_all=True, append_images=pictures[1:], duration=times, quality=45)
    print(f"The film shows seed {seed}, in {len(frames):,} steps.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--draw", action="store_true")
    given = parser.parse_args()
    print_machine()
    results = {name: tested(name, given.folder) for name in given.only}
    columns = [column_of(results[name], rounds_of(name, given.folder)) for name in results]
    rows = [[row, *(column.get(row, "") for column in columns)] for row in columns[0]]
    print_table(["Of 100 unseen seeds", *map(TITLES.get, results)], rows)
    if given.draw:
        draw_curves(given.folder)
        draw_film(given.folder, results["dagger"])


if __name__ == "__main__":
    main()
