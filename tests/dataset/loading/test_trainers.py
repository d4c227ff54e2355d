"""The samplers under the real Accelerate, Lightning and torchdata, with real ranks on loopback."""

import json
import subprocess
import sys
from itertools import chain, islice, pairwise

import pytest
from torchdata.stateful_dataloader import StatefulDataLoader

from demoreel import StreamSampler, WindowDataset, WindowSampler
from machine import ENVIRONMENT
from stores import record
from trainers import BATCH, EPOCHS

# 41 windows, which leaves one over for two ranks with batches of four.
EVERY_WINDOW = [(seed, step) for seed in range(7) for step in range(5 + seed % 3)]
KINDS = ["WindowSampler", "StreamSampler"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Gives each rank's results. Each library is run once for each number of ranks."""
    store, results = record(tmp_path_factory.mktemp("store"), range(7)).path, {}

    def run(library, ranks):
        if (library, ranks) not in results:
            folder = tmp_path_factory.mktemp(library)
            words = [sys.executable, "-m", "trainers", library, store, folder]
            with (folder / "log").open("w") as log:
                options = {"env": ENVIRONMENT, "stdout": log, "stderr": log, "cwd": folder}
                started = [
                    subprocess.Popen([*words, str(rank), str(ranks)], **options)
                    for rank in range(ranks)
                ]
            try:
                statuses = [process.wait(400) for process in started]
            finally:
                for process in started:
                    process.kill()
            results[library, ranks] = folder, statuses
        folder, statuses = results[library, ranks]
        assert not any(statuses), (folder / "log").read_text()[-5000:]
        return [json.loads((folder / f"rank{rank}.json").read_text()) for rank in range(ranks)]

    return run


def epochs_of(batches):
    size = len(batches) // EPOCHS
    return [batches[start : start + size] for start in range(0, len(batches), size)]


def counted(*ranks):
    windows = chain.from_iterable(chain(*ranks))
    return sorted((seed, step) for seed, step, counts, _ in windows if counts)


@pytest.mark.xdist_group("trainers")
@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("library", ["accelerate", "lightning"])
class TestUnderEach:
    @pytest.mark.parametrize("kind", KINDS)
    def test_each_epoch_serves_every_window_once_in_a_new_order(self, run, library, ranks, kind):
        served = [epochs_of(result[kind]) for result in run(library, ranks)]
        assert len({len(epoch) for own in served for epoch in own}) == 1
        for epoch in zip(*served, strict=True):
            assert counted(*epoch) == EVERY_WINDOW
        assert len({json.dumps(epoch) for epoch in served[0]}) == EPOCHS

    def test_streams_stay_whole(self, run, library, ranks):
        for result in run(library, ranks):
            for was, now in pairwise(result["StreamSampler"]):
                for (seed, step, *_), (*place, _, first) in zip(was, now, strict=True):
                    assert first or place == [seed, step + 1]

    @pytest.mark.parametrize("kind", KINDS)
    def test_a_resumed_run_is_the_unbroken_one(self, run, library, ranks, kind):
        for result in run(library, ranks):
            resumed = result[f"{kind} resumed"]
            assert len(resumed) >= 8
            assert [how for how, served in resumed.items() if served != result[kind]] == []


@pytest.mark.xdist_group("trainers")
@pytest.mark.parametrize("ranks", [1, 2])
def test_accelerates_own_tools_and_settings_work_or_are_refused(run, ranks):
    results = run("accelerate", ranks)
    for result in results:
        assert sorted(map(tuple, result["gathered"])) == EVERY_WINDOW
        assert result["length"] * EPOCHS == len(result["WindowSampler"])
        assert result["set_epoch"] == epochs_of(result["WindowSampler"])[2]
        assert max(map(len, result["split_batches"])) == BATCH // ranks
        assert "Leave dispatch_batches out" in result["dispatch"]
    for setting in ("even_batches", "split_batches"):
        assert counted(*(result[setting] for result in results)) == EVERY_WINDOW


@pytest.mark.xdist_group("trainers")
@pytest.mark.parametrize("ranks", [1, 2])
def test_lightnings_own_settings_work_or_are_refused(run, ranks):
    for result in run("lightning", ranks):
        assert result["with the flag"] == result["reloaded"] == result["WindowSampler"]
        assert "give trainer.fit a ckpt_path" in result["resume"]
        assert ranks == 1 or "batch_sampler=, not sampler=" in result["as sampler"]


@pytest.mark.filterwarnings("ignore:'set_vital' is deprecated")
@pytest.mark.parametrize("kind", [WindowSampler, StreamSampler])
@pytest.mark.parametrize(
    "workers", [{}, {"num_workers": 2}, {"num_workers": 1, "persistent_workers": True}], ids=str
)
@pytest.mark.parametrize("taken", [0, 2, 5, None])
def test_a_stateful_loader_goes_on_where_it_was(store, kind, workers, taken):
    def made(seed):
        data = WindowDataset(store, keys=["obs_state"], transform=lambda s, rng: rng.random())
        return StatefulDataLoader(data, batch_sampler=kind(data, 4, seed), **workers)

    def drawn(batches):
        return [batch.tolist() for batch in batches]

    loader = made(seed=1)
    assert len(list(loader)) == 5
    list(islice(batches := iter(loader), taken))
    state, rest = loader.state_dict(), [drawn(batches), drawn(loader)]
    resumed = made(seed=0)
    resumed.load_state_dict(state)
    # Once a pass has been seen to end, the loader goes on with the next.
    assert [drawn(resumed) for _ in rest[taken is None :]] == rest[taken is None :]
