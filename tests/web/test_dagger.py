"""Rounds of DAgger with a teacher on the play page."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import gymnasium as gym
from playwright.sync_api import expect

import demoreel


def test_the_page_lasts_through_the_rounds_and_says_where_they_are(player, path):
    env, may_train, may_act = gym.make("demoreel/Wood-v0", max_episode_steps=400), Event(), Event()

    def policy(observation):
        assert may_act.wait(120)
        return demoreel.Controls(yaw_delta=9)

    def train(store, round):
        assert may_train.wait(120)
        may_train.clear()
        return policy

    settings = {"rounds": 2, "episodes": 1, "eval_episodes": 1, "train": train}
    with ThreadPoolExecutor(1) as pool, demoreel.PlayPage("test script", port=0) as page:
        running = pool.submit(demoreel.run_dagger, env, path, human=page, **settings)
        player.tab.goto(page.url)
        player.sees(round="1 of 2")
        player.play()
        player.wait_steps()
        player.press("y", "ended")
        player.keys.press("Enter")
        player.sees(headline="Training after round 1 of 2")
        expect(player.tab.locator("#advice")).to_contain_text("when it is your turn")
        may_train.set()
        player.sees(headline="Evaluating after round 1 of 2")
        expect(player.tab.locator("#progress")).to_be_visible()
        may_act.set()
        player.sees(round="2 of 2")
        player.play()
        player.wait_steps()
        player.keys.down("s")
        player.sees(source="you")
        player.press("n", "ended")
        player.keys.press("Enter")
        player.sees(headline="Training after round 2 of 2")
        expect(player.tab.locator("#advice")).to_contain_text("nothing more to play")
        may_train.set()
        first, second = running.result(120).rounds
        player.sees(headline="The last round is done")
    assert (first.intervention_rate, first.success_rate, second.success_rate) == (1, 1, 0)
    assert 0 < second.labels - first.labels == round(second.intervention_rate * second.steps)
    assert second.intervention_rate < 1
