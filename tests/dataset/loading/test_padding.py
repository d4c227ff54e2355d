import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

from demoreel import Goal, InputError, WindowDataset, WindowSampler
from numbered import arm, joints, words


@pytest.fixture
def stores(tmp_path):
    """Each has 27 steps."""
    return [arm(tmp_path / "small"), arm(tmp_path / "large", size=5, cameras=("front", "wrist"))]


def test_different_robots_mix_only_on_request(stores):
    with pytest.raises(InputError, match="mix='padded'"):
        WindowDataset(stores)


def test_vectors_are_padded_and_what_a_store_lacks_is_masked(stores):
    batch = WindowDataset(stores, 2, mix="padded")[[32, 5, 27]]
    np.testing.assert_array_equal(batch["label_controls"][2], joints(0, 5)[1:3])
    assert batch["label_controls"][1, 0].tolist() == [*joints(0)[6], 0, 0]
    assert batch["label_actions"][1, 0, 3:].tolist() == [-1, -1]
    assert batch["mask_parts_label_controls"].sum(2).tolist() == [[5, 0], [3, 0], [5, 5]]
    assert batch["mask_obs_wrist"].tolist() == [[True, True], [False, False], [True, True]]
    assert batch["obs_wrist"][:, 1, 0, 0, 1].tolist() == [6, 0, 1]
    assert batch["store_index"].tolist() == [1, 0, 1]


def test_each_store_is_served_and_scaled_as_it_is_alone(stores):
    options = {"normalize": "mean", "relative": "obs_joints", "tokenize": words, "resize": 8}
    options |= {"keys": {"obs_front": 2, "label_controls": 3, "task": 1, "episode_id": 1}}
    options |= {"goal": Goal("obs_joints", "end"), "skip": "unlabelled"}
    data = WindowDataset(stores, mix="padded", **options)
    sampler = WindowSampler(data, 54, shuffle=False)
    (mixed,) = DataLoader(data, batch_sampler=sampler, num_workers=1)
    for at, store in enumerate(stores):
        alone, rows = WindowDataset(store, **options), slice(27 * at, 27 * at + 27)
        assert data.normalizers[at].scalings == alone.normalizer.scalings
        expected = alone[:]
        assert mixed["episode_id"][rows] == expected.pop("episode_id")
        for key, values in expected.items():
            assert torch.equal(mixed[key][rows, *map(slice, values.shape[1:])], values), key
    again = WindowDataset(stores, mix="padded", **options | {"normalize": data.normalizers})
    assert torch.equal(again[:]["label_controls"], mixed["label_controls"])
    with pytest.raises(InputError, match="normalizers"):
        _ = data.normalizer


def test_a_batch_has_every_key_whichever_stores_it_draws_from(stores):
    data = WindowDataset(stores, keys=["obs_wrist", "label_controls"], mix="padded", resize=8)
    assert data[0].keys() == data[30].keys()
    assert data[0]["obs_wrist"].shape == (1, 8, 8, 3)


def test_the_same_names_in_another_order_share_their_places(tmp_path):
    orders = (["a", "b", "c"], ["b", "a", "c"])
    stores = [arm(tmp_path / own[0], names={"joints": own}) for own in orders]
    data = WindowDataset([arm(tmp_path / "large", size=5), *stores], mix="padded")
    assert [data[at]["obs_joints"][0, :2].tolist() for at in (29, 56)] == [[4, 8], [8, 4]]


def test_pictures_of_two_sizes_and_unknown_keys_are_refused(stores, tmp_path):
    with pytest.raises(InputError, match="give resize="):
        WindowDataset([*stores, arm(tmp_path / "sharp", side=32)], mix="padded")
    with pytest.raises(KeyError, match="no column 'obs_top'"):
        WindowDataset(stores, keys=["obs_top"], mix="padded")
