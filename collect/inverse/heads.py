"""From features to the values of an action, and the chance that they are right."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from demoreel.collect.baseline.encoders import FEATURES
from demoreel.collect.baseline.heads import ChoiceHead
from demoreel.collect.inverse.values import ActionValues, tolerance

_STILL = 0.005  # An amount that is within this share of its spread from rest is at rest.
_NEAR = 0.05  # Errors below this share of the spread count by their square.
_WEIGHT = 2  # Of an amount's error, beside a choice's.


class Choices(nn.Module):
    """A softmax for each key or choice. It never picks a level that it has not been shown."""

    seen: Tensor

    def __init__(self, values: ActionValues) -> None:
        super().__init__()
        self.counts = [len(values.each[at].levels) for at in values.choices]
        self.head = ChoiceHead("this action", np.array(self.counts))
        self.register_buffer("seen", torch.zeros(sum(self.counts), dtype=torch.bool))

    def calibrate(self, classes: Tensor) -> None:
        self.seen[self.head.places[:, 0].to(classes.device) + classes] = True

    def losses(self, features: Tensor, classes: Tensor) -> Tensor:
        """Give the loss of each window's every choice."""
        return self.losses_of(self.head.logits(features), classes)

    def losses_of(self, logits: Tensor, classes: Tensor) -> Tensor:
        """Do the same from logits, which may have more axes before the windows'."""
        logs = self.head.log_chances(logits, self.seen)
        return -logs.take_along_dim(classes.expand(logs.shape[:-1])[..., None], -1)[..., 0]

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Give the likeliest level of each choice, and the chance that all are right."""
        logs, classes = self.head(features, self.seen).max(-1)
        return classes, logs.sum(-1).exp()


class Amounts(nn.Module):
    """A regression for each amount, which also learns its own error and whether it is at rest."""

    mean: Tensor
    spread: Tensor
    rest: Tensor  # NaN for an amount that has none.

    def __init__(self, values: ActionValues) -> None:
        super().__init__()
        rests = [values.each[at].rest for at in values.amounts]
        self.values, self.resting = nn.Linear(FEATURES, len(rests)), nn.Linear(FEATURES, len(rests))
        self.gains = nn.Linear(FEATURES, 2 * len(rests))
        for parameter in self.gains.parameters():
            nn.init.zeros_(parameter)
        self.errors = nn.Sequential(nn.Linear(FEATURES, 64), nn.ReLU(), nn.Linear(64, len(rests)))
        self.register_buffer("rest", torch.tensor([math.nan if r is None else r for r in rests]))
        self.register_buffer("mean", torch.zeros(len(rests)))
        self.register_buffer("spread", torch.ones(len(rests)))
        self.rest = self.rest.float()

    def calibrate(self, amounts: Tensor) -> None:
        spread, mean = torch.std_mean(amounts, dim=0, correction=0)
        self.mean.copy_(mean)
        self.spread.copy_(spread)

    def misses(self, features: Tensor, shift: Tensor, amounts: Tensor) -> Tensor:
        """Give the loss of each amount's estimate alone."""
        wanted = (amounts - self.mean) / self.spread.clamp(min=1e-12)
        scaled = self._scaled(features, shift)
        errors = functional.smooth_l1_loss(scaled, wanted, reduction="none", beta=_NEAR)
        return _WEIGHT * errors * (self.spread > 0)

    def loss(self, features: Tensor, shift: Tensor, amounts: Tensor) -> Tensor:
        misses = self.misses(features, shift, amounts)
        # The scale of a Laplace distribution, fitted without disturbing the features.
        logs = self.errors(features.detach()).clamp(-6, 6)
        fitted = logs + (misses.detach() / _WEIGHT + _NEAR / 2) / logs.exp()
        is_at_rest = ((amounts - self.rest).abs() <= _STILL * self.spread).float()
        resting = functional.binary_cross_entropy_with_logits(
            self.resting(features), is_at_rest, reduction="none"
        )
        losses: Tensor = misses + 0.1 * (fitted + resting) * (self.spread > 0)
        return losses.sum(-1)

    def forward(self, features: Tensor, shift: Tensor) -> tuple[Tensor, Tensor]:
        """Give each amount, and the chance that all are within their tolerance."""
        scaled, varies = self._scaled(features, shift), self.spread > 0
        amounts = scaled * self.spread + self.mean
        # Otherwise no step would ever be idle, and a cursor would drift with no screen open.
        is_near = (amounts - self.rest).abs() < tolerance(0, self.spread)
        amounts = torch.where(is_near & (self.resting(features) > 0), self.rest, amounts)
        usual_error = self.errors(features).clamp(-6, 6).exp() * self.spread
        chances = 1 - (-tolerance(amounts, self.spread) / usual_error).exp()
        return amounts, torch.where(varies, chances, 1).prod(-1)

    def _scaled(self, features: Tensor, shift: Tensor) -> Tensor:
        """Estimate the amounts. A turn is nearly the picture's shift times a learnt gain."""
        gains = self.gains(features).unflatten(1, (-1, 2)) / 4
        scaled: Tensor = self.values(features) + (gains * shift[:, None]).sum(-1)
        return scaled
