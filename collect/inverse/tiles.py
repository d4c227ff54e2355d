"""Finds the keys that show in one place of the picture, as a swinging hand or a hotbar does.

A network that sees the whole picture can learn a few episodes by their scenery, and overlook such a
place. So each tile of the picture guesses every choice alone, and the tiles that guess best vote.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from demoreel.collect.baseline.encoders import FEATURES
from demoreel.collect.inverse.heads import Choices

_ACROSS, _TILE = 4, 16  # Tiles along a side of the picture, and pixels along a side of a tile.
_HIDDEN = 32
_MEMORY = 0.98  # How much of a tile's running loss is kept at each update.
_PERFECT = 1e-3  # A tile's say grows no further below this loss.
_SURE = 4  # A logit that counts as nearly certain.


class TileVotes(nn.Module):
    running_loss: Tensor  # For each tile and choice.

    def __init__(self, counts: list[int]) -> None:
        """`counts` has the number of levels of each choice."""
        super().__init__()
        tiles, inputs, levels = _ACROSS**2, 2 * _TILE**2 * 3, sum(counts)
        self.hidden = _TileLinear(inputs, _HIDDEN)
        self.logits = _TileLinear(_HIDDEN, levels)
        self.features = nn.Linear(levels, FEATURES)
        self.register_buffer("running_loss", torch.ones(tiles, len(counts)))
        self._choice_of_level = [at for at, count in enumerate(counts) for _ in range(count)]

    def forward(self, pairs: Tensor) -> Tensor:
        """Give logits by tile, window and level, from each step's first and last frame."""
        logits: Tensor = self.logits(self.hidden(_tiles_of(pairs) / 64 - 1.5).relu())
        return logits

    def vote(self, logits: Tensor) -> Tensor:
        """Turn the guesses into features. A tile with half the loss has four times the say."""
        say = functional.normalize((self.running_loss + _PERFECT) ** -2, 1, 0)
        guesses = (logits.detach() / _SURE).tanh()
        features: Tensor = self.features(2 * (guesses * say[:, None, self._choice_of_level]).sum(0))
        return features

    def loss(self, logits: Tensor, classes: Tensor, choices: Choices) -> Tensor:
        """Give each window's loss, and note how well each tile does."""
        losses = choices.losses_of(logits, classes)
        self.running_loss.lerp_(losses.detach().mean(1), 1 - _MEMORY)
        return losses.sum(-1).mean(0)


class _TileLinear(nn.Module):
    """A separate linear layer for each tile."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        shape, bound = (_ACROSS**2, inputs, outputs), inputs**-0.5
        self.weight = nn.Parameter(torch.empty(shape).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(_ACROSS**2, 1, outputs))

    def forward(self, tiles: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, tiles, self.weight)


def half_hidden(pictures: Tensor) -> Tensor:
    """Blank a random half of each picture's tiles, so that a scene is harder to learn by heart."""
    count, height, width, _ = pictures.shape
    is_shown = (torch.rand(count, 1, _ACROSS, _ACROSS) < 0.5).to(pictures)
    return pictures * functional.interpolate(is_shown, (height, width)).movedim(1, -1)


def _tiles_of(pairs: Tensor) -> Tensor:
    """Cut frames of shape [windows, 2, H, W, 3] into [tiles, windows, values]."""
    count, side = len(pairs), _ACROSS * _TILE
    if pairs.shape[2:4] != (side, side):
        planes = pairs.flatten(0, 1).movedim(-1, 1).float()
        pairs = functional.adaptive_avg_pool2d(planes, side).movedim(1, -1)
    grid = pairs.reshape(count, 2, _ACROSS, _TILE, _ACROSS, 3 * _TILE)
    return grid.permute(2, 4, 0, 1, 3, 5).reshape(_ACROSS**2, count, -1)
