"""A marker is planted wherever something private can be, and all that was sent is searched."""

import io
import json
import shutil

import gymnasium as gym
import numpy as np
import pyarrow.parquet as pq
import pytest
from gymnasium import spaces

import demoreel
from demoreel import Curator, Decision, InputError
from demoreel.dataset.format import journal
from demoreel.schemas.privacy import Scrubber
from exports import FORMATS
from machine import run_process
from stores import assert_same, files_of

MARK, URL = "PRIVATE", "hf://datasets/me/open"
KEY, PASSWORD, SESSION = (f"{MARK}-{name}" for name in ("key", "password", "session"))
ADDRESS = f"https://me:{PASSWORD}@example.org/sim"
CREDENTIALS = {"api_key": KEY, "url": ADDRESS, "session_token": SESSION}
SHOWN = range(11, 22)  # Of 30 steps. A group of video has hidden frames on both sides.


class RemoteEnv(gym.Env):
    """In the steps that a test will hide, and all through seed 9, it sees private things."""

    observation_space = spaces.Dict(
        rgb=spaces.Box(0, 255, (16, 16, 3), np.uint8), said=spaces.Text(20, charset=f"{MARK}hi")
    )
    action_space = spaces.Discrete(3)

    def __init__(self, api_key=None, url=None, scene=None):
        assert (api_key, url) == (KEY, ADDRESS)
        self._scene = scene

    def reset(self, *, seed=None, options=None):
        assert options == {"session_token": SESSION, "level": 2}
        self._seed, self._step, self._total = seed, -1, 0
        return self.step(0)[::4]

    def step(self, action):
        self._step, self._total = self._step + 1, self._total + action
        is_private = self._seed == 9 or not SHOWN.start <= self._step <= SHOWN.stop
        picture = np.full((16, 16, 3), 250 if is_private else 60 + self._total, np.uint8)
        info = {"echo": f"sent {KEY}", "server": ADDRESS, "file": self._scene, "mood": "calm"}
        info |= {"events": [{"heard": MARK if is_private else "nothing"}]}
        seen = {"rgb": picture, "said": MARK if is_private else "hi"}
        return seen, 1.0, self._step == 30, False, info


gym.register("tests/Remote-v0", RemoteEnv, disable_env_checker=True)


def record(path, seeds, frames=None, **arguments):
    env = gym.make("tests/Remote-v0", api_key=KEY, url=ADDRESS, **arguments)
    facts = {"policy": f"/home/{MARK}/best.pt", "metadata": {"run": f"/tmp/{MARK}/3"}}
    with demoreel.Recorder(env, path, frames=frames, **facts if arguments else {}) as recorder:
        for seed in seeds:
            recorder.reset(seed=seed, options={"session_token": SESSION, "level": 2})
            for step in range(30):
                recorder.step(step % 3)
    return demoreel.open(path)


@pytest.fixture
def private(path, monkeypatch, request):
    """A packed store that has its credentials, as the first release wrote them."""
    with monkeypatch.context() as first_release:
        first_release.setattr(Scrubber, "record", lambda self, record: record)
        first_release.setattr(journal, "_ENVS_OWN", ())
        frames = getattr(request, "param", "lossless")
        first, dropped, last = record(path, [1, 9, 2], frames, scene=f"/home/{MARK}/scene.xml")
    assert KEY in str(first.env_args) + str(first["info"][0])
    curator = Curator(path)
    for episode in (first, last):
        curator.caption(episode, 0, 3, MARK)
        curator.caption(episode, 12, 14, "turns left")
        curator.note(episode, f"{MARK}: ask again")
        curator.trim(episode, SHOWN.start, SHOWN.stop)
    curator.undo(curator.tag(first, MARK))
    curator.tag(dropped, f"{MARK}-too")
    curator.drop(dropped)
    demoreel.compact(path)
    return demoreel.open(path), dropped.id


def marked(files, *markers):
    """The names of those that have a marker in their bytes, or in their decoded table."""
    found = []
    for name, data in files:
        if data[:4] == b"PAR1":
            table = pq.read_table(io.BytesIO(data))
            data += repr((table.to_pylist(), table.schema.metadata)).encode()
        found += [name] * any(marker.encode() in data for marker in markers)
    return found


def sent(hub):
    trees = (tree for repo in hub.repos.values() for tree in repo.commits.values())
    return [
        *hub.blobs.items(),
        *((name, data) for tree in trees for name, (data, _) in tree.items()),
    ]


def test_no_credential_is_written_and_replay_asks_for_each(path):
    (episode,) = record(path, [1])
    assert not marked(files_of(path).items(), KEY, PASSWORD, SESSION)
    assert episode.env_args == {"api_key": "***", "url": "https://***@example.org/sim"}
    given = {}
    for name, value in CREDENTIALS.items():
        (result,) = demoreel.replay_episodes(path, env_args=given)
        assert (result.status, f"--env-arg {name}=" in result.detail) == ("not replayable", True)
        given[name] = value
    assert demoreel.replay_episodes(path, env_args=given)[0].exact
    assert demoreel.render(path, path.with_name("drawn"), env_args=given).imported
    assert not marked(files_of(path.with_name("drawn")).items(), KEY, PASSWORD, SESSION)


def test_an_error_and_a_running_journal_have_no_credential_either(path):
    env = demoreel.Recorder(gym.make("tests/Remote-v0", api_key=KEY, url=ADDRESS), path)
    env.reset(seed=0, options={"session_token": SESSION, "level": 2})
    env.step(0)
    assert not marked(files_of(path).items(), KEY, PASSWORD, SESSION)
    env.fail(ConnectionError(f"{SESSION} was refused by {ADDRESS}"))
    env.close()
    assert demoreel.open(path)[0].error.endswith("*** was refused by https://***@example.org/sim")


@pytest.mark.parametrize("private", ["lossless", "jpeg", "video"], indirect=True)
def test_a_pushed_store_has_only_what_is_shown_and_still_replays(private, hub, tmp_path):
    store, dropped = private
    demoreel.push(store.path, "me/open", public=True)
    assert not marked(sent(hub), MARK, dropped, str(tmp_path))
    published = demoreel.open(URL)
    assert demoreel.check(URL).ok
    for episode, own in zip(published, store, strict=True):
        assert episode.untrimmed["obs_rgb"].max() < 100
        assert episode.captions == own.captions
        gaps = abs(episode["obs_rgb"].astype(int) - own["obs_rgb"])
        assert gaps.max() <= 3 * (store.spec.frames.name == "video")
        for name in set(own.keys()) - {"obs_rgb", "info"}:
            np.testing.assert_array_equal(episode[name], own[name], name)
    given = CREDENTIALS | {"scene": None}
    assert [result.exact for result in demoreel.replay_episodes(URL, env_args=given)] == [True] * 2
    demoreel.merge(URL, copy := tmp_path / "copy")
    assert Curator(copy).untrim(published[0].id) is None
    assert demoreel.render(copy, tmp_path / "drawn", env_args=given).skipped == []
    assert demoreel.open(tmp_path / "drawn")[0].untrimmed["obs_rgb"].max() < 100
    demoreel.merge(store, copy)
    assert_same(demoreel.open(copy), store)


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_has_only_what_is_shown(private, hub, tmp_path, format):
    store, dropped = private
    demoreel.export_episodes(store, out := tmp_path / "out", format)
    demoreel.push(out, "me/open", public=True)
    assert not marked([*files_of(out).items(), *sent(hub)], MARK, dropped, str(tmp_path))
    assert marked(sent(hub), "turns left")


def test_notes_go_only_when_asked_for_and_leave_again(private, hub, tmp_path):
    store, _ = private
    demoreel.export_episodes(store, tmp_path / "out", "hf", notes=True)
    assert marked(files_of(tmp_path / "out").items(), "ask again")
    demoreel.push(store.path, "me/open", notes=True)
    assert demoreel.open(URL)[0].note == store[0].note
    demoreel.push(store.path, "me/open")
    assert not marked(hub.repos["me/open"].files.items(), MARK)
    assert demoreel.check(URL).ok


@pytest.mark.parametrize("format", [[], ["--format", "hf"]])
def test_a_dry_run_shows_the_text_that_would_be_public(private, hub, format):
    said = run_process("push", private[0].path, "me/open", "--dry-run", *format).stdout
    for text in ("turns left", "calm", "sent ***", "level=2", "tests/Remote-v0", "imitation"):
        assert text in said
    assert MARK not in said
    assert not hub.changes()


def test_an_export_of_the_first_release_is_refused_if_it_would_leak(private, hub, tmp_path):
    demoreel.export_episodes(private[0], out := tmp_path / "out", "mp4", notes=True)
    manifest = json.loads((out / "demoreel.json").read_text())
    del manifest["notes"]
    (out / "demoreel.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=r"in the note of episode.*Export it again"):
        demoreel.push(out, "me/open")
    assert demoreel.push(out, "me/open", notes=True).uploaded


def test_a_store_that_the_first_release_pushed_is_replaced(private, hub, tmp_path):
    store, dropped = private
    demoreel.push(record(shutil.copytree(store.path, tmp_path / "any"), []).path, "me/open")
    files = files_of(store.path).items()
    hub.repos["me/open"].commit({str(f.relative_to(store.path)): (d, False) for f, d in files})
    demoreel.push(store.path, "me/open")
    assert not marked(hub.repos["me/open"].files.items(), MARK, dropped)
    assert (demoreel.check(URL).ok, len(demoreel.open(URL))) == (True, 2)


@pytest.mark.parametrize(
    ("mode", "script"), [("agent", "aaaaae"), ("dagger", "ah..ha"), ("human", "h...ha")]
)
def test_cutting_off_the_hidden_end_changes_no_label(path, mode, script):
    moves = {
        "a": Decision("agent", policy=0),
        "e": Decision("agent", policy=0, expert=1),
        "h": Decision("human", human=1, touched=True),
        ".": Decision("human", human=0, touched=False),
    }
    with demoreel.Recorder(gym.make("CartPole-v1"), path, mode=mode) as env:
        env.reset(seed=0)
        for move in script:
            env.step(moves[move])
    Curator(path).trim(demoreel.open(path)[0], 0, 3)
    demoreel.push(path, "me/open")
    assert (demoreel.open(URL)[0]["label_mask"] == demoreel.open(path)[0]["label_mask"]).all()
