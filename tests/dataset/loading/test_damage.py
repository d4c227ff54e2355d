import pickle

import pytest
import torch
from torch.utils.data import DataLoader

import demoreel
from demoreel import WindowDataset
from demoreel.dataset.loading.frames import FrameReader
from stores import flip, record

FRAMES = "arrays.zarr/obs_rgb/c.0.0.0.0"


def places_in(batches):
    return [
        (int(e), int(s))
        for b in batches
        for e, s in zip(b["episode_index"], b["step"], strict=True)
    ]


@pytest.mark.parametrize("name", [FRAMES, "steps.parquet"])
def test_damage_raises_with_the_episode_and_step_or_is_skipped_and_counted(path, name):
    victim = record(path, range(21))[1].id
    flip(path / "shards" / victim / name, 700)
    lost = [2] if "zarr" in name else list(range(6))
    with pytest.raises(demoreel.DamageError, match=f"step {lost[0]}.*{victim}.*on_damage='skip'"):
        list(DataLoader(WindowDataset(path), 18))
    data = WindowDataset(path, on_damage="skip")
    for epoch in (1, 2, 3):  # The same windows, skipped again, come no nearer to the limit.
        served = places_in(DataLoader(data, 6, num_workers=2))
        assert (len(served), data.skipped) == (126, epoch * len(lost))
        assert len(set(served)) == 126 - len(lost)
        assert not {(1, step) for step in lost} & set(served)


@pytest.mark.parametrize("options", [{}, {"skip": "unlabelled"}], ids=str)
def test_skipping_stops_past_a_twentieth_of_the_dataset(path, options):
    for episode in record(path, range(21))[1:3]:
        flip(path / "shards" / episode.id / "steps.parquet", 700)
    with pytest.raises(demoreel.DamageError, match="More than 5% of the dataset"):
        list(DataLoader(WindowDataset(path, on_damage="skip", **options), 6, num_workers=2))


def test_damage_after_the_first_read_is_found_too(stamped):
    data = WindowDataset(stamped)
    list(data)
    flip(stamped / "shards" / data.stores[0][0].id / FRAMES, 30)
    with pytest.raises(demoreel.DamageError):
        data[0]


def tidy(path):
    demoreel.compact(path)
    assert demoreel.find_garbage(path, keep_days=0).delete()


@pytest.mark.parametrize("on_damage", ["raise", "skip"])
@pytest.mark.parametrize(
    "workers", [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}], ids=str
)
def test_a_loader_follows_episodes_through_compaction_and_gc(path, on_damage, workers):
    record(path, range(80), length=2)  # More than it keeps open.
    expected = list(DataLoader(WindowDataset(path, 2), 4))
    data = WindowDataset(path, 2, on_damage=on_damage)
    loader = DataLoader(data, 4, **workers)
    first = next(batches := iter(loader))
    tidy(path)
    torch.testing.assert_close([first, *batches], expected)
    record(path, [99])
    tidy(path)
    torch.testing.assert_close(list(loader), expected)
    assert data.skipped == 0


def test_episodes_that_have_moved_are_read_the_quick_way_again(path, monkeypatch):
    data = WindowDataset(record(path, range(80), length=1))
    expected = data[:]
    tidy(path)
    data[:]
    monkeypatch.setattr(FrameReader, "__init__", None)
    monkeypatch.setattr(data._sources, "episode", None)
    torch.testing.assert_close(data[:], expected)


def test_a_view_that_was_opened_before_gc_still_serves_its_own_version(stamped):
    view = demoreel.open(stamped).select([0, 2])
    expected = WindowDataset(view, skip="unlabelled")[:]
    demoreel.Curator(stamped).trim(view[0], 1, 3)
    tidy(stamped)
    data = pickle.loads(pickle.dumps(WindowDataset(view, skip="unlabelled")))
    torch.testing.assert_close(data[:], expected)
    assert data.statistics(["obs_state"])["obs_state"].count == 12


def test_a_loader_never_follows_an_episode_to_other_labels(stamped):
    data = WindowDataset(stamped, keys=["rewards"])
    demoreel.relabel(demoreel.open(stamped)[0], reward=lambda episode: episode["rewards"] + 9)
    tidy(stamped)
    with pytest.raises(demoreel.DamageError, match="gc may have deleted it"):
        data[0]
    assert (data[5:]["rewards"] <= 0).all()
