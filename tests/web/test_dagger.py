"""Rounds of DAgger with a teacher on the play page."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import gymnasium as gym
from playwright.sync_api import expect

import demoreel


def test_the_page_lasts_through_the_rounds_and_says_when_training_runs(player, path):
    env, may_finish = gym.make("demoreel/Wood-v0", max_episode_steps=2000), Event()

    def train(store, round):
        assert may_finish.wait(120)
        return lambda _: demoreel.Controls(yaw_delta=9)

    settings = {"rounds": 2, "episodes": 1, "eval_episodes": 1, "train": train}
    with ThreadPoolExecutor(1) as pool, demoreel.PlayPage("test script", port=0) as page:
        running = pool.submit(demoreel.run_dagger, env, path, human=page, **settings)
        player.tab.goto(page.url)
        player.play()
        player.wait_steps()
        player.keys.press("y")
        expect(player.tab.locator("body")).to_contain_text("Training after round 0")
        may_finish.set()
        player.play()
        player.wait_steps()
        player.keys.down("s")
        player.sees(source="you")
        player.keys.press("n")
        first, second = running.result(120).rounds
    assert (first.intervention_rate, first.success_rate, second.success_rate) == (1, 1, 0)
    assert 0 < second.labels - first.labels == round(second.intervention_rate * second.steps)
    assert second.intervention_rate < 1
