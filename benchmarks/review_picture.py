"""Draws docs/review.png: the review page, on DAgger rounds that two scripts have played."""

import tempfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

import demoreel
from chromium import opened_tab

TASK = {"obtain": "stone_pickaxe", "max_episode_steps": 420}
SENSES = {"width": 480, "height": 360, "depth": True, "segmentation": True}
LAPSES = (0.75, 0.5, 0.3)  # For each round, the share of the time that the learner is lost.
SPELL, PATIENCE = 22, 5  # The steps that it is lost for, and those before it asks for help.


class Learner:
    """Stands in for a policy in training: the expert's script, but that it loses its way."""

    def __init__(self, env: gym.Env[Any, Any], lapses: float) -> None:
        self._expert, self._lapses = env.unwrapped.make_expert(), lapses

    def reset(self, seed: int) -> None:
        self._random, self._step = np.random.default_rng(seed), 0

    def __call__(self, observation: Any) -> demoreel.Controls:
        meant, into_spell = self._expert(observation), self._step % SPELL
        if not into_spell:
            self._is_lost, self._turn = (
                self._random.random() < self._lapses,
                self._random.normal(0, 12),
            )
        self._step += 1
        self.uncertainty = float(self._is_lost and into_spell >= PATIENCE)
        astray = demoreel.Controls(move_x=1, move_z=1, jump=True, yaw_delta=self._turn)
        return astray if self._is_lost else meant


def build(path: Path) -> None:
    env = gym.make("demoreel/Survival-v0", **TASK, **SENSES)
    demoreel.collect_episodes(env, path, policy="expert", episodes=3, seed=0, round=0)
    for number, lapses in enumerate(LAPSES, 1):
        players = {"policy": Learner(env, lapses), "expert": "expert", "beta": 0, "ask": 0.5}
        options = {"episodes": 4, "seed": 4 * number, "round": number}
        demoreel.collect_episodes(env, path, mode="dagger", **players, **options)


def best_view(episode: demoreel.Episode) -> tuple[float, int]:
    """How far the eye reaches, and the step, of those at which the expert corrects the policy."""
    walks = episode["expert_controls"][:, 1] > 0
    corrected = np.flatnonzero(episode["help_asked"] & walks).tolist()
    depths = (episode.array("obs_depth", step, step + 1) for step in corrected)
    return max(
        zip((float(np.log(d).clip(0, 3).mean()) for d in depths), corrected, strict=True),
        default=(0, 0),
    )


def curate(path: Path) -> demoreel.Episode:
    """A review that is half done. Gives the episode to show."""
    curator = demoreel.Curator(path)
    store = curator.store
    shown = max(store.where("success and round > 0"), key=best_view)
    dropped, noted, *_ = store.where("not success")
    curator.tag([*store[:3], shown], "keep")
    curator.tag(shown, "recovers")
    curator.drop(dropped)
    curator.note(noted, "too slow to finish")
    crafting = np.flatnonzero(shown["obs_ui_mode"])[0]
    digging = np.flatnonzero(shown["subgoal"] == "mine cobblestone")
    curator.caption(shown, 0, crafting, "gather wood")
    curator.caption(shown, digging[0], digging[-1], "dig down to stone")
    return shown


def draw(path: Path, shown: demoreel.Episode) -> None:
    with demoreel.ReviewPage(path, port=0) as page, opened_tab(1440, 860) as tab:
        tab.goto(f"{page.url}#episode={shown.id}&step={best_view(shown)[1]}")
        tab.wait_for_selector(".film canvas")
        tab.wait_for_selector(".thumbnail canvas[width='0']", state="detached")
        tab.wait_for_selector("[data-exact=true]")
        tab.screenshot(path=Path(__file__).parents[1] / "docs/review.png")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        build(path := Path(folder, "pickaxe"))
        draw(path, curate(path))


if __name__ == "__main__":
    main()
