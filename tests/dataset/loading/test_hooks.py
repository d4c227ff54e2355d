import operator
import pickle

import pytest
import torch
from torch.utils.data import ConcatDataset, DataLoader, Subset, default_collate, random_split

import demoreel
from demoreel import StreamSampler, WindowDataset, WindowSampler


def test_a_collate_function_of_the_users_sees_samples_that_it_may_change(store):
    def collate(samples):
        samples[0]["step"] = torch.tensor(99)
        return default_collate(samples)

    batch = next(iter(DataLoader(WindowDataset(store), 3, collate_fn=collate)))
    assert batch["step"].tolist() == [99, 1, 2]


def jitter(sample, rng):
    return sample["step"], torch.tensor([rng.random(), torch.rand(())])


def test_a_transform_is_seeded_by_sample_and_epoch_and_not_by_worker(stamped):
    data = WindowDataset(demoreel.open(stamped).select([0]), transform=jitter)

    def drawn(epoch, batch_size, workers):
        sampler = WindowSampler(data, batch_size)
        sampler.set_epoch(epoch)
        batches = DataLoader(data, batch_sampler=sampler, num_workers=workers)
        return {int(s): tuple(n.tolist()) for batch in batches for s, n in zip(*batch, strict=True)}

    first = drawn(0, 2, 0)
    assert first == drawn(0, 3, 2)
    assert (
        len({n for draws in (first, drawn(1, 2, 0)) for pair in draws.values() for n in pair}) == 20
    )
    before = torch.get_rng_state()
    data.__getitems__(next(iter(WindowSampler(data, 2))))
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    "wrapped",
    [
        lambda data: data,
        lambda data: Subset(data, range(6)),
        lambda data: random_split(data, [0.5, 0.5])[0],
        lambda data: ConcatDataset([data, data]),
    ],
)
@pytest.mark.parametrize(
    "options",
    [
        lambda data: {"batch_size": 4, "shuffle": True},
        lambda data: {"batch_size": None},
        lambda data: {"batch_size": 4, "num_workers": 2},
        lambda data: {"batch_size": 4, "num_workers": 2, "persistent_workers": True},
        lambda data: {"batch_size": 4, "sampler": [0, 0, 0, 0]},
        lambda data: {"batch_sampler": WindowSampler(data, 4), "num_workers": 1},
    ],
)
def test_a_transform_draws_anew_under_any_loader_and_repeats_under_a_seed(store, wrapped, options):
    def drawn():
        torch.manual_seed(3)
        data = wrapped(WindowDataset(store, keys=["rewards"], transform=jitter))
        loader = DataLoader(data, **options(data))
        return [n for _ in range(2) for _, numbers in loader for n in numbers.flatten().tolist()]

    numbers = drawn()
    assert len(set(numbers)) == len(numbers)
    assert drawn() == numbers


class Marked(WindowDataset):
    def __getitem__(self, index):
        sample = super().__getitem__(index)
        return sample | {"marks": sample.get("marks", 0) + 1}


class Reversed(Marked):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return super().__getitem__(17 - index)


def noisy(sample, rng):
    return sample | {"noise": rng.random()}


@pytest.mark.parametrize("kind", [WindowSampler, StreamSampler])
def test_a_subclass_sees_each_sample_once_with_all_that_the_sampler_says(store, kind):
    def second_epoch(data):
        sampler = kind(data, 4)
        sampler.set_epoch(1)
        return list(DataLoader(data, batch_sampler=sampler))

    marked = second_epoch(Marked(store, transform=noisy))
    assert all((batch.pop("marks") == 1).all() for batch in marked)
    torch.testing.assert_close(marked, second_epoch(WindowDataset(store, transform=noisy)))


def test_a_subclass_may_choose_its_own_windows(store):
    (batch,) = DataLoader(Reversed(store), 4)
    assert batch["step"].tolist() == [6, 5, 4, 3]


def sorted_in_place(samples):
    samples.sort(key=lambda sample: -sample["step"])
    return samples


@pytest.mark.parametrize(
    ("use", "steps"),
    [
        (sorted_in_place, [2, 1, 0]),
        (lambda samples: samples + samples, [0, 1, 2] * 2),
        (lambda samples: operator.add([], samples), [0, 1, 2]),
        (lambda samples: operator.iadd([], samples), [0, 1, 2]),
        (lambda samples: 2 * samples, [0, 1, 2] * 2),
        (lambda samples: samples.pop() and samples, [0, 1]),
        (lambda samples: list(reversed(samples)), [2, 1, 0]),
        (lambda samples: samples.copy(), [0, 1, 2]),
        (lambda samples: pickle.loads(pickle.dumps(samples)), [0, 1, 2]),
    ],
)
def test_a_collate_function_of_the_users_gets_a_real_list(store, use, steps):
    def collate(samples):
        assert isinstance(samples, list)
        return default_collate(use(samples))

    batch = next(iter(DataLoader(WindowDataset(store), 3, collate_fn=collate)))
    assert batch["step"].tolist() == steps


def test_the_default_collate_function_never_takes_a_batch_apart(store):
    samples = WindowDataset(store).__getitems__([0, 1, 2])
    assert default_collate(samples)["obs_rgb"] is samples.batch["obs_rgb"]


def with_odd_tensors(samples):
    batch = default_collate(samples)
    batch["sparse"] = torch.eye(2).to_sparse()
    batch["half"] = torch.ones(2, dtype=torch.bfloat16)
    return batch


@pytest.mark.filterwarnings("ignore:Sparse invariant checks")
def test_tensors_that_numpy_cannot_hold_leave_a_worker(store):
    options = {"batch_size": 18, "collate_fn": with_odd_tensors}
    data = WindowDataset(store)
    served = list(DataLoader(data, num_workers=1, timeout=20, **options))
    torch.testing.assert_close(served, list(DataLoader(data, **options)))


class Stepper(torch.nn.Module):
    def forward(self, *samples):
        (sample,) = samples
        return sample["step"]


@pytest.mark.parametrize(
    "transform",
    [
        lambda sample: sample["step"],
        lambda sample, scale=1: sample["step"] * scale,
        lambda sample, generator: sample["step"] + generator.integers(1),
        lambda sample, *, rng: sample["step"] + rng.integers(1),
        lambda *both: both[0]["step"] + both[1].integers(1),
        operator.itemgetter("step"),
        operator.methodcaller("get", "step"),
        Stepper(),
    ],
)
def test_a_transform_gets_an_rng_only_if_it_asks_for_one(store, transform):
    assert WindowDataset(store, transform=transform)[3] == 3
