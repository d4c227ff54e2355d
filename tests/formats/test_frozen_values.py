"""The frozen stores hold the values that their makers gave, and can still be worked with.

`expected.json` says what demoreel read when a store was frozen. These values do not come from it.
"""

import numpy as np
import pytest

import demoreel
from archives import archives
from demoreel.schemas import CONTROL_NAMES
from readings import reading_of

pytestmark = pytest.mark.usefixtures("expected")


@archives("layered")
def test_layers_of_every_type(path):
    first, second = demoreel.open(path)  # The first has lost one of its 4 steps to a trim.
    assert second["phase"].tolist() == ["früh", *["late"] * 4]
    assert (first.verdict, first["far"][:, 0, 0].tolist()) == (
        {"steps": 4, "fine": True},
        [300, 600, 900, 1200],
    )
    assert (first["short"].tolist(), "short" in second) == ([1, 2, 3], False)
    assert first["masks"][:, 0, [0, -1]].tolist() == [[1, 0], [1, 0], [0, 0], [0, 0]]
    assert ("0.25" in first["clicks"][0], "masks" in second) == (True, False)
    assert [first.spec.columns[name].holds for name in ("far", "masks")] == ["depth", "labels"]
    assert (second["embedding"].dtype, second["embedding"].shape[1]) == (np.float16, 322)
    assert second.layers["embedding"].recipe.setting("every") == 2
    assert demoreel.search(path, (second, 2), count=1)


@archives("layered")
def test_an_undone_layer_can_be_brought_back(path):
    assert "undone" not in demoreel.open(path)[0].layers
    (undoing,) = (version for version in demoreel.history(path) if version.operation == "undo")
    demoreel.Curator(path).undo(undoing)
    assert demoreel.open(path).facts("undone") == [1.5, 1.5]


@archives("layered")
def test_a_checkpoint_has_the_layers_of_the_log(path):
    before = reading_of(demoreel.open(path))
    (checkpoint,) = path.glob("log/*.parquet")
    checkpoint.unlink()
    assert reading_of(demoreel.open(path)) == before


@archives("layered")
def test_a_dead_annotators_layer_is_recovered(path):
    demoreel.recover(path)
    first, second = demoreel.open(path)
    assert (first["late"].tolist(), "late" in second) == ([7] * 3, False)


@archives("scored")
def test_scores_filter_episodes_and_weigh_steps(path):
    store = demoreel.open(path)
    assert 0 < len(store.where("quality >= 0.5")) < len(store) == 12
    weights = demoreel.StepWeights(column="step_weight")
    served = demoreel.WindowDataset(store, keys=["progress"], weights=weights)[:]["weight"]
    np.testing.assert_allclose(served[:, 0], np.hstack([e["step_weight"] for e in store]))
    assert all(result.exact for result in demoreel.replay_episodes(path))


@archives("mixed")
def test_recorded_model_and_expert_labels_share_a_store(path):
    store = demoreel.open(path)
    lamps = [episode["label_controls_lamp"].tolist() for episode in store]
    assert lamps == [[2, 1], [0, 1, 2, -1, -1], [1, 1, 1], [-1, -1]]
    assert store[1]["label_controls_pan"][:3].tolist() == [[0, 0], [0.5, -0.5], [1, -1]]
    assert store[1]["model_confidence"] == pytest.approx([1, 1 / 2, 1 / 3, 1 / 4, 0])
    assert [episode.present("obs_joints").any() for episode in store] == [True, False, False, False]


@archives("videos")
def test_plain_video_has_a_models_action_space(path):
    (video,) = store = demoreel.open(path)
    assert video["label_controls"][:3, CONTROL_NAMES.index("yaw_delta")].tolist() == [0, 1, 2]
    assert video["label_mask"].tolist() == [True, True, True, False]
    assert store.spec.env_action(video["label_actions"][0]).move_z == 1


@archives("crafted")
def test_a_models_actions_are_kept_as_it_gave_them(path):
    craft_planks = 12
    assert demoreel.open(path)[0]["label_actions"].tolist() == [craft_planks] * 3 + [-1]


@archives("levels")
def test_levels_decode_by_the_stored_scheme(path):
    (episode,) = store = demoreel.open(path)
    assert store.spec.action_codecs[0].decode(episode["label_actions"]).tolist() == [
        [1, 5],
        [-1, 0],
    ]


@archives("bridged")
def test_a_game_behind_a_socket_left_its_facts(path):
    (episode,) = demoreel.open(path)
    assert (episode.bridge["protocol_version"], episode.wrappers) == (2, ("ClipReward",))
    assert episode["label_actions"].shape == (2, 2)


@archives("rendered")
def test_a_relabelled_branch_has_the_experts_labels(path):
    parent, branch = demoreel.open(path)
    assert (branch.parent_id, branch.parent_step) == (parent.id, 1)
    np.testing.assert_array_equal(branch["obs_depth"][0], parent["obs_depth"][1])
    np.testing.assert_array_equal(branch["label_controls"], branch["expert_controls"])


@archives("repaired")
def test_failed_recovered_and_repaired_episodes(path):
    store = demoreel.open(path)
    endings = [(episode.seed, len(episode), episode.end_reason) for episode in store]
    assert endings == [(0, 2, "error"), (1, 1, "interrupted"), (2, 2, "terminated")]
    assert {"recover", "undrop", "repair"} <= {v.operation for v in demoreel.history(path)}


@archives("images")
def test_a_sources_image_files(path):
    (episode,) = demoreel.open(path)
    assert (episode["obs_png"] == (250, 120, 10)).all()
    assert episode["obs_jpeg"][0, 0, 0].tolist() == pytest.approx((250, 120, 10), abs=2)
    assert episode["obs_swapped"][0, 0, 0].tolist() == pytest.approx((10, 120, 250), abs=2)


@archives("layered", "mixed", "videos", "crafted", "images")
def test_a_merge_keeps_every_column(path, tmp_path):
    demoreel.recover(path)
    demoreel.merge(path, tmp_path / "copy")
    assert reading_of(demoreel.open(tmp_path / "copy")) == reading_of(demoreel.open(path))
