"""Plays a trained network in any number of envs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from demoreel.collect.baseline.heads import Sampling, ValueHead
from demoreel.collect.baseline.network import Network
from demoreel.schemas.errors import InputError
from demoreel.schemas.leaves import assemble
from demoreel.schemas.masks import ACTION_MASK, mask_in, playable


class BatchedBaseline:
    """Acts for several envs in one pass through the network. Each env has its own generator."""

    def __init__(self, network: Network, count: int) -> None:
        self._network = network
        self._samplings = [Sampling(np.random.default_rng()) for _ in range(count)]
        self.uncertainty = np.zeros(count)

    def reset(self, index: int, seed: int | None) -> None:
        self._samplings[index] = Sampling(np.random.default_rng(seed))

    @torch.inference_mode()
    def __call__(self, observations: Mapping[int, Any], masks: Mapping[int, Any]) -> dict[int, Any]:
        """Return an action for each env. Both arguments map an env's index to its value."""
        network, indices = self._network, list(observations)
        batch = {
            key: torch.from_numpy(np.array([leaf.observed(seen) for seen in observations.values()]))
            for key, leaf in network.leaves.items()
        }
        legal = None
        if any(mask is not None for mask in masks.values()):
            legal = torch.from_numpy(np.array([self._legal(masks[at]) for at in indices]))
        features, samplings = network(batch), [self._samplings[at] for at in indices]
        parts, doubts = zip(
            *(head.act(features, samplings, legal) for head in network.heads), strict=True
        )
        self.uncertainty[indices] = np.max(doubts, axis=0)
        return dict(zip(indices, self._actions(parts), strict=True))

    def _legal(self, action_mask: Any) -> NDArray[np.bool_]:
        counts = self._network.spec.choice_counts
        if action_mask is None:
            return np.ones(sum(counts), bool)
        if (mask := mask_in({ACTION_MASK: action_mask}, counts)) is None:
            raise InputError(f"action_mask must be {sum(counts):,} flags, one for each action.")
        return np.concatenate(playable(mask, counts))

    def _actions(self, parts: Sequence[NDArray[Any]]) -> list[Any]:
        """Decode the heads' outputs into an action for each env."""
        spec = self._network.spec
        if spec.kept_codec:
            return list(map(spec.env_action, parts[0]))
        codecs: tuple[Any, ...] = spec.action_codecs
        decoded = [
            part if isinstance(head, ValueHead) else codec.decode(part)
            for head, codec, part in zip(self._network.heads, codecs, parts, strict=True)
        ]
        if spec.controls_type:
            return list(map(spec.controls_type.from_array, decoded[0]))
        return [assemble(spec.action_space, own) for own in zip(*decoded, strict=True)]
