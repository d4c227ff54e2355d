"""Makes the fixtures that the current format lacks: `python tests/support/frozen.py`.

Each is an archive of `store/`, and of what that read as when it was written.
"""

import io
import json
import multiprocessing
import os
import shutil
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from PIL import Image

import demoreel
from bridges import serving, socket_env
from demoreel.dataset.annotation import masks
from demoreel.dataset.format.log import Log, entry_name
from demoreel.dataset.formats.importing.files.images import footage_of, with_blue_first
from demoreel.dataset.public import PublicStore
from demoreel.dataset.publishing.stores import store_changes
from demoreel.schemas import Declaration, Field, Scheme
from demoreel.schemas.commit import FORMAT
from envs import PictureEnv, SampleEnv, StampEnv, stamp_policy
from films import scene, shared_video
from panning import PAN, counting, write_counting
from readings import reading_of

FIXTURES = Path(__file__).parents[1] / "formats"
_SIDE, _STEPS = 16, 9


def wood():
    return gym.make("demoreel/Wood-v0", width=_SIDE, height=_SIDE, max_episode_steps=_STEPS)


def edited_store(path, frames):
    """One of each kind of commit, a checkpoint, and the journal of a writer that died."""
    env = wood()
    played = demoreel.collect_episodes(
        env, path, policy="expert", episodes=3, seed=0, frames=frames
    )
    taught = {"mode": "dagger", "policy": "random", "expert": "expert", "round": 1}
    (learner,) = demoreel.collect_episodes(env, path, seed=3, metadata={"rig": (1, 2)}, **taught)
    curator = demoreel.Curator(path)
    curator.drop(played[2])
    demoreel.compact(path)
    demoreel.find_garbage(path, keep_days=0).delete()
    branch = demoreel.branch(demoreel.open(path)[played[0].id], 4)
    demoreel.collect_episodes(branch, path, policy="random")
    curator.caption(played[0], 2, 6, "läuft zum Baum")
    curator.trim(played[0], 1, 7)
    curator.note(learner, "Two\nlines")
    curator.split(0.25)
    demoreel.relabel(curator.store[learner.id], reward=lambda episode: episode["rewards"] - 1)
    while curator.store.version <= 100:
        curator.tag(played[1], "passing")
        curator.undo()
    before = curator.store.version
    curator.drop(played[1])
    curator.restore(before)
    curator.tag(played[1], "keep")
    (last,) = demoreel.collect_episodes(env, path, policy="random", seed=4)
    curator.drop(last)
    _die_in(_record_and_die, path)


def _record_and_die(path):
    env = demoreel.Recorder(wood(), path)
    env.reset(seed=5)
    for _ in range(5):
        env.step(demoreel.Controls(move_z=1, yaw_delta=3))
    os._exit(1)


def diamond_store(path):
    """Actions that are kept as they were given, channels first, and a callback's commands."""
    task = {"custom_init_commands": ["/give @s log 3"]}
    env = gym.make("demoreel/Diamond-v0", size=(_SIDE, _SIDE), callbacks=task)
    demoreel.collect_episodes(env, path, policy="expert", seed=0, max_steps=_STEPS, frames="jpeg")


def spaces_store(path):
    """Every kind of space, every stream, legal actions, and an info that JSON cannot hold."""
    observations = spaces.Dict(
        arm=spaces.Tuple([spaces.Box(-1, 1, (2, 3)), spaces.Discrete(4, start=-1)]),
        grid=spaces.Box(0, 9, (16, 16), np.int16),
        said=spaces.Text(5),
        switches=spaces.MultiBinary(3),
    )
    actions = spaces.Dict(
        push=spaces.Box(-2, 2, (2,)), gear=spaces.MultiDiscrete([2, 3]), say=spaces.Text(4)
    )
    info = {"pair": (1, float("nan")), "raw": b"\xff", "big": 2**70, 7: np.arange(3)}
    env = SampleEnv(observations, actions, info.copy)
    with demoreel.Recorder(env, path, mode="dagger", human="a script in a human's place") as env:
        env.reset(seed=0)
        sample = env.action_space.sample
        env.step(demoreel.Decision("agent", sample()))
        env.step(demoreel.Decision("expert", sample(), expert=sample(), help_asked=True))
        env.step(demoreel.Decision("human", sample(), sample(), seen_step=1, goal={"x": 0.5}))


def takeover_store(path):
    """A person's steps that are no labels."""
    walk, nudge, rest = (demoreel.Controls(**c) for c in ({"move_z": 1}, {"yaw_delta": 0.3}, {}))
    with demoreel.Recorder(wood(), path, human="a script in a human's place") as env:
        env.reset(seed=0)
        for hands in (None, walk, rest, walk, nudge, rest, nudge, None):
            env.step(demoreel.Decision("human" if hands else "agent", walk, hands))


def unbounded_store(path):
    """The log codec, a rate, an idle action, and steps that say whether a person touched a key."""
    env = SampleEnv(action_space=spaces.Box(-np.inf, np.inf, (2,)))
    env.dt, env.declaration = 0.02, Declaration(idle_action=[0, 0])
    with demoreel.Recorder(env, path, mode="dagger") as env:
        env.reset(seed=0)
        for action, touched in (([170, -0.03], True), ([1, 1], False), ([0, 0], None)):
            env.step(demoreel.Decision("human", human=action, touched=touched))


def masked_store(path):
    env = SampleEnv(info=lambda: {"action_mask": np.array([True, False, True])})
    demoreel.collect_episodes(env, path, policy="random", seed=0)


def imported_store(path):
    """From a source that has no final observation."""
    env, origin = PictureEnv(_STEPS, front=(_SIDE, _SIDE, 3)), path.with_name("origin")
    demoreel.collect_episodes(env, origin, policy="random", episodes=2, seed=0)
    demoreel.export_episodes(origin, path.with_name("lerobot"), "lerobot")
    demoreel.import_episodes(path.with_name("lerobot"), path, frames="video")
    demoreel.Curator(path).trim(demoreel.open(path)[0].id, 0, 5)
    for name in ("origin", "lerobot"):
        shutil.rmtree(path.with_name(name))


def odd_store(path):
    """Grey, stacked and odd pictures, text that JSON refuses, and an edit that moves an episode."""
    shapes = {"grey/odd": (7, 9, 1), "stack": (2, 3, 5, 18)}
    frames = demoreel.frame_codec("video", quality=100, columns=[f"obs_{key}" for key in shapes])
    with demoreel.Recorder(PictureEnv(5, **shapes), path, frames=frames) as env:
        for seed in range(2):
            env.reset(seed=seed, options={"surrogate": "\udc80", "object": range(3)})
            for _ in range(5):
                env.step(1)
    demoreel.compact(path)
    packed = demoreel.open(path)
    demoreel.relabel(packed[1], reward=lambda episode: episode["rewards"] + 5)
    demoreel.Curator(path).restore(packed.version)


def merged_store(path):
    """Edits that came from another copy, and an episode that a relabelled copy replaced."""
    first, second, third = demoreel.collect_episodes(wood(), path, policy="expert", episodes=3)
    curator = demoreel.Curator(copy := shutil.copytree(path, path.with_name("copy")))
    curator.drop(first)
    curator.trim(second, 2, 7)
    demoreel.relabel(curator.store[third.id], reward=lambda episode: episode["rewards"] + 1)
    demoreel.merge(copy, path)
    shutil.rmtree(copy)


def published_store(path):
    """As a push makes it, of a trimmed episode of an env that had a credential."""
    env, origin = gym.make("demoreel/Wood-v0", width=_SIDE, height=_SIDE), path.with_name("origin")
    facts = {"max_steps": _STEPS, "metadata": {"api_key": "never stored"}}
    (episode,) = demoreel.collect_episodes(env, origin, policy="expert", seed=0, **facts)
    demoreel.Curator(origin).trim(episode, 2, 7)
    for change in store_changes(PublicStore(demoreel.open(origin), False), "a/b", {}, False, iter):
        for name, content in change.files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(
                content if isinstance(content, bytes) else content.read_bytes()
            )
    shutil.rmtree(origin)


def written_store(path):
    """From arrays: absent frames, names, layers, short edits, and a shared shard and journal."""
    rng = np.random.default_rng(0)
    scheme = Scheme("cart", (Field("push", "held"), Field("grip", "absolute", None)))
    with demoreel.Writer(path, fps=30, names={"joints": ["a", "b"]}, scheme=scheme) as writer:
        for number in range(12):
            frames = [*rng.integers(256, size=(3, 4, 4, 3), dtype=np.uint8), None]
            seen = {"front": frames, "joints": rng.random((4, 2))}
            actions = None if number == 1 else rng.random((3 + number % 2, 2), np.float32)
            writer.add(seen, actions, task="Push.", timestamps=np.arange(4) / 30, played_by="human")
    curator, (first, second) = demoreel.Curator(path), demoreel.open(path)[:2]
    curator.trim(first, 1)
    demoreel.annotate(path, "effort", lambda episode: float(episode["obs_joints"].sum()))
    demoreel.annotate(path, "speed", lambda episode: episode["obs_joints"][: len(episode), 0])
    demoreel.annotate(path, "features", lambda episode: episode["obs_joints"].repeat(40, axis=1))
    curator.trim(second, 1, 3)
    for step in range(2):
        curator.caption(second.id, step, step + 1, f"Step {step}")
    curator.uncaption(second.id, 0, 1)
    curator.set_task(second, "Pull.")
    curator.set_success(first, True)
    _die_in(_write_and_die, path)


def cameras_store(path):
    """A source's video in open groups, of which one is in two episodes."""
    shared_video(source := path.with_name("source"), [7, 6], "h264 open")
    demoreel.import_episodes(source, path)
    shutil.rmtree(source)


def predicted_store(path):
    """Colours and depths that are predicted, and tiles that are not."""
    depth = scene(0, 24, 32).sum(2, dtype=np.uint16) * 50
    seen = {"rgb": scene(0, 24, 32), "depth": depth, "metres": depth.astype(np.float32) / 1000}
    seen["tiles"] = np.tile(np.uint8([[[9, 200, 31], [77, 3, 140]]]), (24, 16, 1))
    with demoreel.Writer(path, frames="predicted") as writer:
        writer.add([seen, seen], np.ones((2, 1)))


def _write_and_die(path):
    writer = demoreel.Writer(path)
    for number in range(10):
        with writer.episode() as episode:
            episode.step({"front": None, "joints": [number, 0.0]}, [0.5, 1.0], reward=1)
        writer.flush() if number == 7 else None
    os._exit(1)


def _die_in(function, path):
    dying = multiprocessing.get_context("spawn").Process(target=function, args=(path,))
    dying.start()
    dying.join()


def lean(observation):
    return int(observation[2] > 0)


def dagger_store(path):
    """Beside it is the run's folder, with the baseline's checkpoint."""
    env = gym.make("CartPole-v1", max_episode_steps=_STEPS)
    settings = {"episodes": 1, "eval_episodes": 1, "baseline": {"updates": 50}}
    run = demoreel.run_dagger(env, path, rounds=1, expert=lean, **settings)
    demoreel.export_episodes(path, path.with_name("hf"), "hf")
    return {"policy": run.policy.policy_id}


def layered_store(path):
    """Layers of every type, some replaced, undone or too short, and a checkpoint that has them."""
    with demoreel.Writer(path, fps=10) as writer:
        first, second = (writer.add({"rgb": counting(n + 1)}, np.ones((n, 1))) for n in (4, 5))
    curator = demoreel.Curator(path)
    curator.trim(second, 1, 4)
    demoreel.annotate(path, "short", lambda episode: np.arange(len(episode)))
    curator.untrim(second)
    demoreel.annotate(path, "phase", lambda episode: ["früh", *["late"] * (len(episode) - 1)])
    demoreel.annotate(path, "verdict", lambda episode: "replaced")
    demoreel.annotate(path, "verdict", lambda episode: {"steps": len(episode), "fine": True})
    demoreel.annotate(path, "far", lambda e: e["obs_rgb"][..., 0] * np.uint16(300), holds="depth")
    curator.undo(demoreel.annotate(path, "undone", lambda episode: 1.5).version)
    demoreel.embed(path, "quick", every=2)
    curator.mark_object(first, 1, [(0.25, 0.5)], against=[(0.75, 0.5)], stop=3)
    _track_with_a_stand_in(path)
    demoreel.compact(path)
    demoreel.find_garbage(path, keep_days=0).delete()
    log = Log(path)
    log.checkpoints.save(log.read())
    curator.trim(first, 1)
    _die_in(_annotate_and_die, path)


def _track_with_a_stand_in(path):
    """In place of SAM, mask the left half of the picture in the rows 1 and 2."""
    tracker = SimpleNamespace(model=SimpleNamespace(name="a stand-in", digest="0"))

    def left_half(tracker, camera, episode):
        found = np.zeros((episode.observation_count, _SIDE, _SIDE), np.uint8)
        found[1:3, :, : _SIDE // 2] = 1
        return found

    with mock.patch.multiple(masks, tracker_of=lambda *_: tracker, _masks_of=left_half):
        demoreel.track_objects(path)


def _annotate_and_die(path):
    first = demoreel.open(path)[0].id
    demoreel.annotate(path, "late", lambda e: np.full(len(e), 7) if e.id == first else os._exit(1))


def scored_store(path):
    """Episodes of a vector env, with scores and the weights of their steps."""
    envs = gym.make_vec("CartPole-v1", 3, vectorization_mode="sync", max_episode_steps=4)
    demoreel.collect_episodes(envs, path, policy="random", episodes=12, seed=0)
    demoreel.compact(path)
    demoreel.find_garbage(path, keep_days=0).delete()
    demoreel.score(path)


def _numbers_in(batch):
    """Read the number of each window's first frame, which `counting` has drawn."""
    return np.asarray(batch["obs_rgb"][:, 0, 0, 0, 0], np.float32)


def mixed_store(path):
    """Recorded Dict actions, and videos that a model, an expert and nobody have labelled."""

    def panning(batch):
        numbers = _numbers_in(batch)
        return {
            "label_controls_lamp": numbers % 3,
            "label_controls_pan": np.column_stack([numbers, -numbers]) / 2,
            "confidence": 1 / (1 + numbers),
        }

    with demoreel.Writer(path, fps=10, action_space=PAN) as writer:
        actions = {"lamp": [2, 1], "pan": np.ones((2, 2))}
        writer.add({"rgb": counting(3), "joints": np.ones((3, 2))}, actions)
        ids = [writer.add({"rgb": counting(count), "joints": None}) for count in (5, 3, 2)]
    demoreel.label_actions(demoreel.open(path).select(ids[:2]), panning, least_confidence=0.3)
    taught = demoreel.open(path)[ids[1]]
    demoreel.annotate(taught, "expert_controls", lambda e: [{"lamp": 1, "pan": [0, 3]}] * len(e))


def videos_store(path):
    """Plain video, which takes its action space from a model's labels."""

    def turning(batch):
        turns = (demoreel.Controls(move_z=1, yaw_delta=n) for n in _numbers_in(batch).tolist())
        return np.stack([controls.to_array() for controls in turns])

    write_counting(path, 4)
    demoreel.label_actions(path, demoreel.OwnInverse(turning, wood()))


def crafted_store(path):
    """A model's actions that controls cannot express."""
    env = gym.make("demoreel/Diamond-v0", size=(_SIDE, _SIDE))
    craft = env.unwrapped.action_names.index("craft_planks")
    write_counting(path, 4)
    model = demoreel.OwnInverse(lambda batch: np.full(len(batch["mask"]), craft), env)
    demoreel.label_actions(path, model)


def levels_store(path):
    """The levels codec of a user's own scheme, in a store that `convert` has made."""
    steer = Field("steer", "delta", levels=(-5, 0, 5), most=30)
    scheme = Scheme("car", (Field("gas", "held", levels=(-1, 0, 1)), steer))
    with demoreel.Writer(origin := path.with_name("origin"), scheme=scheme) as writer:
        writer.add(np.zeros((3, 1)), np.float32([[1, 5], [-1, 0]]))
    demoreel.convert(origin, path, frames="lossless")
    shutil.rmtree(origin)


def bridged_store(path):
    """The vpt codec, a wrapper, and the facts of a game behind a socket."""
    with serving() as port, socket_env(port, width=_SIDE, height=_SIDE) as env:
        wrapped = gym.wrappers.ClipReward(env, -1, 1)
        settings = {"seed": 0, "max_steps": 2, "action_codec": "vpt"}
        demoreel.collect_episodes(wrapped, path, policy="random", **settings)


def rendered_store(path):
    """The survival codec, depth and segmentation that were drawn later, and a relabelled branch."""
    origin, settings = path.with_name("origin"), {"policy": "random", "max_steps": 2}
    (parent,) = demoreel.collect_episodes(
        wood(), origin, seed=0, frames="none", action_codec="survival", **settings
    )
    demoreel.collect_episodes(demoreel.branch(parent, 1), origin, **settings)
    demoreel.render(origin, path, depth=True, segmentation=True)
    demoreel.relabel(demoreel.open(path)[1], expert="expert")
    shutil.rmtree(origin)


def repaired_store(path):
    """An episode that ended in an error, a recovered one, an undrop, and a repaired log."""
    with suppress(demoreel.RolloutError):
        env = StampEnv(shape=(2, 2, 3), crash_at=2)
        demoreel.collect_episodes(env, path, policy=stamp_policy, seed=0)
    _die_in(_stamp_and_die, path)
    demoreel.recover(path)
    curator = demoreel.Curator(path)
    curator.drop(failed := curator.store[0].id)
    curator.undrop(failed)
    demoreel.collect_episodes(StampEnv(2, (2, 2, 3)), path, policy=stamp_policy, seed=2)
    entry = path / entry_name(demoreel.open(path).version)
    entry.write_bytes(entry.read_bytes()[:50])
    demoreel.repair(path)


def _stamp_and_die(path):
    env = demoreel.Recorder(StampEnv(shape=(2, 2, 3)), path)
    env.step(stamp_policy(env.reset(seed=1)[0]))
    os._exit(1)


def images_store(path):
    """A source's image files: JPEG, JPEG whose red and blue are swapped, and PNG."""

    def footage(kind, pixels):
        Image.fromarray(pixels).save(file := io.BytesIO(), kind)
        return footage_of(lambda: iter([file.getvalue()] * 2), 2, kind, None)

    orange = np.full((8, 8, 3), (250, 120, 10), np.uint8)
    seen = {"jpeg": footage("JPEG", orange), "png": footage("PNG", orange)}
    seen["swapped"] = with_blue_first(seen["jpeg"])
    frames = demoreel.frame_codec("source", columns=[f"obs_{key}" for key in seen])
    with demoreel.Writer(path, frames=frames) as writer:
        writer.add(seen, np.ones((1, 1)))


MAKERS = {
    **{
        frames: lambda path, frames=frames: edited_store(path, frames)
        for frames in ("lossless", "jpeg", "video", "none")
    },
    "diamond": diamond_store,
    "spaces": spaces_store,
    "takeover": takeover_store,
    "unbounded": unbounded_store,
    "masked": masked_store,
    "imported": imported_store,
    "odd": odd_store,
    "merged": merged_store,
    "published": published_store,
    "written": written_store,
    "cameras": cameras_store,
    "predicted": predicted_store,
    "dagger": dagger_store,
    "layered": layered_store,
    "scored": scored_store,
    "mixed": mixed_store,
    "videos": videos_store,
    "crafted": crafted_store,
    "levels": levels_store,
    "bridged": bridged_store,
    "rendered": rendered_store,
    "repaired": repaired_store,
    "images": images_store,
}


def freeze(make, archive):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        expected = make(path := folder / "store") or {}
        store = demoreel.open(path)
        versions = {store.version, *(v.number for v in demoreel.history(path)[7:12])}
        expected["versions"] = {v: reading_of(demoreel.open(path, v)) for v in sorted(versions)}
        expected["dropped"] = reading_of(demoreel.Curator(path).dropped)
        with tarfile.open(archive, "x:xz") as tar:
            for part in sorted(folder.iterdir()):
                tar.add(part, part.name, filter=_anonymous)
            expected["recovered"] = reading_of(_recovered(path))
            (folder / "expected.json").write_text(json.dumps(expected))
            tar.add(folder / "expected.json", "expected.json", filter=_anonymous)


def _recovered(path):
    ids = [record.id for record in demoreel.recover(path).episodes]
    return demoreel.open(path).select(ids)


def _anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    (FIXTURES / str(FORMAT)).mkdir(exist_ok=True)
    for name, maker in MAKERS.items():
        archive = FIXTURES / str(FORMAT) / f"{name}.tar.xz"
        if not archive.exists():  # None is made again.
            freeze(maker, archive)
