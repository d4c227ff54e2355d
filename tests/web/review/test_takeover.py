"""Playing on from a step of the review page."""

import gymnasium as gym
import numpy as np
import pytest
from playwright.sync_api import expect

import demoreel
from envs import SampleEnv
from stores import record


def test_taking_over_records_a_branch_that_replays(path, review, player):
    env = gym.make("demoreel/Wood-v0", width=32, height=32, max_episode_steps=500)
    (parent,) = demoreel.collect_episodes(env, path, policy="expert", seed=0, max_steps=200)
    demoreel.Curator(path).trim(parent, 5)
    reviewer = review()
    reviewer.shows(parent)
    with reviewer.tab.context.expect_page() as opened:
        reviewer.press("Shift+ArrowRight", "p")
    reviewer.sees(takeover="Playing on from step 10")
    reviewer.press("p")
    reviewer.sees(toast="is being played on")
    player = type(player)(opened.value)
    player.play()
    player.wait_steps(3)
    player.press("y", "ended")
    player.keys.press("Enter")
    reviewer.sees(parent=f"from {parent.id[:8]}, step 10")
    played = demoreel.open(path)[1]
    assert (played.parent_id, played.human, played.success) == (parent.id, "test script", True)
    np.testing.assert_array_equal(played["obs_rgb"][0], parent["obs_rgb"][15])
    assert played["state_hash"][0] == parent["state_hash"][15]
    reviewer.tab.locator("#parent").click()
    reviewer.shows(parent, 10)


def test_a_takeover_can_be_stopped_and_says_why_it_cannot_start(path, serve):
    sound = record(path, [0], shape=(16, 16, 3))[0]
    env = gym.make("tests/Stamp-v0", shape=(16, 16, 3))
    env = gym.wrappers.TransformReward(env, lambda reward: reward + 1)
    (changed,) = demoreel.collect_episodes(env, path, policy="random")
    server = serve()
    assert f"{changed.id} does not" in server.refusal("TakeOver", episode=changed, step=2)
    assert server.ask("News")["takeover"] is None
    for _ in range(2):
        assert server.ask("TakeOver", episode=sound, step=2)["state"] == "playing"
        server.ask("StopPlaying")
        assert server.ask("News")["takeover"]["state"] == "stopped"
    assert len(demoreel.open(path)) == 2


class DrawnEnv(SampleEnv):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012

    def __init__(self, render_mode=None):
        super().__init__()
        self.render_mode = render_mode

    def render(self):
        return np.zeros((16, 16, 3), np.uint8)


@pytest.mark.parametrize(
    ("kind", "status", "words"), [(DrawnEnv, 200, "playing"), (SampleEnv, 400, "nothing to play")]
)
def test_an_env_is_asked_to_render_only_if_it_can(kind, status, words, path, serve, monkeypatch):
    monkeypatch.setitem(gym.registry, "Blind-v0", gym.envs.registration.EnvSpec("Blind-v0", kind))
    (episode,) = demoreel.collect_episodes(gym.make("Blind-v0"), path, policy="random", seed=0)
    assert words in str(serve().ask("TakeOver", status, episode=episode, step=1))


def test_a_stopped_takeover_of_a_branch_opens_in_its_own_tab_alone(path, review, player):
    env = gym.make("demoreel/Wood-v0", width=32, height=32)
    (root,) = demoreel.collect_episodes(env, path, policy="random", seed=0, max_steps=130)
    (parent,) = demoreel.collect_episodes(
        demoreel.branch(root, 120, max_steps=200), path, policy="random"
    )
    reviewer = review(f"#episode={parent.id[:8]}&step=20")
    reviewer.shows(parent, 20)
    expect(reviewer.tab.locator("#rows, #summary").filter(has_text="trimmed")).to_have_count(0)
    other = reviewer.second_tab()
    other.shows(root)
    with reviewer.tab.context.expect_page() as opened:
        reviewer.press("p")
    player = type(player)(opened.value)
    player.sees(limit="of 320")
    player.play()
    player.wait_steps(3)
    other.sees(takeover="Playing on from step 20")
    reviewer.tab.locator("#takeover-stop").click()
    reviewer.sees(parent=f"from {parent.id[:8]}, step 20")
    played = demoreel.open(path)[2]
    assert (played.end_reason, played.error) == ("interrupted", None)
    reviewer.shows(played)
    other.sees(toast=f"Stopped, and kept {played.id[:8]}")
    other.press("ArrowRight")
    other.shows(root, 1)
