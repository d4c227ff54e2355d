"""Tests with the real DINOv2, SigLIP and SAM 2.1."""

import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel import Curator, InputError, embed, search, track_objects
from demoreel.dataset.annotation import pretrained
from demoreel.dataset.annotation.embedding.embedders import MODELS
from demoreel.dataset.public import PublicStore
from demoreel.schemas.clicks import MASK_MODEL
from models import disc, downloaded, overlap
from scenes import SCENES, film_scenes

pytestmark = pytest.mark.xdist_group("models")  # Importing transformers takes a while.


def test_dinov2_from_a_folder_embeds_every_nth_frame_and_the_path_is_not_published(path, tmp_path):
    folder = tmp_path / "my model"
    folder.symlink_to(pretrained.Pretrained(downloaded(MODELS["dinov2"])).folder)
    film_scenes(path, "r.g", "g.")
    assert len(embed(path, folder, every=4).annotated) == 2
    store = demoreel.open(path)
    vectors = store[0]["embedding"]
    assert (vectors.shape, len(np.unique(vectors, axis=0))) == ((12, 384), 3)
    assert [(m.start, m.stop) for m in search(store[:1], SCENES["."], count=1)] == [(4, 8)]
    assert embed(path, "dinov2", every=4).already_there == store.ids  # The same weights.
    Curator(path).drop(store[1])
    (recipe,) = PublicStore(demoreel.open(path), False).spec.layers
    assert "/" not in recipe.setting("model")
    with pytest.raises(InputError, match="does not have the weights"):
        search(store, SCENES["r"], model="quick")


def test_siglip_finds_a_sentence(path):
    film_scenes(path, "r", "g", "b")
    embed(path, downloaded(MODELS["siglip"]), every=4)
    texts = ("a red circle", "a green circle", "a blue circle")
    assert [search(path, text=text)[0].episode.id for text in texts] == demoreel.open(path).ids


@pytest.mark.parametrize(
    ("model", "remedy"),
    [("nobody/nothing", "cannot be fetched"), ("./nowhere", "There is no model in")],
)
def test_a_model_that_is_missing_is_one_message(path, model, remedy):
    before = film_scenes(path, "r").version
    with pytest.raises(InputError, match=remedy) as caught:
        embed(path, model)
    assert ("\n" in str(caught.value), demoreel.open(path).version) == (False, before)


def test_without_the_extra_it_names_the_install_command(path, monkeypatch):
    film_scenes(path, "r")
    monkeypatch.setattr(pretrained, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"demoreel\[models\]"):
        embed(path)


def test_clicks_are_tracked_both_ways_and_again_only_where_they_change(path):
    frames, truth = zip(*(disc(0.2 + 0.1 * step, 0.5) for step in range(6)), strict=True)
    with demoreel.Writer(path) as writer:
        clicked, _ = writer.add({"front": frames}), writer.add({"front": frames[::-1]})
    with pytest.raises(InputError, match="No object has been clicked"):
        track_objects(path)
    curator, settings = Curator(path), {"model": downloaded(MASK_MODEL), "size": 256}
    curator.mark_object(clicked, 2, [(0.4, 0.5)], against=[(0.9, 0.9)], start=0, stop=4)
    curator.trim(clicked, 1)
    assert track_objects(path, **settings).annotated == [clicked]
    masked = demoreel.open(path).where("'masks' in layers")
    masks = demoreel.WindowDataset(masked, keys=["masks"])[:]["masks"][:, 0].numpy()
    assert min(map(overlap, masks[:3] == 1, truth[1:4])) > 0.8
    assert not masks[3:].any()
    assert track_objects(path, **settings).already_there == [clicked]
    curator.mark_object(clicked, 1, [])
    assert track_objects(path, **settings).annotated == [clicked]
    assert not demoreel.open(path)[0]["masks"].any()


def test_a_goal_is_tracked_from_its_points_or_its_mask_until_the_next(path):
    frames, truth = zip(*(disc(0.2 + 0.1 * step, 0.5) for step in range(6)), strict=True)

    class Rolling(gym.Env):
        observation_space = gym.spaces.Box(0, 255, frames[0].shape, np.uint8)
        action_space = gym.spaces.Discrete(2)

        def reset(self, **options):
            self.frames = iter(frames)
            return next(self.frames), {}

        def step(self, action):
            return next(self.frames), 0.0, False, False, {}

    goals = [{"points": [[0.2, 0.5, True]]}, None, {"mask": truth[2]}, None, {"x": 0.6, "y": 0.5}]
    with demoreel.Recorder(Rolling(), path) as env:
        env.reset(seed=0)
        for goal in goals:
            env.step(demoreel.Decision("human", human=0, goal=goal))
    track_objects(path, downloaded(MASK_MODEL), size=256)
    masks = demoreel.open(path)[0]["masks"]
    assert masks.max(axis=(1, 2)).tolist() == [1, 1, 2, 2, 0, 0]
    assert min(map(overlap, masks[:4] > 0, truth)) > 0.8


@pytest.mark.parametrize(
    "click",
    [
        {"points": [(40, 30)]},
        {"points": (0.5, 0.5)},
        {"points": [], "against": [(0.5, 0.5)]},
        {"points": [(0.5, float("nan"))]},
        {"points": [(0.5, 0.5)], "start": 3},
        {"points": [(0.5, 0.5)], "camera": "wrist"},
    ],
)
def test_a_bad_click_changes_nothing(path, click):
    store = film_scenes(path, "rr")
    with pytest.raises(InputError):
        Curator(path).mark_object(store[0], 2, **click)
    assert demoreel.open(path).version == store.version
