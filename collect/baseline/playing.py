"""A trained network at play, in any number of envs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from demoreel.collect.baseline.heads import Dice, ValueHead
from demoreel.collect.baseline.network import Network
from demoreel.schemas.errors import InputError
from demoreel.schemas.leaves import assemble
from demoreel.schemas.masks import ACTION_MASK, mask_in, playable


class Players:
    """One pass through the network serves all the envs, and each has dice of its own."""

    def __init__(self, network: Network, count: int) -> None:
        self._network = network
        self._dice = [Dice(np.random.default_rng()) for _ in range(count)]
        self.uncertainty = np.zeros(count)

    def reset(self, index: int, seed: int | None) -> None:
        self._dice[index] = Dice(np.random.default_rng(seed))

    @torch.inference_mode()
    def __call__(self, observations: Sequence[Any], action_masks: Sequence[Any]) -> list[Any]:
        """For each env, an observation and a mask or None."""
        network, actions = self._network, []
        batch = {
            key: torch.from_numpy(np.array([leaf.observed(seen) for seen in observations]))
            for key, leaf in network.leaves.items()
        }
        each = zip(network(batch).split(1), self._dice, map(self._legal, action_masks), strict=True)
        for index, given in enumerate(each):
            parts, doubts = zip(*(head.act(*given) for head in network.heads), strict=True)
            self.uncertainty[index] = max(doubts)
            actions.append(self._action(parts))
        return actions

    def _legal(self, action_mask: Any) -> torch.Tensor | None:
        if action_mask is None:
            return None
        counts = self._network.spec.choice_counts
        if (mask := mask_in({ACTION_MASK: action_mask}, counts)) is None:
            raise InputError(f"action_mask must be {sum(counts):,} flags, one for each action.")
        return torch.from_numpy(np.concatenate(playable(mask, counts))[None])

    def _action(self, parts: tuple[Any, ...]) -> Any:
        spec = self._network.spec
        if not spec.controls_are_actions:
            return spec.env_action(parts[0])
        codecs: tuple[Any, ...] = spec.action_codecs
        decoded = [
            part if isinstance(head, ValueHead) else codec.decode(part)
            for head, codec, part in zip(self._network.heads, codecs, parts, strict=True)
        ]
        return assemble(spec.action_space, decoded)
