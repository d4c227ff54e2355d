import json

import gymnasium as gym
import numpy as np
import pytest

import demoreel
from machine import run
from panning import PAN, panned, write_mp4, write_panned

pytestmark = pytest.mark.xdist_group("inverse")  # The tests share one trained model.


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It has the store `labelled`, and a model that the command has trained on it."""
    folder = tmp_path_factory.mktemp("inverse")
    write_panned(folder / "labelled", range(12))
    words = "--inverse", "--updates", 200, "--validation", 0.25, "--json"
    said = run("train", "labelled", "model.safetensors", *words, cwd=folder).stdout
    (folder / "said.json").write_text(said)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return demoreel.load_inverse(folder / "model.safetensors")


def r2(guessed, true):
    return 1 - np.mean((guessed - true) ** 2) / true.var()


def test_it_learns_choices_and_amounts_and_the_command_reports_them(folder, model):
    said = json.loads((folder / "said.json").read_text())
    scores = said["validation"]
    assert (said["model"], said["episodes"]) == (model.model_id, 12 - scores["steps"] // 40)
    assert list(scores["f1"]) == ["lamp=0", "lamp=1", "lamp=2"]
    assert min(scores["f1"].values()) > 0.8
    assert min(scores["r2"]["pan 0"], scores["r2"]["pan 1"]) > 0.9


@pytest.mark.parametrize(("side", "split"), [(32, 1), (80, 3)])
def test_it_labels_an_mp4_of_its_own_size_and_rate_or_a_larger_and_faster_one(
    folder, path, tmp_path, side, split
):
    frames, actions = panned(100, side=side, split=split)
    demoreel.import_episodes(write_mp4(tmp_path / "in/a.mp4", frames, 10 * split), path)
    run("annotate", path, "actions", "--model", folder / "model.safetensors")
    (episode,) = demoreel.open(path)
    assert episode["label_mask"].tolist() == [True] * 40 * split + [False]
    assert r2(episode["label_controls_pan"][:-1], actions["pan"].repeat(split, 0)) > 0.9
    assert np.mean(episode["label_actions_lamp"][:-1] == actions["lamp"].repeat(split)) > 0.8


def test_slow_or_tiny_video_is_refused_by_name(model, path, tmp_path):
    with demoreel.Writer(path) as writer:
        slow, _ = (writer.add({"rgb": panned(fps, 4)[0]}, fps=fps) for fps in (5, 10))
    done = demoreel.label_actions(path, model)
    assert len(done.annotated) == len(done.skipped) == 1
    assert f"{slow}: it has 5 frames a second, and the model needs 10" in done.skipped[0]
    with demoreel.Writer(tmp_path / "tiny") as writer:
        writer.add({"rgb": panned(0, 4, side=12)[0]})
    with pytest.raises(demoreel.InputError, match="are 12x12, which is under half of the 32x32"):
        demoreel.label_actions(tmp_path / "tiny", model)


def test_the_audit_names_the_stretch_whose_labels_are_anothers(folder, path):
    with demoreel.Writer(path, fps=10, action_space=PAN) as writer:
        writer.add({"rgb": (sound := panned(101))[0]}, sound[1])
        frames, actions = panned(102, 60)
        actions["pan"][20:40] = -actions["pan"][20:40]
        spoiled = writer.add({"rgb": frames}, actions)
    assert demoreel.audit(path) == []
    said = run("audit", path, "--model", folder / "model.safetensors", "--json", status=1).stdout
    (found,) = json.loads(said)["findings"]
    assert (found["episode_id"], found["kind"]) == (spoiled, "mislabelled")
    assert abs(found["start"] - 20) + abs(found["stop"] - 40) < 12
    assert "pan" in found["detail"]
    assert demoreel.audit(path, model=folder / "model.safetensors", skip="mislabelled") == []


def test_a_checkpoint_of_the_other_kind_is_refused(folder, tmp_path):
    with pytest.raises(demoreel.InputError, match="it is an inverse model"):
        demoreel.load_policy(folder / "model.safetensors")
    demoreel.train_baseline(folder / "labelled", updates=1).save(tmp_path / "policy.safetensors")
    with pytest.raises(demoreel.InputError, match=r"it is a policy.*train --inverse"):
        demoreel.load_inverse(tmp_path / "policy.safetensors")


def test_it_never_learns_from_a_models_labels(model, path):
    with demoreel.Writer(path, fps=10) as writer:
        writer.add({"rgb": panned(0, 4)[0]})
    demoreel.label_actions(path, model)
    with pytest.raises(demoreel.InputError, match="actions of its own"):
        demoreel.train_inverse(path)


@pytest.mark.parametrize(
    "space",
    [
        gym.spaces.Discrete(3, start=-1),
        gym.spaces.MultiBinary(2),
        gym.spaces.Box(0, 1000, (2, 2), np.int32),
        gym.spaces.Tuple((gym.spaces.MultiDiscrete([2, 4]), gym.spaces.Box(1, 2, ()))),
    ],
    ids=str,
)
def test_the_labels_of_any_space_are_actions_of_that_space(path, space):
    space.seed(0)
    frames = panned(0, 6, side=16)[0][..., 0]  # Grey, with no axis for channels.
    with demoreel.Writer(path, action_space=space) as writer:
        with writer.episode() as episode:
            for frame in frames:
                episode.step(frame, space.sample())
        video = writer.add(frames)
    demoreel.label_actions(path, demoreel.train_inverse(path, updates=1))
    store = demoreel.open(path)
    labels = [store[video][column.name][0] for column in store.spec.actions_of("label")]
    assert space.contains(store.spec.env_action(labels if labels[1:] else labels[0]))


def test_workers_label_as_one_process_does(model, path):
    with demoreel.Writer(path, fps=10) as writer:
        for seed in range(3):
            writer.add({"rgb": panned(seed, 8)[0]})
    demoreel.label_actions(path, model)
    alone = [episode["model_controls"] for episode in demoreel.open(path)]
    assert len(demoreel.label_actions(path, model, replace=True, workers=2).annotated) == 3
    np.testing.assert_allclose([e["model_controls"] for e in demoreel.open(path)], alone, atol=1e-5)


def test_it_tells_the_experts_keys_and_turns_in_unseen_worlds(path):
    env = gym.make("demoreel/Wood-v0")
    played = demoreel.collect_episodes(env, path, policy="expert", episodes=12, seed=0)
    model = demoreel.train_inverse(played[:9], updates=300)
    scores = demoreel.evaluate_inverse(played[9:], model)
    assert min(scores.f1["forward"], scores.f1["attack"]) > 0.85
    assert min(scores.r2["yaw_delta"], scores.r2["pitch_delta"]) > 0.75
    attack = [model.values.each[at].name for at in model.values.choices].index("attack")
    best_tile = model.network.tiles.running_loss[:, attack].argmin()
    assert best_tile == 15  # The bottom right, where the hand swings.
