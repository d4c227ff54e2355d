import numpy as np
import pytest
from gymnasium import spaces

import demoreel
from demoreel import Decision, WindowDataset
from demoreel.dataset.loading import statistics
from envs import SampleEnv
from stores import record


def assert_as_numpy(found, rows):
    rows = rows.astype(float)
    assert found.count == len(rows)
    for name in ("mean", "std", "min", "max"):
        value, wanted = np.asarray(getattr(found, name)), getattr(np, name)(rows, axis=0)
        assert (value.shape, value.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_allclose(value, wanted)
    for share, value in found.quantiles.items():
        np.testing.assert_allclose(value, np.quantile(rows, share, axis=0), atol=1e-12)


def test_statistics_are_of_the_view_and_not_averages_over_episodes(tmp_path, monkeypatch):
    monkeypatch.setattr(statistics, "_BATCH_BYTES", 2000)
    short, long = record(tmp_path / "a", [0, 1, 2]), record(tmp_path / "b", [90], length=50)
    data = WindowDataset(
        {short.select([0, 2]): 1, long: 1},
        3,
        stride=2,
        resize=(4, 6),
        skip="idle",
        idle_action=[0, 0],
    )
    found = data.statistics()
    assert set(found) == {"obs_rgb", "obs_state", "label_controls", "label_actions", "label_mask"}
    for key, result in found.items():
        rows = np.stack([sample[key][0] for sample in data])
        assert_as_numpy(result, rows.reshape(-1, 3) if key == "obs_rgb" else rows)


def test_steps_with_no_label_are_left_out_of_labels(path):
    with demoreel.Recorder(
        SampleEnv(None, spaces.Discrete(3, start=-1)), path, mode="dagger"
    ) as env:
        env.reset()
        for step in (Decision("agent", 0, expert=-1), 0, Decision("agent", 0, expert=1)):
            env.step(step)
    found = WindowDataset(path, keys=["label_controls", "human_controls"]).statistics()
    assert_as_numpy(found["label_controls"], np.array([-1, 1]))
    assert found["human_controls"].count == 0


@pytest.mark.parametrize("in_order", [False, True])
def test_quantiles_of_many_rows_keep_the_stated_bound_in_bounded_memory(monkeypatch, in_order):
    monkeypatch.setattr(statistics, "_SKETCH_VALUES", 1)
    rows = 1e9 + np.random.default_rng(0).standard_cauchy((1_000_003, 2))
    sketch = statistics.StatisticsSketch(2)
    for part in np.array_split(np.sort(rows, axis=0) if in_order else rows, 333):
        sketch.add(part)
    found = sketch.result(statistics.QUANTILES)
    for share, value in found.quantiles.items():
        assert np.abs((rows < value).mean(axis=0) - share).max() < 0.0025
    np.testing.assert_allclose(found.std, rows.std(axis=0), rtol=1e-6)
    assert sum(len(part) for level in sketch._levels for part in level) < 100_000


def test_only_a_pictures_pixels_are_pooled(path):
    shapes = {
        "entities": ((20, 16), (20, 16)),
        "cloud": ((99, 3), (99, 3)),
        "history": ((5, 8, 10), (5, 8, 10)),
        "depth": ((24, 24), ()),
        "flow": ((18, 22, 2), (2,)),
        "heat": ((18, 22), ()),
    }
    space = spaces.Dict({key: spaces.Box(0, 1, shape) for key, (shape, _) in shapes.items()})
    (episode,) = demoreel.collect_episodes(SampleEnv(space), path, policy="random")
    found = WindowDataset(path).statistics()
    for key, (_, kept) in shapes.items():
        assert_as_numpy(found[f"obs_{key}"], episode[f"obs_{key}"][:-1].reshape(-1, *kept))


def test_a_small_size_is_not_taken_for_the_channels(path):
    demoreel.collect_episodes(SampleEnv(spaces.Box(0, 1, (3, 16, 16))), path, policy="random")
    assert WindowDataset(path, resize=4).statistics()["obs"].mean.shape == (3,)


def test_wide_rows_take_bounded_memory():
    assert statistics.StatisticsSketch(480 * 640)._capacity * 480 * 640 <= 2**24


def test_one_quantile_or_key_needs_no_list_and_others_are_refused(stamped):
    data = WindowDataset(stamped)
    assert data.statistics("obs_state", 0.5)["obs_state"].quantiles[0.5].tolist() == [1, 2.5]
    for name, wrong in [
        ("quantiles", "median"),
        ("quantiles", 50),
        ("quantiles", None),
        ("keys", 5),
    ]:
        with pytest.raises(demoreel.InputError, match=name):
            data.statistics(**{name: wrong})
