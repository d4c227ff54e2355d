"""Heads turn features into each part of an action. A head learns from one column of labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from demoreel.collect.baseline.encoders import FEATURES
from demoreel.schemas.codecs.levels import NOTCHES, AdjustedCodec
from demoreel.schemas.errors import InputError
from demoreel.schemas.spaces import Box
from demoreel.schemas.spec import Spec

# Always taking the likeliest choice can loop for ever, and plain sampling lets go of a key that has
# to be held for seconds. So it samples among the choices with this share of the best one's chance.
_CONTENDERS = 0.1
_MOST_CHOICES = 2**17


Acted = tuple[NDArray[Any], NDArray[Any]]  # For each sample, an action and its uncertainty.


@dataclass
class Sampling:
    """The random generator and the temperature with which one episode's choices are sampled."""

    rng: np.random.Generator
    temperature: float = 1.0


class ChoiceHead(nn.Module):
    """A softmax for each component of a discrete action, over the choices that are `legal`."""

    places: Tensor

    def __init__(self, column: str, nvec: NDArray[np.int64]) -> None:
        super().__init__()
        self.column, self._shape, sizes = column, nvec.shape, nvec.ravel()
        if sizes.size * int(sizes.max()) > _MOST_CHOICES:
            raise InputError(
                f"The baseline takes up to {_MOST_CHOICES:,} choices, and {column} has more. "
                "Use a coarser action codec."
            )
        self.logits = nn.Linear(FEATURES, int(sizes.sum()))
        # The index of each component's logit for each choice. Missing choices point at an extra
        # logit.
        choice, firsts = np.arange(sizes.max()), (sizes.cumsum() - sizes)[:, None]
        places = np.where(choice < sizes[:, None], firsts + choice, sizes.sum())
        self.register_buffer("places", torch.from_numpy(places), persistent=False)

    def forward(self, features: Tensor, legal: Tensor | None = None) -> Tensor:
        """Return log-probabilities, by sample, component and choice."""
        return self.log_chances(self.logits(features).float(), legal)

    def log_chances(self, logits: Tensor, legal: Tensor | None) -> Tensor:
        logits = logits if legal is None else logits.masked_fill(~legal, -math.inf)
        logits = nn.functional.pad(logits, (0, 1), value=-math.inf)
        return logits[..., self.places].log_softmax(-1)

    def calibrate(self, labels: Tensor) -> None:
        pass

    def classes(self, labels: NDArray[Any]) -> NDArray[Any]:
        """Reduce labels to classes, so that labels which the head cannot tell apart are equal."""
        return labels

    def loss(self, features: Tensor, labels: Tensor, legal: Tensor | None) -> Tensor:
        labels = labels.reshape(len(labels), -1)
        if legal is not None:  # An illegal label must not make the loss infinite.
            legal = legal.scatter(1, self.places[:, 0] + labels, True)
        chosen: Tensor = self(features, legal).gather(-1, labels[..., None])
        return -chosen.sum((1, 2))

    def act(self, features: Tensor, samplings: Sequence[Sampling], legal: Tensor | None) -> Acted:
        """Sample actions. The uncertainty is the chance that the likeliest action is wrong."""
        logs = self(features, legal).cpu().numpy()
        best = logs.max(-1, keepdims=True)
        temperatures = np.array([each.temperature for each in samplings], np.float32)
        odds = np.exp((logs - best) / temperatures[:, None, None])
        running = np.where(odds >= _CONTENDERS, odds, 0).cumsum(-1)
        lots = np.array([each.rng.random(best.shape[1:]) for each in samplings])
        choices = (running <= lots * running[..., -1:]).sum(-1)
        return choices.reshape(len(samplings), *self._shape), 1 - np.exp(best.sum((1, 2)))


class LevelsHead(ChoiceHead):
    """For controls with a scheme of levels: a softmax for each field.

    It plays the mouse's coarse levels, with no adjustment. In training, an adjustment says how far
    a label lies towards the next level, and the label is shared between the two.
    """

    def __init__(self, codec: AdjustedCodec) -> None:
        scheme = codec.control_scheme
        super().__init__("label_actions", codec.nvec[: len(scheme.fields)])
        self.codec, self._fields = codec, len(scheme.fields)
        self._idle = codec.encode(np.nan_to_num(scheme.rest))

    def classes(self, labels: NDArray[Any]) -> NDArray[Any]:
        return labels[..., : self._fields]

    def loss(self, features: Tensor, labels: Tensor, legal: Tensor | None) -> Tensor:
        levels, logs = labels[:, : self._fields], self(features)
        share = torch.zeros_like(levels, dtype=logs.dtype)
        share[:, self.codec.adjusted] = (
            labels[:, self._fields :] / NOTCHES - 1
        ) / 2  # The last notch is halfway.
        next_levels = (levels + share.sign().long()).clamp(0, logs.shape[-1] - 1)
        own, other = logs.gather(-1, torch.stack([levels, next_levels], -1)).unbind(-1)
        return -torch.lerp(own, other, share.abs()).sum(-1)

    def act(self, features: Tensor, samplings: Sequence[Sampling], legal: Tensor | None) -> Acted:
        choices = self._idle[None].repeat(len(samplings), 0)
        choices[:, : self._fields], uncertainty = super().act(features, samplings, None)
        # Idling changes no observation, so it would go on for ever. Sample more freely instead.
        for each, is_idle in zip(samplings, (choices == self._idle).all(1).tolist(), strict=True):
            each.temperature = min(each.temperature + 0.1, 3.0) if is_idle else 1.0
        return choices, uncertainty


class ValueHead(nn.Module):
    """A regression for a Box of floats, which also learns how far off it tends to be."""

    mean: Tensor
    spread: Tensor

    def __init__(self, column: str, space: Box) -> None:
        super().__init__()
        self.column, self._space, size = column, space, math.prod(space.shape)
        self.values, self.errors = nn.Linear(FEATURES, size), nn.Linear(FEATURES, 1)
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))

    def calibrate(self, labels: Tensor) -> None:
        spread, mean = torch.std_mean(labels.reshape(len(labels), -1).float(), dim=0, correction=0)
        self.mean.copy_(mean)
        self.spread.copy_(torch.where(spread > 1e-6, spread, 1))

    def classes(self, labels: NDArray[Any]) -> NDArray[Any]:
        return labels

    def loss(self, features: Tensor, labels: Tensor, legal: Tensor | None) -> Tensor:
        wanted = (labels.reshape(len(labels), -1).float() - self.mean) / self.spread
        error: Tensor = (self.values(features) - wanted).abs().mean(-1)
        guessed: Tensor = self.errors(features.detach())[:, 0]
        return error + (guessed - error.detach()).square()

    def act(self, features: Tensor, samplings: Sequence[Sampling], legal: Tensor | None) -> Acted:
        """Predict actions. The uncertainty is the expected error, in standard deviations."""
        values = (self.values(features) * self.spread + self.mean).cpu().numpy()
        action = np.clip(values.reshape(-1, *self._space.shape), *self._space.bounds())
        return action.astype(self._space.dtype), self.errors(features)[:, 0].clamp(0, 1).numpy()


Head = ChoiceHead | ValueHead


def heads_for(spec: Spec) -> list[Head]:
    if not spec.action_codecs:
        raise InputError(
            "These episodes have no actions, so there is nothing to imitate. A model can label "
            "video, with `demoreel annotate STORE actions --model CHECKPOINT`."
        )
    if isinstance(spec.action_codecs[0], AdjustedCodec):
        return [LevelsHead(spec.action_codecs[0])]
    heads: list[Head] = []
    for leaf, codec in zip(spec.control_leaves, spec.action_codecs, strict=True):
        space = leaf.space
        if codec is None:
            raise InputError("The baseline cannot write text, and this action space has some.")
        if spec.controls_are_actions and isinstance(space, Box) and "float" in space.dtype:
            heads.append(ValueHead(leaf.column("label_controls"), space))
        else:
            heads.append(ChoiceHead(leaf.column("label_actions"), codec.nvec))
    return heads
