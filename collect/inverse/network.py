"""The inverse model's network. It sees a step's picture, and the motion before and after it."""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import torch
from torch import Tensor, nn

from demoreel.collect.baseline.encoders import FEATURES, PictureEncoder
from demoreel.collect.inverse.heads import Amounts, Choices
from demoreel.collect.inverse.motion import CELLS, CHANNELS
from demoreel.collect.inverse.tiles import TileVotes, half_hidden
from demoreel.collect.inverse.values import ActionValues
from demoreel.schemas.spec import Spec

# A key shows in the steps after it, as the player gathers speed or a crack appears.
BEFORE, AFTER = 4, 6  # The steps that it sees on each side of the one that it labels.

_PICTURES = range(-1, 3)  # The frames that it sees itself, and not just their motion.
_STEP_FEATURES = 64
_BLINDED = 0.25  # The share of examples in which it does not see the whole picture.
_TILES_WEIGHT = 4  # Of a tile's mean loss, beside the whole network's.


class Blueprint(msgspec.Struct, frozen=True):
    """All that the network's shape follows from, and the video that it learnt from."""

    spec: Spec
    camera: str
    size: tuple[int, int]  # The width and the height.
    rate: float | None  # Steps a second.


@dataclass(frozen=True)
class Windows:
    """Steps to label, within one or more clips that lie end to end."""

    frames: Tensor  # uint8 [N, H, W, 3]
    motion: Tensor  # From each frame to the next.
    steps: Tensor  # For each window, the frame that its step begins with,
    firsts: Tensor  # and the first and last frames of its clip.
    lasts: Tensor

    def pictures(self) -> Tensor:
        return self.frames[self._rows(_PICTURES)[0]]

    def moves(self) -> "WindowMotion":
        rows, is_there = self._rows(range(-BEFORE, AFTER + 1), last=-1)
        flow, sizes = self.motion[rows].tensor_split([2], 2)
        return WindowMotion(flow * is_there[..., None, None, None], sizes, is_there)

    def _rows(self, offsets: range, last: int = 0) -> tuple[Tensor, Tensor]:
        """Find each window's rows, kept within its clip, and which were within it anyway."""
        wanted = self.steps[:, None] + torch.arange(offsets[0], offsets.stop).to(self.steps)
        rows = wanted.clamp(self.firsts[:, None], self.lasts[:, None] + last)
        return rows, rows == wanted


class WindowMotion(NamedTuple):
    """The motion in each step of each window, in the channels of `motion_in`."""

    flow: Tensor
    sizes: Tensor
    is_there: Tensor  # False for a step beyond the clip's ends.

    def mirrored(self, which: Tensor) -> "WindowMotion":
        """Swap left and right in the windows for which `which` is true."""
        flow = self.flow.flip(-1) * self.flow.new_tensor([-1, 1])[:, None, None]
        which = which[:, None, None, None, None]
        sizes = self.sizes.flip(-1).where(which, self.sizes)
        return WindowMotion(flow.where(which, self.flow), sizes, self.is_there)


class InverseNetwork(nn.Module):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint, self.values = blueprint, ActionValues(blueprint.spec)
        width, height = blueprint.size
        self.picture = PictureEncoder((height, width, 3 + len(_PICTURES) - 1), shifts=False)
        self.step_motion = nn.Sequential(
            nn.Conv2d(CHANNELS + 4, 32, 2, 2),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(32 * (CELLS // 2) ** 2, _STEP_FEATURES),
            nn.ReLU(),
        )
        self.all_motion = nn.Sequential(
            nn.Linear((BEFORE + 1 + AFTER) * (_STEP_FEATURES + 3), FEATURES), nn.ReLU()
        )
        self.trunk = nn.Sequential(nn.Linear(2 * FEATURES, FEATURES), nn.ReLU())
        self.choices = Choices(self.values) if self.values.choices else None
        self.amounts = Amounts(self.values) if self.values.amounts else None
        self.tiles = TileVotes(self.choices.counts) if self.choices else None
        scheme = self.values.spec.scheme
        turns = {at: scheme.fields[at].mouse for at in scheme.turns} if scheme else {}
        self._turns = [place for place, at in enumerate(self.values.amounts) if at in turns]
        self._mirror_signs = [-1 if turns.get(at) == "x" else 1 for at in self.values.amounts]
        self._sideways = [self.values.each[at].is_sideways for at in self.values.choices]

    def forward(self, moves: WindowMotion, looks: Tensor | None) -> tuple[Tensor, Tensor]:
        """Give each window's features, and how far its own step shifts the whole picture."""
        motion, shift = self._motion(moves)
        looks = torch.zeros_like(motion) if looks is None else looks
        return self.trunk(torch.cat([looks, motion], 1)), shift

    def calibrate(self, classes: Tensor, amounts: Tensor) -> None:
        for head, examples in ((self.choices, classes), (self.amounts, amounts)):
            if head:
                head.calibrate(examples)

    def loss(self, windows: Windows, classes: Tensor, amounts: Tensor) -> Tensor:
        """Give the loss of each window."""
        moves, (looks, tile_logits) = windows.moves(), self._looks(windows.pictures())
        features, shift = self(moves, looks)
        losses = [self.amounts.loss(features, shift, amounts)] if self.amounts else []
        if self.choices and self.tiles and tile_logits is not None:
            losses += [self.choices.losses(features, classes).sum(-1)]
            losses += [_TILES_WEIGHT * self.tiles.loss(tile_logits, classes, self.choices)]
        losses += [self._blended_loss(moves, classes, amounts)] if self._turns else []
        return torch.stack(losses).sum(0)

    def guess(self, windows: Windows) -> tuple[Tensor, Tensor, Tensor]:
        """Give each window's choices, its amounts, and the chance that all of them are right."""
        features, shift = self(windows.moves(), self._looks(windows.pictures())[0])
        nothing = features[:, :0], torch.ones_like(features[:, 0])
        classes, chosen_well = self.choices(features) if self.choices else nothing
        amounts, measured_well = self.amounts(features, shift) if self.amounts else nothing
        return classes, amounts, chosen_well * measured_well

    def _looks(self, pictures: Tensor) -> tuple[Tensor, Tensor | None]:
        """Give the pictures' features, and the tiles' logits if the action has choices."""
        whole = _with_changes(pictures)
        looks = self.picture(half_hidden(whole) if self.training else whole)
        if self.training:  # Motion carries over to other worlds better than looks do.
            looks = looks * (torch.rand(len(looks), 1) >= _BLINDED).to(looks.device)
        if not self.tiles:
            return looks, None
        logits = self.tiles(pictures.narrow(1, _PICTURES.index(0), 2))
        return looks + self.tiles.vote(logits), logits

    def _blended_loss(self, moves: WindowMotion, classes: Tensor, amounts: Tensor) -> Tensor:
        """Mirror half of the windows, add a share of another's motion to each, and hide the looks.

        A few episodes have few turns, which the network would learn by heart. Sums of two are
        always new, so it has to learn to measure them. A window's own keys count for as much as its
        own motion dominates.
        """
        assert self.amounts
        shares = (2 * torch.rand(len(amounts), 1) - 1).to(amounts.device)
        is_mirrored = (torch.rand(len(amounts), 1) < 0.5).to(amounts.device)
        moves = moves.mirrored(is_mirrored[:, 0])
        amounts = (amounts * amounts.new_tensor(self._mirror_signs)).where(is_mirrored, amounts)
        flow = moves.flow + shares[..., None, None, None] * moves.flow.roll(1, 0)
        features, shift = self(moves._replace(flow=flow), None)
        errors = self.amounts.misses(features, shift, amounts + shares * amounts.roll(1, 0))
        loss = errors[:, self._turns].sum(-1)
        if not self.choices:
            return loss
        weights = (1 - shares.abs()) * ~(is_mirrored & is_mirrored.new_tensor(self._sideways))
        return loss + (weights * self.choices.losses(features, classes)).sum(-1)

    def _motion(self, moves: WindowMotion) -> tuple[Tensor, Tensor]:
        flow, sizes = moves.flow.flatten(0, 1), moves.sizes.flatten(0, 1)
        # A turn moves the whole picture, and what is left over shows walking, rising and falling.
        whole = flow.flatten(2).median(2).values
        left_over = flow - whole[:, :, None, None]
        cells = torch.cat([flow / 4, (4 * flow).asinh() / 2, (4 * left_over).asinh(), sizes], 1)
        steps = torch.cat([self.step_motion(cells), whole, torch.ones_like(whole[:, :1])], 1)
        steps = steps.view(*moves.is_there.shape, -1) * moves.is_there[..., None]
        return self.all_motion(steps.flatten(1)), whole.view(len(steps), -1, 2)[:, BEFORE]


def _with_changes(frames: Tensor) -> Tensor:
    """Give the step's frame, and how its brightness changes from each frame to the next."""
    red, green, blue = frames.unbind(-1)
    brightness = red.short() + green + blue  # `sum` is slow along so short an axis.
    changes = brightness.diff(dim=1).movedim(1, -1) / 48
    return torch.cat([frames[:, _PICTURES.index(0)] / 64 - 1.5, changes.clamp_(-2, 2)], -1)
