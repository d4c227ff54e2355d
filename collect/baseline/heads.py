"""From features to each part of an action. A head learns from one column of labels."""

import math
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from demoreel.collect.baseline.encoders import FEATURES
from demoreel.schemas.controls import CONTROL_NAMES, HOTBAR_SLOTS, Controls
from demoreel.schemas.errors import InputError
from demoreel.schemas.spaces import Box
from demoreel.schemas.spec import Spec

# Always taking the likeliest choice can loop for ever, and plain sampling lets go of a key that has
# to be held for seconds. So it samples among the choices with this share of the best one's chance.
_CONTENDERS = 0.1
_MOST_CHOICES = 2**17


def _either_way(*sizes: float) -> list[float]:
    return [*(-size for size in reversed(sizes)), 0, *sizes]


_SPECIAL_LEVELS = {
    **dict.fromkeys(("move_x", "move_z"), _either_way(1)),
    **dict.fromkeys(("yaw_delta", "pitch_delta"), _either_way(1.5, 4, 10, 24, 60)),
    **dict.fromkeys(("cursor_x_delta", "cursor_y_delta"), _either_way(0.01, 0.04, 0.1, 0.2, 0.5)),
    "hotbar_slot": [*range(-1, HOTBAR_SLOTS)],
}
_LEVELS = [_SPECIAL_LEVELS.get(name, [0, 1]) for name in CONTROL_NAMES]
_PADDED_LEVELS = np.array([*zip_longest(*_LEVELS, fillvalue=np.inf)], np.float32).T.copy()
_IDLE = Controls().to_array()


@dataclass
class Dice:
    """How one episode's choices are drawn."""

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
        # For each component and choice, its logit. Those past the last choice get an extra one.
        choice, firsts = np.arange(sizes.max()), (sizes.cumsum() - sizes)[:, None]
        places = np.where(choice < sizes[:, None], firsts + choice, sizes.sum())
        self.register_buffer("places", torch.from_numpy(places), persistent=False)

    def forward(self, features: Tensor, legal: Tensor | None = None) -> Tensor:
        """Log-probabilities, by sample, component and choice."""
        logits: Tensor = self.logits(features).float()
        logits = logits if legal is None else logits.masked_fill(~legal, -math.inf)
        logits = nn.functional.pad(logits, (0, 1), value=-math.inf)
        return logits[:, self.places].log_softmax(-1)

    def calibrate(self, labels: Tensor) -> None:
        pass

    def classes(self, labels: NDArray[Any]) -> NDArray[Any]:
        """Labels that it could not tell apart are equal here."""
        return labels

    def loss(self, features: Tensor, labels: Tensor, legal: Tensor | None) -> Tensor:
        labels = labels.reshape(len(labels), -1)
        if legal is not None:  # A teacher who tried an illegal action must not make it infinite.
            legal = legal.scatter(1, self.places[:, 0] + labels, True)
        chosen: Tensor = self(features, legal).gather(-1, labels[..., None])
        return -chosen.sum((1, 2))

    def act(self, features: Tensor, dice: Dice, legal: Tensor | None) -> tuple[NDArray[Any], float]:
        """For one sample. The uncertainty is the chance that the likeliest action is wrong."""
        logs = self(features, legal)[0].cpu().numpy()
        best = logs.max(-1, keepdims=True)
        odds = np.exp((logs - best) / dice.temperature)
        running = np.where(odds >= _CONTENDERS, odds, 0).cumsum(-1)
        choices = (running <= dice.rng.random(best.shape) * running[:, -1:]).sum(-1)
        return choices.reshape(self._shape), 1 - math.exp(best.sum())


class ControlsHead(ChoiceHead):
    """A softmax for each of Minecraft's 16 controls.

    It has levels of its own, as the `survival` codec calls any turn of under 3 degrees no turn. A
    label between two levels is shared between them.
    """

    levels: Tensor

    def __init__(self) -> None:
        super().__init__("label_controls", np.array([len(levels) for levels in _LEVELS]))
        self.register_buffer("levels", torch.from_numpy(_PADDED_LEVELS), persistent=False)

    def classes(self, labels: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.abs(labels[..., None] - _PADDED_LEVELS).argmin(-1))

    def loss(self, features: Tensor, labels: Tensor, legal: Tensor | None) -> Tensor:
        last = (self.levels.isfinite().sum(-1) - 1)[:, None]
        upper = (labels[..., None] >= self.levels).sum(-1, keepdim=True).minimum(last).clamp(min=1)
        pair, levels = torch.cat([upper - 1, upper], -1), self.levels.expand(len(labels), -1, -1)
        low, high = levels.gather(-1, pair).unbind(-1)
        share = ((labels - low) / (high - low)).clamp(0, 1)
        below, above = self(features).gather(-1, pair).unbind(-1)
        return -torch.lerp(below, above, share).sum(-1)

    def act(self, features: Tensor, dice: Dice, legal: Tensor | None) -> tuple[NDArray[Any], float]:
        choices, uncertainty = super().act(features, dice, None)
        controls = _PADDED_LEVELS[np.arange(len(choices)), choices]
        # Doing nothing changes nothing, so it would go on for ever.
        dice.temperature = min(dice.temperature + 0.1, 3.0) if (controls == _IDLE).all() else 1.0
        return controls, uncertainty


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

    def act(self, features: Tensor, dice: Dice, legal: Tensor | None) -> tuple[NDArray[Any], float]:
        """The uncertainty is the error that it expects, in the labels' standard deviations."""
        values = (self.values(features)[0] * self.spread + self.mean).cpu().numpy()
        action = np.clip(values.reshape(self._space.shape), *self._space.bounds())
        return action.astype(self._space.dtype), float(self.errors(features).clamp(0, 1))


Head = ChoiceHead | ValueHead


def heads_for(spec: Spec) -> list[Head]:
    if spec.controls == "minecraft" and not spec.keeps_actions:
        return [ControlsHead()]
    heads: list[Head] = []
    for leaf, codec in zip(spec.control_leaves, spec.action_codecs, strict=True):
        space = leaf.space
        if codec is None:
            raise InputError("The baseline cannot write text, and this action space has some.")
        if spec.controls == "action" and isinstance(space, Box) and "float" in space.dtype:
            heads.append(ValueHead(leaf.column("label_controls"), space))
        else:
            heads.append(ChoiceHead(leaf.column("label_actions"), codec.nvec))
    return heads
