"""What becomes of a model's labels. The models here are functions that read a frame's number."""

import json

import gymnasium as gym
import numpy as np
import pytest
import torch

import demoreel
from demoreel.schemas import CONTROL_NAMES
from hub import standing_in
from machine import run
from panning import counting, write_counting, write_mp4

YAW, FORWARD, DROP = map(CONTROL_NAMES.index, ("yaw_delta", "move_z", "drop"))


def turning(batch):
    """It walks, drops an item, and turns a degree for each frame that has passed."""
    numbers = batch["obs_rgb"][:, :, 0, 0, 0].float()
    controls = torch.from_numpy(demoreel.Controls(move_z=1, drop=True).to_array())
    controls = controls.repeat(len(numbers), 1)
    controls[:, YAW] = numbers[:, 1] - numbers[:, 0]
    return {"label_controls": controls, "confidence": 1 / (1 + numbers[:, 0])}


@pytest.fixture(scope="module")
def env():
    return gym.make("demoreel/Wood-v0", width=16, height=16)


@pytest.fixture
def played(env, tmp_path):
    path = tmp_path / "played"
    demoreel.collect_episodes(env, path, policy="random", seed=0, max_steps=5)
    return path


@pytest.fixture
def model(env):
    return demoreel.OwnInverse(turning, env)


@pytest.fixture
def videos(path, model):
    write_counting(path, 6, 7)
    demoreel.label_actions(path, model)
    return path


@pytest.fixture
def mixed(played, videos):
    assert demoreel.merge(videos, played).skipped == []
    return played


def assert_labelled(episode):
    assert episode.labelling_model == "turning"
    assert episode["label_mask"].tolist() == [True] * (len(episode) - 1) + [False]
    assert (episode["label_controls"][:-1, [YAW, FORWARD]] == 1).all()
    assert np.isnan(episode["executed_controls"]).all()


def test_plain_video_gets_labels_and_the_models_actions_until_they_are_undone(path, model, env):
    write_counting(path, 6, 300 - 45)
    before, done = demoreel.open(path).spec, demoreel.label_actions(path, model)
    store = demoreel.open(path)
    for episode in store:
        assert_labelled(episode)
    assert store[0]["model_confidence"] == pytest.approx([1, 1 / 2, 1 / 3, 1 / 4, 1 / 5, 0])
    assert store.spec.env_action(store[0]["label_actions"][0]).move_z == 1
    assert (store.spec.action_space.to_gym(), store.spec.bare) == (env.action_space, before)
    assert demoreel.check(path).ok
    assert demoreel.label_actions(path, model).already_there == done.annotated == store.ids
    run("undo", path, done.version)
    assert (demoreel.open(path).spec, demoreel.open(path)[0].labelling_model) == (before, None)


def test_recorded_labels_are_never_replaced(played, model, tmp_path):
    with pytest.raises(demoreel.InputError, match="a model never replaces those"):
        demoreel.label_actions(played, model)
    before = demoreel.open(played)[0]["label_controls"]
    file = write_mp4(tmp_path / "in/a.mp4", counting(6, 32) * 20, 20)
    assert "--size 16x16 --fit crop" in run("import", file, played, status=2).stdout
    added = demoreel.import_episodes(file, played, size=16).imported
    assert demoreel.label_actions(played, turning, replace=True).annotated == added
    recorded, video = demoreel.open(played)
    np.testing.assert_array_equal(recorded["label_controls"], before)
    assert (recorded.labelling_model, video.labelling_model) == (None, "turning")
    assert not video.present("obs_pose").any()
    demoreel.annotate([video], "expert_controls", lambda e: np.zeros((len(e), 16), np.float32))
    assert not demoreel.open(played)[1]["label_controls"].any()


def test_unsure_steps_have_no_label_and_labels_follow_a_trim(videos, model):
    demoreel.label_actions(videos, model, least_confidence=0.25)
    demoreel.Curator(videos).trim(demoreel.open(videos)[1], 2, 6)
    assert demoreel.open(videos)[1]["label_mask"].tolist() == [True, True, False, False]


@pytest.mark.parametrize("fps", [30, 60])
def test_faster_video_shares_each_turn_and_presses_a_key_once(path, model, fps):
    write_counting(path, fps + 1, fps=fps)
    demoreel.label_actions(path, model)
    labels = demoreel.open(path)[0]["label_controls"][:-1]
    assert (labels[:, [YAW, FORWARD]] == 1).all()
    assert labels[:, DROP].sum() == 20


def test_a_long_video_is_cut_into_windows_with_no_seam(path):
    with demoreel.Writer(path, action_space=gym.spaces.Box(0, 999, (4,))) as writer:
        writer.add({"rgb": np.concatenate([counting(200), counting(100)])})

    def seen(batch):
        return torch.cat([batch["obs_rgb"][:, :, 0, 0, 0], batch["mask"].sum(1, keepdim=True)], 1)

    demoreel.label_actions(path, demoreel.OwnInverse(seen, window=[-2, 0, 3]))
    wanted = np.arange(299)[:, None] + [-2, 0, 3]
    expected = np.column_stack([wanted.clip(0, 299) % 200, (wanted == wanted.clip(0, 299)).sum(1)])
    np.testing.assert_array_equal(demoreel.open(path)[0]["label_controls"][:-1], expected)


def test_actions_that_controls_cannot_say_are_kept(path, tmp_path):
    env = gym.make("demoreel/Diamond-v0", size=(16, 16))
    demoreel.collect_episodes(env, path, policy="random", seed=0, max_steps=3)
    demoreel.import_episodes(write_mp4(tmp_path / "in/a.mp4", counting(5), 40), path)
    craft = env.unwrapped.action_names.index("craft_planks")

    def crafting(batch):
        assert batch["obs_image"].shape[1:] == (2, 3, 16, 16)
        return torch.full((len(batch["mask"]),), craft)

    demoreel.label_actions(path, crafting)
    assert demoreel.open(path)[1]["label_actions"].tolist() == [craft, 0, craft, 0, -1]
    demoreel.label_actions(path, demoreel.train_inverse(path, updates=1))
    assert demoreel.open(path)[1]["label_actions"][0] in demoreel.open(path)[0]["executed_actions"]


def test_the_loader_serves_them_beside_recorded_ones_and_can_weigh_them(played, videos):
    weights, keys = demoreel.StepWeights(column="model_confidence"), ["obs_rgb", "label_actions"]
    apart = demoreel.WindowDataset([played, videos], keys=keys, weights=weights)[:]
    assert apart["weight"][:8, 0].tolist() == pytest.approx([1] * 6 + [1 / 2, 1 / 3])
    assert apart["mask"].sum() == 5 + 5 + 6
    demoreel.merge(videos, played)
    together = demoreel.WindowDataset(played, keys=keys, weights=weights)[:]
    assert all(torch.equal(together[key], apart[key]) for key in [*keys, "weight", "mask"])
    assert len(demoreel.WindowDataset(videos, skip=["idle", "unlabelled"])) == 11


def test_a_policy_learns_them_from_larger_faster_video(played, path, model, env, tmp_path):
    with demoreel.Writer(path, fps=40) as writer:
        writer.add({"rgb": counting(100, 32)})
    words = "train", played, tmp_path / "policy.safetensors", "--with", path
    assert "Label its video first" in run(*words, status=2).stderr
    demoreel.label_actions(path, model)
    policy = demoreel.train_baseline([played, path], updates=60)
    policy.check_env(env)
    action = policy({"rgb": counting(50)[-1]})
    assert (action.move_z, action.drop, action.yaw_delta > 0) == (1, True, True)
    demoreel.train_baseline(path, updates=1).save(tmp_path / "alone.safetensors")
    assert demoreel.load_policy(tmp_path / "alone.safetensors").network.spec.controls == "minecraft"


def test_copies_keep_them_and_the_store_still_takes_video(videos, tmp_path):
    demoreel.merge(videos, tmp_path / "merged")
    demoreel.convert(videos, tmp_path / "converted", frames="jpeg", size=24)
    demoreel.convert(videos, tmp_path / "plain", frames="jpeg")
    (added,) = write_counting(videos, 8)
    assert demoreel.compact(videos).episodes
    assert not demoreel.open(videos)[added]["label_mask"].any()
    for path in (videos, *(tmp_path / name for name in ("merged", "converted", "plain"))):
        assert_labelled(demoreel.open(path)[0])
        assert demoreel.open(path).spec.bare.action_leaves == ()
        assert demoreel.check(path).ok


def test_labels_of_other_actions_are_refused_or_left_unused(videos, model, tmp_path):
    with demoreel.Writer(other := tmp_path / "other") as writer:
        writer.add({"rgb": counting(4)}, np.zeros((4, 16), np.float32))
    demoreel.merge(videos, other)
    assert not demoreel.open(other)[1]["label_mask"].any()
    with pytest.raises(demoreel.InputError, match="The model gives other actions"):
        demoreel.label_actions(other, model)


@pytest.mark.parametrize("kind", ["videos", "mixed"])
def test_ls_and_the_card_say_so_and_an_export_imports_back(kind, request, tmp_path):
    store = request.getfixturevalue(kind)
    assert run("ls", store).stdout.count("model-labelled (turning)") == 2
    assert json.loads(run("ls", store, "--json").stdout)[-1]["labelling_model"] == "turning"
    assert demoreel.export_episodes(store, tmp_path / "hf", "hf").notes == []
    card = (tmp_path / "hf/README.md").read_text()
    assert "Model-labelled episodes: 2." in card
    assert "| inverse model (model-labelled) | `turning` | 0 | 11 |" in card
    demoreel.import_episodes(tmp_path / "hf", tmp_path / "back")
    assert_labelled(demoreel.open(tmp_path / "back")[demoreel.open(store).ids[-1]])


def test_a_pushed_store_keeps_them_and_its_card_says_so(videos, monkeypatch, tmp_path):
    with standing_in(monkeypatch, tmp_path) as hub:
        demoreel.push(videos, "me/videos")
        assert_labelled(demoreel.open("hf://datasets/me/videos")[0])
    assert b"Model-labelled episodes: 2." in hub.repos["me/videos"].files["README.md"]


@pytest.mark.parametrize("format", ["lerobot", "robomimic", "minari"])
def test_other_formats_take_them_as_actions(videos, format, tmp_path):
    demoreel.export_episodes(videos, tmp_path / "out", format)
    demoreel.import_episodes(tmp_path / "out", tmp_path / "back")
    actions = np.concatenate([episode["actions"] for episode in demoreel.open(tmp_path / "back")])
    assert actions[:, FORWARD].tolist() == [1] * 11


def test_the_command_takes_a_model_by_name(played, path, tmp_path):
    write_counting(path, 6)
    (tmp_path / "mine.py").write_text(
        "import torch\n\n\ndef idle(batch):\n"
        "    assert batch['obs_rgb'].shape[1:] == (4, 24, 24, 3)\n"
        "    return torch.zeros(len(batch['mask']), 16)\n"
    )
    words = "annotate", path, "actions", "--model", f"{tmp_path}/mine.py:idle"
    assert "--like" in run(*words, status=2).stderr
    said = run(*words, "--like", played, "--window", "-1:2", "--size", 24).stdout
    assert "Gave model labels to 1 episode" in said
    assert "Give --model" in run("annotate", path, "actions", status=2).stderr


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (torch.zeros(5, 3), r"must have the shape \(5, 16\)"),
        (torch.full((5, 16), torch.nan), "holds NaN"),
        (torch.full((5, 16), 20), "gave 20 for hotbar_slot"),
        ({"action": 0}, "must return a mapping of label_controls"),
        ({"label_controls": torch.zeros(5, 16), "confidence": torch.full((5,), 2)}, "from 0 to 1"),
    ],
)
def test_a_wrong_answer_is_refused_and_nothing_is_stored(path, env, answer, message):
    write_counting(path, 6)
    with pytest.raises(demoreel.InputError, match=message):
        demoreel.label_actions(path, demoreel.OwnInverse(lambda batch: answer, env))
    assert demoreel.open(path).spec.layers == ()


def test_f1_is_not_flattered_by_a_key_that_is_mostly_up(path):
    pressed = np.array([[1, 0]] * 2 + [[0, 0]] * 18)
    with demoreel.Writer(path, action_space=gym.spaces.MultiBinary(2)) as writer:
        writer.add({"rgb": counting(21)}, pressed)

    def once(batch):
        return torch.stack([batch["obs_rgb"][:, 0, 0, 0, 0] == 0, batch["mask"][:, 0] == 0], 1)

    scores = demoreel.evaluate_inverse(path, once)
    assert (scores.f1, scores.uses) == ({"action 0": pytest.approx(2 / 3)}, {"action 0": 2})
    assert scores.right == 0.95
