"""Trains the baseline on a store's labels."""

import copy
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from demoreel.collect.baseline.heads import Head, LevelsHead
from demoreel.collect.baseline.network import Network, Tensors
from demoreel.collect.baseline.policy import Baseline, load_policy, mismatches
from demoreel.dataset.loading.rates import is_whole_stride
from demoreel.dataset.loading.sources import Sources, Stores, stores_in
from demoreel.dataset.loading.windows import WindowDataset
from demoreel.dataset.store import Store
from demoreel.schemas.arguments import Progress, whole
from demoreel.schemas.capabilities import spec_of
from demoreel.schemas.columns import Column
from demoreel.schemas.devices import device_for
from demoreel.schemas.episode import Episode, checked_seed
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.masks import ACTION_MASK
from demoreel.schemas.pictures import sides

UPDATES = 2000

_BATCH = 64
_LEARNING_RATE, _WEIGHT_DECAY, _WARM_UP = 2e-3, 0.05, 0.05
_CALIBRATION_SAMPLES = 512
_LABEL_FIRST = "Label its video first, with `demoreel annotate STORE actions --model CHECKPOINT`."


def train_baseline(
    store: Stores,
    *,
    keys: Sequence[str] | None = None,
    updates: int = UPDATES,
    seed: int = 0,
    start: Baseline | str | os.PathLike[str] | None = None,
    device: str | None = None,
    progress: Progress = iter,
) -> Baseline:
    """Train a small policy to imitate the labels in a store, and return the policy.

    It trains on model-labelled episodes as it does on any other episodes.

    Args:
        store: A store, a view of a store, some episodes, or a list of stores. In a list, the first
            store decides which observations are read, and at which size and rate.
        keys: The observation columns to read. The default is the pictures, or all the observations
            if there are no pictures.
        updates: The number of batches to train on. Each batch has 64 steps.
        seed: The seed for the first weights and the order of the examples.
        start: A baseline or its checkpoint. Training continues from a copy of it.
        device: The device to train on, such as "cpu" or "cuda:1". The default is a GPU if there is
            one.
        progress: A function that wraps the work to show progress, such as `tqdm`.

    Example:
        demoreel.train_baseline("data/wood", updates=20).save("policy.safetensors")
    """
    stores, updates = stores_in(store), whole("updates", updates, 1)
    first = stores[0]
    rng, place = np.random.default_rng(checked_seed(seed)), device_for(device)
    start = start if isinstance(start, Baseline | None) else load_policy(start)
    with torch_seeded_by(rng):
        network = (
            _copy_of(start, first, keys) if start else Network(first.spec, keys, _ticks_of(first))
        )
        examples = LabelledSteps(stores, network, place, rng)
        network.to(place).train()
        if not start:
            network.calibrate(examples.draw(_CALIBRATION_SAMPLES))
        fit(network, lambda: network.loss(examples.draw(_BATCH)), updates, progress)
    return Baseline(network.cpu())  # For one step at a time, a GPU is no quicker.


@contextmanager
def torch_seeded_by(rng: np.random.Generator) -> Iterator[None]:
    """Seed torch for a training, and leave the caller's random numbers as they were."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        yield


def seeds_of(sources: Sources) -> NDArray[np.uint64]:
    """Give the seeds by which to sort episodes, since a vector env commits them in any order."""
    return np.array(sources.fact("seed").fill_null(0), np.uint64)


def fit(network: nn.Module, losses: Callable[[], Tensor], updates: int, progress: Progress) -> None:
    """Train a network. `losses` draws a batch, and gives the loss of each sample."""
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    for update in progress(range(updates)):
        done = (update + 0.5) / updates
        rate = _LEARNING_RATE * min(done / _WARM_UP, (1 + math.cos(math.pi * done)) / 2)
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        losses().mean().backward()  # type: ignore[no-untyped-call]
        optimiser.step()


def check_arguments(env: gym.Env[Any, Any], arguments: Mapping[str, Any]) -> None:
    """Refuse now what `train_baseline` would refuse after a round's collecting."""
    known = ("keys", "updates", "seed", "start", "device")
    for name in arguments.keys() - set(known):
        raise InputError(f"The baseline has no setting {name!r}. {choices(name, known)}")
    whole("updates", arguments.get("updates", UPDATES), 1)
    device_for(arguments.get("device"))
    with torch.device("meta"):
        Network(spec_of(env), arguments.get("keys"))


@torch.inference_mode()
def mean_loss(policy: Baseline, store: Stores, samples: int = 4096) -> float:
    """Return the policy's mean loss, on steps that are drawn as they are in training."""
    device, rng = torch.device("cpu"), np.random.default_rng(0)
    examples = LabelledSteps(stores_in(store), policy.network, device, rng)
    losses = [policy.network.loss(examples.draw(_BATCH)) for _ in range(samples // _BATCH)]
    return float(torch.cat(losses).mean())


class LabelledSteps:
    """Draws labelled steps, weighted so that a long hold of one action does not drown the rest."""

    def __init__(
        self,
        stores: Sequence[Store],
        network: Network,
        device: torch.device,
        rng: np.random.Generator,
    ) -> None:
        for store in (store for store in stores if not store.spec.action_leaves):
            raise InputError(f"{store.path} has no actions. {_LABEL_FIRST}")
        has_masks = all(store.spec.has_action_mask for store in stores)
        self._columns = network.columns + ([ACTION_MASK] if has_masks else [])
        codecs = head.codec if isinstance(head := network.heads[0], LevelsHead) else None
        self._data = WindowDataset(
            list(stores), keys=self._columns, action_codec=codecs, **_like_first(stores, network)
        )
        self._device, self._rng = device, rng
        sources = self._data._sources
        self._order = seeds_of(sources).repeat(sources.length).argsort(kind="stable")
        episodes = zip(chain(*stores), sources.stride.tolist(), strict=True)
        weights = np.concatenate([self._weights(*each, network.heads) for each in episodes])
        self._running = weights[self._order].cumsum()
        if not self._running[-1] and all(stores[0].facts("lacks_actions")):
            raise InputError(f"No step of {stores[0].path} has a label. {_LABEL_FIRST}")
        if not self._running[-1]:
            raise InputError(
                f"No step of {stores[0].path} has a label: a learner played them all, and nobody "
                "corrected it. Collect with an expert or a human first."
            )

    def draw(self, count: int) -> Tensors:
        lots = self._rng.random(count) * self._running[-1]
        batch = self._data[self._order[self._running.searchsorted(lots, side="right")]]
        return {key: batch[key][:, 0].to(self._device) for key in self._columns}

    def _weights(self, episode: Episode, stride: int, heads: list[Head]) -> NDArray[np.float64]:
        """Weight an episode's steps. A run of n equal labels counts for the square root of n."""
        named = partial(self._data._steps.named, episode, stride=stride)
        parts = (head.classes(named(head.column)) for head in heads)
        labels = np.hstack([part.reshape(len(episode), -1) for part in parts])
        runs = np.concatenate([[0], (labels[1:] != labels[:-1]).any(axis=1).cumsum()])
        usable = named("label_mask")
        for key in set(self._columns).intersection(episode.sparse_columns):
            usable &= episode.present(key, 0, len(episode))
        return np.asarray(usable / np.sqrt(np.bincount(runs)[runs] * stride))


def _like_first(stores: Sequence[Store], network: Network) -> dict[str, Any]:
    """Give the dataset's options that bring video to the size and the rate of the first episode."""
    sizes = {}
    for key, leaf in network.leaves.items():
        shape = Column.of(key, leaf.space).shape
        others = (store.spec.columns[key] for store in stores if key in store.spec.columns)
        if any(column.is_image and column.shape != shape for column in others):
            sizes[key] = sides(shape)
    has_video = any(any(store._values("lacks_actions")) for store in stores)
    rates = np.concatenate([store._rates() for store in stores])
    if not has_video or np.isnan(rates).any():
        return {"resize": sizes or None}
    if not is_whole_stride(rates, rates[0]).all():
        odd = rates[~is_whole_stride(rates, rates[0])][0]
        raise InputError(
            f"The policy acts {rates[0]:g} times a second, and some episodes have {odd:g} steps a "
            f"second, which is no multiple of that. Convert the video to {rates[0]:g} frames a "
            "second before you import it, or leave it out."
        )
    return {"resize": sizes or None, "rate": float(rates[0])}


def _ticks_of(store: Store) -> int | None:
    return next((e.ticks_per_step for e in store if not e.lacks_actions), None)


def _copy_of(start: Baseline, store: Store, keys: Sequence[str] | None) -> Network:
    network = start.network
    differences = mismatches(network, store.spec, _ticks_of(store))
    reads_stored = "label_controls" not in network.columns and not isinstance(
        network.heads[0], LevelsHead
    )
    if reads_stored and store.spec.action_codecs != network.spec.action_codecs:
        differences.append("the action codec differs")
    if keys is not None and set(keys) != network.leaves.keys():
        differences.append(f"the keys are not its own, {list(network.leaves)}")
    if differences:
        raise InputError(
            f"Training cannot go on from that policy: {'; '.join(differences)}. Start afresh."
        )
    return copy.deepcopy(network)
