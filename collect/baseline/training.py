"""Trains the baseline on a store's labels."""

import copy
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from numpy.typing import NDArray

from demoreel.collect.baseline.heads import Head, LevelsHead
from demoreel.collect.baseline.network import Batch, Network
from demoreel.collect.baseline.policy import Baseline, load_policy, mismatches
from demoreel.dataset.loading.windows import WindowDataset
from demoreel.dataset.store import Source, Store, as_store
from demoreel.schemas.arguments import Progress, whole
from demoreel.schemas.capabilities import spec_of
from demoreel.schemas.devices import device_for
from demoreel.schemas.episode import Episode, checked_seed
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.masks import ACTION_MASK

UPDATES = 2000

_BATCH = 64
_LEARNING_RATE, _WEIGHT_DECAY, _WARM_UP = 2e-3, 0.05, 0.05
_CALIBRATION_SAMPLES = 512


def train_baseline(
    store: Source,
    *,
    keys: Sequence[str] | None = None,
    updates: int = UPDATES,
    seed: int = 0,
    start: Baseline | str | os.PathLike[str] | None = None,
    device: str | None = None,
    progress: Progress = iter,
) -> Baseline:
    """Clone the labelled behaviour of a store, or of a view of one.

    `keys` are the observations to read: by default the pictures, or else all. Training goes on from
    a copy of `start`, if that is given. `device` is a GPU by default, where there is one.
    """
    store, updates = as_store(store), whole("updates", updates, 1)
    rng, place = np.random.default_rng(checked_seed(seed)), device_for(device)
    start = start if isinstance(start, Baseline | None) else load_policy(start)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        network = (
            _copy_of(start, store, keys) if start else Network(store.spec, keys, _ticks_of(store))
        )
        examples = Examples(store, network, place, rng)
        network.to(place).train()
        if not start:
            network.calibrate(examples.draw(_CALIBRATION_SAMPLES))
        _fit(network, examples, updates, progress)
    return Baseline(network.cpu())  # For one step at a time, a GPU is no quicker.


def _fit(network: Network, examples: "Examples", updates: int, progress: Progress) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    for update in progress(range(updates)):
        done = (update + 0.5) / updates
        rate = _LEARNING_RATE * min(done / _WARM_UP, (1 + math.cos(math.pi * done)) / 2)
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        network.loss(examples.draw(_BATCH)).mean().backward()  # type: ignore[no-untyped-call]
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
def mean_loss(policy: Baseline, store: Store, samples: int = 4096) -> float:
    """On steps drawn as in training."""
    examples = Examples(store, policy.network, torch.device("cpu"), np.random.default_rng(0))
    losses = [policy.network.loss(examples.draw(_BATCH)) for _ in range(samples // _BATCH)]
    return float(torch.cat(losses).mean())


class Examples:
    """Labelled steps, drawn so that a long hold of one action does not drown the decisions."""

    def __init__(
        self, store: Store, network: Network, device: torch.device, rng: np.random.Generator
    ) -> None:
        self._columns = network.columns + ([ACTION_MASK] if store.spec.has_action_mask else [])
        codecs = head.codec if isinstance(head := network.heads[0], LevelsHead) else None
        self._data = WindowDataset(store, keys=self._columns, action_codec=codecs)
        self._device, self._rng = device, rng
        # In the order of their seeds, since many envs commit the same episodes in another order.
        seeds = np.array([seed or 0 for seed in store.facts("seed")], np.uint64)
        self._order = seeds.repeat(store.lengths).argsort(kind="stable")
        weights = np.concatenate([self._weights(episode, network.heads) for episode in store])
        self._running = weights[self._order].cumsum()
        if not self._running[-1]:
            raise InputError(
                f"No step of {store.path} has a label: a learner played them all, and nobody "
                "corrected it. Collect with an expert or a human first."
            )

    def draw(self, count: int) -> Batch:
        lots = self._rng.random(count) * self._running[-1]
        batch = self._data[self._order[self._running.searchsorted(lots, side="right")]]
        return {key: batch[key][:, 0].to(self._device) for key in self._columns}

    def _weights(self, episode: Episode, heads: list[Head]) -> NDArray[np.float64]:
        """A run of n equal labels counts for the square root of n."""
        parts = (head.classes(self._data._steps.named(episode, head.column, 1)) for head in heads)
        labels = np.hstack([part.reshape(len(episode), -1) for part in parts])
        runs = np.concatenate([[0], (labels[1:] != labels[:-1]).any(axis=1).cumsum()])
        usable = episode["label_mask"]
        for key in set(self._columns).intersection(episode.sparse_columns):
            usable &= episode.present(key, 0, len(episode))
        return np.asarray(usable / np.sqrt(np.bincount(runs)[runs]))


def _ticks_of(store: Store) -> int | None:
    return next((episode.ticks_per_step for episode in store), None)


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
