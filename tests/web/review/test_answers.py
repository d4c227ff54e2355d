"""The server's side, with no browser."""

import base64
import io
import os

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from PIL import Image

import demoreel
from envs import PictureEnv, SampleEnv, stamp
from stores import flip, record

EVERY_READING = ("Lanes", "Plots", "Audit")


def decoded(data):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(data))))


def listed(server, **fields):
    return [row["number"] for row in server.ask("Rows", **fields)["rows"]]


def test_only_the_link_itself_is_answered(stamped, serve):
    server = serve()
    drop = b'{"verdict": "drop", "id": "%s"}' % demoreel.open(stamped)[0].id.encode()
    for headers in ({"Origin": "http://elsewhere.invalid"}, {"Host": "elsewhere.invalid"}):
        assert server.post("Judge", drop, **headers).status == 403
    with server.post("Setup", b"{}") as reply:
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
    server.page.url = server.page.url.rsplit("/", 2)[0] + "/guess/"
    assert server.post("Judge", drop).status == 403
    assert len(demoreel.open(stamped)) == 3


def test_a_wrong_id_filter_or_range_is_refused_by_name_and_commits_nothing(stamped, serve):
    server, store = serve(), demoreel.open(stamped)
    episode, everyone = store[0], {"selection": {"where": "lenght < 6"}, "version": store.version}
    too_long = {"id": episode.id, "offset": 2, "length": 5}
    for question, fields, words in [
        ("Facts", {"id": "nobody"}, "no episode 'nobody'"),
        ("Judge", {"verdict": "keep", "id": "nobody"}, "no episode 'nobody'"),
        ("Judge", {"verdict": "drop"}, "one episode's id, several, a batch"),
        ("Judge", {"verdict": "drop", "batch": everyone}, "Did you mean 'length'"),
        ("Judge", {"verdict": "drop", "batch": everyone | {"version": 99}}, "99"),
        ("Tag", {"id": episode.id, "add": ["fine", " "]}, "blank"),
        ("Judge", {"verdict": "erase", "id": episode.id}, "erase"),
        ("Trim", {"episode": episode, "start": 2, "stop": 6}, "not 6"),
        ("Trim", {"episode": episode, "start": 3, "stop": 3}, "not 3"),
        ("Trim", {"episode": too_long, "start": 0, "stop": 5}, "recorded with 5 steps"),
        ("Caption", {"episode": episode, "start": -1, "stop": 3, "text": "a"}, "not -1"),
        ("Caption", {"episode": episode, "start": 0, "stop": 3, "text": ""}, "blank"),
        ("Note", {"episode": episode, "text": "a" * 10_001}, "10,000 characters"),
        ("Undo", {"version": 99}, "not 99"),
        ("Step", {"episode": episode, "step": 6}, "steps 0 to 5, not 6"),
        ("Step", {"episode": episode, "step": 0, "cameras": ["obs_rbg"]}, "'obs_rgb'"),
        ("Rows", {"sort": "colour"}, "Cannot sort by 'colour'"),
        ("Rows", {"count": 10**6}, "count"),
        ("TakeOver", {"episode": episode, "step": 9}, "not 9"),
    ]:
        assert words in server.refusal(question, **fields)
    assert server.post("Note", b"\xff{").status == 400
    assert demoreel.open(stamped).version == store.version


def test_sorting_keeps_ties_in_order_and_puts_the_unknown_last(path, serve):
    store = record(path, [2, 0, 1, 3])
    curator = demoreel.Curator(path)
    curator.tag(store[2], "a"), curator.tag(store[1], "b"), curator.drop(store[3])
    server = serve()
    assert listed(server, sort="length") == [1, None, 2, 0]
    assert listed(server, sort="length", descending=True) == [0, 2, 1, None]
    assert listed(server, sort="tags") == [2, 1, 0, None]
    assert listed(server, sort="tags", descending=True) == [1, 2, 0, None]
    assert listed(server, selection={"where": "length == 5"}) == [1]
    assert listed(server, selection={"where": "length == 5", "show": "dropped"}) == [None]
    assert listed(server, selection={"show": "dropped"}) == [None]
    assert server.ask("Rows", sort="length", find=store[0].id, count=0)["found"] == 3
    for fact in server.ask("Setup")["sortable"]:
        assert set(listed(server, sort=fact)) == {0, 1, 2, None}
        assert listed(server, sort=fact, selection={"where": "length > 9"}) == []


def test_a_seed_too_large_for_javascript_is_sent_as_text(path, serve):
    episode = record(path, [2**64 - 1])[0]
    server = serve()
    assert server.ask("Rows")["rows"][0]["seed"] == str(2**64 - 1)
    assert ["seed", str(2**64 - 1)] in server.ask("Facts", id=episode.id)["others"]


def test_a_stale_tab_still_gets_and_edits_the_frames_that_it_means(stamped, serve):
    server, stale = serve(), demoreel.open(stamped)[2]
    server.ask("Trim", episode=stale, start=2, stop=7)
    server.ask("Note", episode=stale, text="first")
    frame = server.ask("Step", episode=stale, step=1, cameras=["obs_rgb"])["pictures"]["obs_rgb"]
    np.testing.assert_array_equal(decoded(frame["data"]), stamp(2, 1))
    server.ask("Caption", episode=stale, start=3, stop=5, text="here")
    server.ask("Note", episode=stale, text="second")
    now = demoreel.open(stamped)[2]
    assert now["obs_state"][:-1][now["caption"] == "here", 1].tolist() == [3, 4]
    assert now.note == "first\nsecond"


def test_a_batch_spares_episodes_that_came_after_it_was_counted(stamped, serve):
    server = serve()
    counted = server.ask("Rows")["version"]
    record(stamped, [3])
    assert server.ask("News")["episodes"] == 4
    server.ask("Judge", verdict="drop", batch={"selection": {}, "version": counted})
    assert [episode.seed for episode in demoreel.open(stamped)] == [3]


def test_keeping_and_dropping_each_reverse_the_other_and_undo_as_one(stamped, serve):
    server, key = serve(), demoreel.open(stamped)[0].id

    def state():
        facts = server.ask("Facts", id=key)
        return facts["dropped"], facts["tags"]

    server.ask("Judge", verdict="keep", id=key)
    version = server.ask("Judge", verdict="drop", id=key)
    assert state() == (True, [])
    server.ask("Undo", version=version["number"])
    assert state() == (False, ["keep"])


def test_the_page_follows_a_store_through_compaction_and_gc(stamped, serve):
    server, (gone, kept, _) = serve(), demoreel.open(stamped)
    server.ask("Judge", verdict="drop", id=gone.id)
    demoreel.compact(stamped)
    assert gone.id in demoreel.find_garbage(stamped, keep_days=0).delete()
    server.ask("News")
    assert listed(server) == [0, 1]
    frame = server.ask("Step", episode=kept, step=4, cameras=["obs_rgb"])["pictures"]["obs_rgb"]
    np.testing.assert_array_equal(decoded(frame["data"]), stamp(1, 4))


@pytest.mark.parametrize("frames", ["lossless", "jpeg", "video"])
def test_a_frame_is_the_one_that_the_store_gives_in_any_order(frames, path, serve):
    env = PictureEnv(9, rgb=(32, 48, 3))
    (episode,) = demoreel.collect_episodes(env, path, policy="random", frames=frames)
    server = serve()
    for step in (7, 2, 9, 3, 3, 0):
        given = server.ask("Step", episode=episode, step=step, cameras=["obs_rgb"])["pictures"]
        np.testing.assert_array_equal(decoded(given["obs_rgb"]["data"]), episode["obs_rgb"][step])


CAMERAS = {
    "photo": (spaces.Box(0, 255, (3, 20, 30), np.uint8), "colour", [20, 30]),
    "floats": (spaces.Box(0, 1, (20, 30, 3)), "colour", [20, 30]),
    "history": (spaces.Box(0, 255, (2, 20, 30, 3), np.uint8), "colour", [20, 60]),
    "atari": (spaces.Box(0, 255, (4, 20, 30), np.uint8), "grey", [40, 60]),
    "depth": (spaces.Box(0, np.inf, (20, 30, 1)), "depth", [20, 30]),
    "wrist_depth": (spaces.Box(0, 65535, (20, 30), np.uint16), "depth", [20, 30]),
    "segmentation": (spaces.Box(-1, 1000, (20, 30), np.int32), "labels", [20, 30]),
    "mask": (spaces.MultiBinary((20, 30)), "labels", [20, 30]),
    "symbols": (spaces.Box(0, 255, (7, 7, 3), np.uint8), "labels", [7, 21]),
    "voxels": (spaces.Box(0, 9, (7, 7, 7), np.int16), "labels", [21, 21]),
}


def test_every_kind_of_grid_is_a_camera(path, serve):
    seen = spaces.Dict({name: space for name, (space, _, _) in CAMERAS.items()})
    (episode,) = demoreel.collect_episodes(SampleEnv(seen), path, policy="random", seed=0)
    server = serve()
    cameras = {camera["name"]: camera for camera in server.ask("Setup")["cameras"]}
    columns = [camera["column"] for camera in cameras.values()]
    pictures = server.ask("Step", episode=episode, step=1, cameras=columns)["pictures"]
    for name, (_, kind, size) in CAMERAS.items():
        picture = decoded(pictures[f"obs_{name}"]["data"])
        assert (cameras[name]["kind"], cameras[name]["size"]) == (kind, size)
        assert picture.shape == (*size, 3)
        assert picture.std() > 10
    photo = decoded(pictures["obs_photo"]["data"])
    np.testing.assert_array_equal(photo, episode["obs_photo"][1].transpose(1, 2, 0))
    brightness = decoded(pictures["obs_depth"]["data"]).sum(axis=2).ravel()
    depths = episode["obs_depth"][1].ravel()
    assert brightness[depths.argmin()] > brightness[depths.argmax()]
    value = server.ask("Pixel", episode=episode, step=1, camera="obs_segmentation", x=1, y=0.26)
    assert value == f"x 29, y 5: {episode['obs_segmentation'][1, 5, 29]}"


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(3, start=-1),
        spaces.Discrete(1000),
        spaces.Box(-np.inf, np.inf, (2, 40)),
        spaces.Box(0, 0, ()),
        spaces.MultiBinary(3),
        spaces.Text(5),
        spaces.Tuple(
            [spaces.MultiDiscrete([2, 3]), spaces.Dict(a=spaces.Box(0, 9, (1,), np.uint8))]
        ),
    ],
    ids=str,
)
def test_any_space_can_be_reviewed(space, path, serve):
    odd = {"events": {"a": np.arange(3)}, "reward_terms": {"b": "\ud800"}, "commands": 5, 1: b"x"}
    env = SampleEnv(space, space, lambda: odd)
    players = {"mode": "dagger", "policy": "random", "expert": "random"}
    (episode,) = demoreel.collect_episodes(env, path, **players, seed=0)
    server = serve()
    dials = server.ask("Setup")["dials"]
    streams = server.ask("Step", episode=episode, step=1, info=True)["details"]["streams"]
    assert {name: len(s["dials"]) for name, s in streams.items()} == dict.fromkeys(
        ("policy", "expert", "executed"), len(dials)
    )
    for question in EVERY_READING:
        server.ask(question, episode=episode)
    assert decoded(server.ask("Thumbnail", episode=episode, step=0)).ndim == 3
    charts = server.ask("Histograms")["charts"]
    assert [chart["title"] for chart in charts] == [dial["name"] for dial in dials]
    for shares in (own for chart in charts for own in chart["shares"].values()):
        assert sum(shares) == pytest.approx(1)


def test_the_overview_counts_what_is_not_dropped(path, serve):
    env = gym.make("tests/Stamp-v0")
    demoreel.collect_episodes(env, path, policy="random", episodes=3, seed=0, round=0, max_steps=5)
    later = demoreel.collect_episodes(env, path, policy="random", episodes=3, seed=0, round=1)
    demoreel.Curator(path).drop(later[2])
    server = serve()
    figures = server.ask("Overview")
    assert (figures["episodes"], figures["steps"], figures["rate"]) == (5, 26, 0.6)
    assert [(r["round"], r["rate"]) for r in figures["rounds"]] == [(0, 1 / 3), (1, 1)]
    assert figures["lengths"]["counts"] == {
        "success": [2, 1],
        "failure": [2, 0],
        "no outcome": [0, 0],
    }
    assert server.ask("Overview", selection={"show": "dropped"})["steps"] == 7
    assert server.ask("Overview", selection={"where": "round == 5"})["episodes"] == 0
    assert server.ask("Histograms", selection={"where": "round == 5"})["charts"] == []


def test_histograms_keep_the_streams_apart_and_pass_over_damage(path, serve):
    players = {"mode": "dagger", "policy": lambda _: 0, "expert": lambda _: 2, "beta": 0}
    first, _ = demoreel.collect_episodes(SampleEnv(), path, **players, episodes=2)
    flip(path / "shards" / first.id / "steps.parquet", 100)
    figures = serve().ask("Histograms")
    assert figures["charts"][0]["shares"] == {"policy": [1, 0, 0], "expert": [0, 0, 1]}
    assert (figures["episodes"], figures["sources"]) == (1, [["agent", 3]])
    assert first.id in figures["problems"][0]


def test_a_store_that_may_not_be_written_is_viewed_read_only(stamped, serve, monkeypatch):
    if os.geteuid() == 0:  # Root may write anywhere.
        monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    (stamped / "log").chmod(0o555)
    before = {file: file.stat().st_mtime_ns for file in stamped.rglob("*")}
    server, episode = serve(), demoreel.open(stamped)[0]
    assert server.ask("News")["episodes"] == 3
    assert not server.ask("Step", episode=episode, step=0, cameras=["obs_rgb"])["problems"]
    assert "may not write" in server.refusal("Judge", verdict="drop", id=episode.id)
    assert "may not write" in server.refusal("TakeOver", episode=episode, step=0)
    assert before == {file: file.stat().st_mtime_ns for file in stamped.rglob("*")}
