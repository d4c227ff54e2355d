import numpy as np
from playwright.sync_api import expect

import demoreel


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
