import gymnasium as gym
import numpy as np
from playwright.sync_api import expect

import demoreel
from panning import write_counting


def test_layers_show_as_lanes_cameras_and_facts(stamped, review):
    layers = {
        "to_go": lambda episode: episode["rewards"][::-1].cumsum()[::-1],
        "bright": lambda episode: episode["obs_rgb"][..., 0].repeat(2, 1).repeat(2, 2) > 127,
        "pace": lambda episode: -len(episode) / 2,
    }
    for name, function in layers.items():
        demoreel.annotate(stamped, name, function)
    reviewer, store = review(), demoreel.open(stamped)
    reviewer.shows(store[0])
    expect(reviewer.tab.locator('.lane:has([title="to_go"]) canvas')).to_be_visible()
    expect(reviewer.tab.locator("[data-camera=bright]")).to_be_visible()
    expect(reviewer.tab.locator("body")).to_contain_text("-2.5")
    reviewer.tab.locator("#sort").select_option("pace")
    reviewer.lists(*store[::-1])


def test_an_episode_with_no_actions_and_an_absent_frame_is_shown_as_it_is(path, serve):
    with demoreel.Writer(path) as writer:
        key = writer.add({"front": [np.full((16, 16, 3), 9, np.uint8), None]})
    server, shown = serve(), {"id": key, "offset": 0, "length": 2}
    first, second = (
        server.ask("Step", episode=shown, step=at, cameras=["obs_front"]) for at in (0, 1)
    )
    assert (list(first["pictures"]), first["details"]["streams"]) == (["obs_front"], {})
    assert (second["pictures"], second["problems"]) == ({}, ["There is no front at this step."])
    lanes = server.ask("Lanes", episode=shown)
    assert ([lane["name"] for lane in lanes["lanes"]], lanes["total"]) == (["no front"], None)
    assert server.ask("Histograms", selection={})["charts"] == []


def test_a_model_labelled_video_says_so_and_shows_the_models_keys(path, review):
    write_counting(path, 6)
    walking = demoreel.Controls(move_z=1).to_array()
    model = demoreel.OwnInverse(
        lambda batch: np.tile(walking, (len(batch["mask"]), 1)),
        gym.make("demoreel/Wood-v0", width=16, height=16),
    )
    demoreel.label_actions(path, model)
    reviewer = review()
    reviewer.shows(demoreel.open(path)[0])
    reviewer.sees(rows="model-labelled")
    expect(reviewer.tab.locator(".panel:visible")).to_contain_text(["model-labelled"])
    expect(reviewer.tab.locator('.panel.model .lamp.on[title="forward"]')).to_be_visible()
    expect(reviewer.tab.locator('.lane:has([title="model_confidence"]) canvas')).to_be_visible()
