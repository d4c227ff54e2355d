"""Stores that are out of the ordinary: imported, published, collected by gc, and damaged."""

import shutil

import numpy as np
import pytest
from gymnasium import spaces
from playwright.sync_api import expect

import demoreel
from demoreel.dataset.writing import packing
from demoreel.schemas.capabilities import Declaration
from envs import SampleEnv, stamp
from hub import standing_in
from machine import public_data
from recordings import imported, turning, vpt_lines, write_vpt
from stores import flip, record


@pytest.mark.parametrize("video", [True, False])
def test_no_frame_is_shown_where_the_source_had_none(video, path, tmp_path, review):
    (episode,) = imported(write_vpt(tmp_path / "vpt", vpt_lines(turning(6))), path, video=video)
    reviewer = review()
    reviewer.shows(episode)
    reviewer.press("Space")
    expect(reviewer.tab.locator("#play")).to_have_attribute("aria-label", "Play")
    reviewer.shows(episode, 5)
    if video:
        assert reviewer.pixels() == episode["obs_rgb"][5].tobytes()
    else:
        expect(reviewer.tab.locator('.lane [title="location[3]"] output')).not_to_be_empty()
    reviewer.press("i", "ArrowRight", "o")
    reviewer.sees(this_step="The end", stretch_text="5 to 6")
    expect(reviewer.tab.locator(".unseen figure.missing")).to_have_count(int(video))
    expect(reviewer.tab.locator("#problem")).to_be_hidden()
    expect(reviewer.tab.locator("#rows canvas:not([width='0'])")).to_have_count(1)
    reviewer.press("Home", "End")
    reviewer.shows(episode, 5)


def test_a_lacking_observation_is_refused_by_name_unless_a_trim_ends_sooner(path, tmp_path, serve):
    (episode,) = imported(write_vpt(tmp_path / "vpt", vpt_lines(turning(6))), path)
    server, spot = serve(), {"camera": "obs_rgb", "x": 0, "y": 0}
    assert "no final observation" in server.refusal("Thumbnail", episode=episode, step=6)
    assert "no final observation" in server.refusal("Pixel", episode=episode, step=6, **spot)
    server.ask("Trim", episode=episode, start=0, stop=4)
    assert server.ask("Step", episode=demoreel.open(path)[0], step=4, cameras=["obs_rgb"])[
        "pictures"
    ]


def test_a_published_store_is_read_only_and_only_what_is_watched_is_fetched(
    stamped, review, monkeypatch, tmp_path
):
    first, second, _ = store = demoreel.open(stamped)
    with standing_in(monkeypatch, tmp_path) as hub:
        monkeypatch.setattr(packing, "USUAL_STEPS", 1)  # A shard for each episode.
        demoreel.push(stamped, "me/wood")
        reviewer = review(f"#episode={second.id}", store="hf://datasets/me/wood")
        reviewer.lists(*store)
        reviewer.shows(second)
        assert reviewer.pixels() == stamp(1, 0).tobytes()
        reviewer.sees(name="me/wood", total="return")
        reviewer.press("d")
        reviewer.sees(toast="the store is on the Hub")
        fetched = {name.split("/")[1] for name in hub.downloaded() if name.startswith("shards")}
        assert fetched == {demoreel.open("hf://datasets/me/wood")._fact("shard")[1].as_py()}
        reviewer.press("ArrowUp")
        reviewer.shows(first)
        reviewer.press("Shift+A")
        reviewer.sees(audit_state="Audited 3 episodes")
        expect(reviewer.tab.locator("#findings-tag")).to_be_hidden()


def test_a_store_in_a_bucket_is_watched_and_edited(bucket, review):
    first, second = record(bucket, [0, 1])
    reviewer = review(store=bucket)
    reviewer.shows(first)
    reviewer.press("d")
    reviewer.shows(second)
    assert reviewer.pixels() == stamp(1, 0).tobytes()
    assert list(demoreel.open(bucket)) == [second]
    reviewer.press("Shift+A")
    reviewer.sees(audit_state="Audited 1 episode")
    reviewer.press("u")
    reviewer.sees(episodes="2")


def test_an_episode_that_gc_has_deleted_is_said_to_be(stamped, review):
    gone, *others = demoreel.open(stamped)
    reviewer = review()
    reviewer.shows(gone)
    demoreel.Curator(stamped).drop(gone)
    demoreel.find_garbage(stamped, keep_days=0).delete()
    reviewer.lists(*others)
    reviewer.sees(tags="deleted by gc")
    reviewer.press("End")
    reviewer.sees(problem=f"gc has deleted {gone.id}")
    reviewer.press("j")
    reviewer.sees(toast="only a copy can bring back")
    reviewer.press("ArrowDown")
    reviewer.shows(others[0])


def test_a_damaged_log_is_named_and_what_still_reads_can_be_watched(stamped, review):
    first, second, third = demoreel.open(stamped)
    flip(stamped / "log/000000000003.json", 60)
    reviewer = review()
    reviewer.lists(first, third)
    reviewer.sees(troubles="000000000003.json")
    reviewer.shows(first)
    reviewer.press("k")
    reviewer.sees(toast="since the log is damaged")
    reviewer.press("v")
    reviewer.sees(history="damaged", sample="2 episodes", troubles=f"demoreel repair {stamped}")
    demoreel.repair(stamped)
    reviewer.lists(first, second, third)
    expect(reviewer.tab.locator("#troubles")).to_be_hidden()
    reviewer.press("v", "k")
    reviewer.sees(toast="Kept")


def record_named(path, space, names, actions, info=dict):
    env = SampleEnv(action_space=space, info=info)
    env.declaration = Declaration(action_names=names)
    with demoreel.Recorder(env, path) as recorder:
        recorder.reset(seed=0)
        for action in actions:
            recorder.step(action)
    return demoreel.open(path)[0]


@pytest.mark.parametrize("count", [3, 300])
def test_a_choice_is_shown_by_its_name(count, path, review, serve):
    names = [f"<b>move {at}" for at in range(count)]
    episode = record_named(path, spaces.Discrete(count, start=-1), names, [1, 1, -1])
    reviewer = review()
    expect(reviewer.tab.locator(".panel.policy output")).to_have_text("<b>move 2")
    server = serve()
    (lane,) = server.ask("Lanes", episode=episode)["actions"]
    assert lane["runs"] == [[0, 2, names[2]], [2, 3, names[0]]]
    (chart,) = server.ask("Histograms")["charts"]
    shares = dict(zip(chart["labels"], chart["shares"]["policy"], strict=True))
    assert {name: share for name, share in shares.items() if share} == pytest.approx(
        {names[2]: 2 / 3, names[0]: 1 / 3}
    )


def test_each_value_of_an_array_is_shown_by_its_name(path, review):
    record_named(path, spaces.Box(-1, 1, (2,)), ["lift", "grip"], [np.float32([0.5, -1])])
    panel = review().tab.locator(".panel.policy")
    expect(panel.locator(".gauge bdi")).to_have_text(["lift", "grip"])
    expect(panel.locator("output")).to_have_text(["0.5", "-1"])


@pytest.mark.parametrize(
    ("space", "names", "mask", "words"),
    [
        (spaces.Discrete(3, start=1), "abc", [0, 1, 0], "b"),
        (spaces.Discrete(3, start=1), "", [0, 1, 1], "all but 1"),
        (spaces.MultiDiscrete([2, 3]), "xy", [1, 1, 0, 0, 0], "x: all; y: none"),
    ],
)
def test_the_legal_actions_are_listed(space, names, mask, words, path, serve):
    info = {"action_mask": np.array(mask)}.copy
    episode = record_named(path, space, list(names), [space.sample()], info)
    assert ["legal", words] in serve().ask("Step", episode=episode, step=0)["details"]["notes"]


def test_many_unbounded_values_get_the_room_and_their_own_range(path, review, serve):
    actions = [np.full(6, angle, np.float32) for angle in (90, 91, 92)]
    record_named(path, spaces.Box(-np.inf, np.inf, (6,)), [], actions)
    expect(review().tab.locator(".panel:visible h3")).to_have_text(["policyin control"])
    chart = serve().ask("Histograms")["charts"][0]
    assert chart["labels"][::10] == ["90", "91", "92"]
    assert chart["shares"]["policy"][::10] == pytest.approx([1 / 3] * 3)


def test_the_page_follows_a_store_that_is_packed_or_put_back(stamped, review, tmp_path):
    backup = shutil.copytree(stamped, tmp_path / "backup")
    first, second, third = demoreel.open(stamped)
    record(stamped, [3])
    reviewer = review()
    reviewer.shows(first)
    demoreel.compact(stamped)
    demoreel.find_garbage(stamped, keep_days=0).delete()
    reviewer.sees(version="7")
    shutil.copytree(backup / "shards", stamped / "shards", dirs_exist_ok=True)
    for entry in sorted(stamped.glob("log/*"))[:3:-1]:
        entry.unlink()
    reviewer.sees(version="4")
    reviewer.lists(first, second, third)


def test_a_real_robots_joints_are_named_in_full_beside_a_large_camera(path, review):
    demoreel.import_episodes(public_data("lerobot-v21-partial"), path, size=(160, 120))
    episode, reviewer = demoreel.open(path)[0], review()
    tab, names = reviewer.tab, episode.spec.action_names
    reviewer.shows(episode)
    tab.get_by_role("button", name="observations").click()
    expect(tab.locator(f'.lane [title="{names[0]}"] output')).not_to_be_empty()
    expect(tab.locator("#observed dt").first).to_have_text(names[0])
    is_cut = "all => all.filter((e) => e.scrollWidth > e.clientWidth + 1).map((e) => e.innerText)"
    assert (
        tab.locator("#observed :is(dt, dd), .gauge > *, .lane :is(bdi, output)").evaluate_all(
            is_cut
        )
        == []
    )
    assert tab.locator("figure.large").bounding_box()["height"] > 250
