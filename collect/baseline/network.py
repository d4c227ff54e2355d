"""An encoder for each part of the observation, and a head for each part of the action."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from demoreel.collect.baseline.encoders import FEATURES, encoder_for, leaves_to_read
from demoreel.collect.baseline.heads import heads_for
from demoreel.schemas.masks import ACTION_MASK
from demoreel.schemas.spec import Spec

Tensors = Mapping[str, Tensor]


class Network(nn.Module):
    def __init__(self, spec: Spec, keys: Sequence[str] | None, ticks: int | None = None) -> None:
        super().__init__()
        self.ticks = ticks  # The game ticks in each step that it learnt from.
        spec = spec.for_model
        if spec.controls_type and not spec.kept_codec:  # The store's codec may lose small turns.
            spec = spec.with_codecs(spec.controls_type.finest_codec)
        self.spec, self.leaves = spec, leaves_to_read(spec, keys)
        self._encoders = {key: encoder_for(leaf) for key, leaf in self.leaves.items()}
        self.heads = heads_for(spec)
        # These are lists, since a column's name may have characters that a module's name may not.
        self.inputs = nn.ModuleList(self._encoders.values())
        self.outputs = nn.ModuleList(self.heads)
        self.trunk = nn.Sequential(nn.Linear(FEATURES * len(self.leaves), FEATURES), nn.ReLU())

    @property
    def columns(self) -> list[str]:
        return [*self.leaves, *(head.column for head in self.heads)]

    def forward(self, batch: Tensors) -> Tensor:
        parts = [encoder(batch[key]) for key, encoder in self._encoders.items()]
        features: Tensor = self.trunk(torch.cat(parts, dim=1))
        return features

    def calibrate(self, examples: Tensors) -> None:
        for key, encoder in self._encoders.items():
            encoder.calibrate(examples[key])
        for head in self.heads:
            head.calibrate(examples[head.column])

    def for_playing(self) -> "Network":
        """Return a quicker copy, with each batch norm folded into the convolution before it."""
        quick = copy.deepcopy(self).eval()
        for encoder in quick._encoders.values():
            layers: list[Any] = []
            for layer in encoder.layers:
                is_norm = isinstance(layer, nn.BatchNorm2d)
                layers.append(
                    fuse_conv_bn_eval(layers.pop(), cast(Any, layer)) if is_norm else layer
                )
            encoder.layers = nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        return quick

    def loss(self, batch: Tensors) -> Tensor:
        """Return the loss of each sample."""
        features, legal = self(batch), batch.get(ACTION_MASK)
        losses = [head.loss(features, batch[head.column], legal) for head in self.heads]
        return torch.stack(losses).sum(0)
