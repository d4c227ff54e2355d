"""The scorer's small networks.

The networks come in pairs. Each learns from one half of the episodes and judges the other half, so
an episode never looks normal just because a network has memorised it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from demoreel.dataset.annotation.scoring.reading import Floats
from demoreel.dataset.annotation.scoring.scales import BINS
from demoreel.schemas.arguments import Progress

_WIDTH, _BATCH, _MOST_UPDATES, _MOST_EPOCHS = 128, 256, 1500, 25
_TIME_WEIGHT = 4.0


@dataclass(frozen=True)
class TrainingRows:
    """The training examples that come from one episode."""

    half: int
    inputs: Floats
    targets: Floats  # From 0 to 1, for each row.
    bins: NDArray[np.int64] | None = None
    weight: float = 1.0  # How likely each row is to be drawn.


class Imitator:
    """Predicts the progress and the controls at a step from the observation."""

    def __init__(self, lessons: Sequence[TrainingRows], controls: int, progress: Progress) -> None:
        self._networks = _trained_pair(lessons, 1 + BINS * controls, self._loss, progress)

    @torch.inference_mode()
    def __call__(self, half: int, inputs: Floats, bins: NDArray[np.int64]) -> tuple[Floats, Floats]:
        """Return each step's progress, and its controls' surprisal minus the expected surprisal."""
        outputs = self._networks[half](torch.from_numpy(inputs))
        logs, chosen = _by_control(outputs).log_softmax(1), torch.from_numpy(bins)
        surprise = (logs.exp() * logs).sum(1) - logs.gather(1, chosen.clamp(0)[:, None])[:, 0]
        return outputs[:, 0].sigmoid().numpy(), (surprise * (chosen >= 0)).sum(1).numpy()

    @staticmethod
    def _loss(outputs: Tensor, times: Tensor, bins: Tensor) -> Tensor:
        loss = _TIME_WEIGHT * binary_cross_entropy_with_logits(outputs[:, 0], times)
        if not bins.shape[1]:
            return loss
        wrong = cross_entropy(_by_control(outputs), bins, ignore_index=-1, reduction="sum")
        return loss + wrong / len(bins)


class Critic:
    """Predicts from the observation and the controls whether a step is from a bad episode."""

    def __init__(self, lessons: Sequence[TrainingRows], progress: Progress) -> None:
        self._networks = _trained_pair(lessons, 1, self._loss, progress)

    @torch.inference_mode()
    def __call__(self, half: int, inputs: Floats) -> Floats:
        return np.asarray(self._networks[half](torch.from_numpy(inputs))[:, 0].sigmoid())

    @staticmethod
    def _loss(outputs: Tensor, are_bad: Tensor, bins: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(outputs[:, 0], are_bad)


Loss = Callable[[Tensor, Tensor, Tensor], Tensor]


def _by_control(outputs: Tensor) -> Tensor:
    return outputs[:, 1:].reshape(len(outputs), BINS, outputs.shape[1] // BINS)


def _trained_pair(
    lessons: Sequence[TrainingRows], outputs: int, loss: Loss, progress: Progress
) -> list[nn.Module]:
    """Train two networks. The network at index h judges half h, and learns from the other half."""
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        halves = ([lesson for lesson in lessons if lesson.half != half] for half in (0, 1))
        return [_trained(own, outputs, loss, progress) for own in halves]


def _trained(
    lessons: Sequence[TrainingRows], outputs: int, loss: Loss, progress: Progress
) -> nn.Module:
    rows = [len(lesson.inputs) for lesson in lessons]
    inputs = torch.from_numpy(np.concatenate([lesson.inputs for lesson in lessons]))
    targets = torch.from_numpy(np.concatenate([lesson.targets for lesson in lessons]))
    given = [lesson.bins for lesson in lessons if lesson.bins is not None]
    bins = torch.from_numpy(np.concatenate(given)) if given else torch.empty(len(inputs), 0)
    chances = torch.from_numpy(np.repeat([lesson.weight for lesson in lessons], rows))
    updates = min(100 + _MOST_EPOCHS * len(inputs) // _BATCH, _MOST_UPDATES)
    batches = torch.multinomial(chances, updates * _BATCH, replacement=True).view(updates, -1)
    layers: list[nn.Module] = []
    for width in (inputs.shape[1], _WIDTH, _WIDTH):
        layers += [nn.Linear(width, _WIDTH), nn.SiLU()]
    network = nn.Sequential(*layers, nn.Linear(_WIDTH, outputs))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, updates)
    for batch in progress(batches):
        optimiser.zero_grad()
        loss(network(inputs[batch]), targets[batch], bins[batch]).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
    return network.eval()
