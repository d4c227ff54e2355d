"""The inverse model's network. It sees a step's picture, and the motion before and after it."""

from dataclasses import dataclass

import msgspec
import torch
from torch import Tensor, nn

from demoreel.collect.baseline.encoders import FEATURES, PictureEncoder
from demoreel.collect.inverse.heads import Amounts, Choices
from demoreel.collect.inverse.motion import CELLS, CHANNELS
from demoreel.collect.inverse.values import ActionValues
from demoreel.schemas.spec import Spec

# A key shows in the steps after it, as the player gathers speed or a crack appears.
BEFORE, AFTER = 4, 6  # The steps that it sees on each side of the one that it labels.

_PICTURES = range(-1, 3)  # The frames that it sees itself, and not just their motion.
_STEP_FEATURES = 64
_BLINDED = 0.25  # The share of examples in which it must go by motion alone.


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

    def rows(self, offsets: range, last: int = 0) -> tuple[Tensor, Tensor]:
        """Find each window's rows, kept within its clip, and which were within it anyway."""
        wanted = self.steps[:, None] + torch.arange(offsets[0], offsets.stop).to(self.steps)
        rows = wanted.clamp(self.firsts[:, None], self.lasts[:, None] + last)
        return rows, rows == wanted


class InverseNetwork(nn.Module):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint, self.values = blueprint, ActionValues(blueprint.spec)
        width, height = blueprint.size
        self.picture = PictureEncoder((height, width, 3 + len(_PICTURES) - 1))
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

    def forward(self, windows: Windows) -> Tensor:
        looks = self.picture(_with_changes(windows.frames[windows.rows(_PICTURES)[0]]))
        if self.training:  # Motion carries over to other worlds better than looks do.
            looks = looks * (torch.rand(len(looks), 1) >= _BLINDED).to(looks.device)
        features: Tensor = self.trunk(torch.cat([looks, self._motion(windows)], 1))
        return features

    def calibrate(self, classes: Tensor, amounts: Tensor) -> None:
        for head, examples in ((self.choices, classes), (self.amounts, amounts)):
            if head:
                head.calibrate(examples)

    def loss(self, windows: Windows, classes: Tensor, amounts: Tensor) -> Tensor:
        """For each window."""
        features, heads = self(windows), ((self.choices, classes), (self.amounts, amounts))
        return torch.stack([head.loss(features, wanted) for head, wanted in heads if head]).sum(0)

    def guess(self, windows: Windows) -> tuple[Tensor, Tensor, Tensor]:
        """Give each window's choices, its amounts, and the chance that all of them are right."""
        features = self(windows)
        nothing = features[:, :0], torch.ones_like(features[:, 0])
        classes, chosen_well = self.choices(features) if self.choices else nothing
        amounts, measured_well = self.amounts(features) if self.amounts else nothing
        return classes, amounts, chosen_well * measured_well

    def _motion(self, windows: Windows) -> Tensor:
        rows, is_there = windows.rows(range(-BEFORE, AFTER + 1), last=-1)
        flow, sizes = windows.motion[rows.flatten()].tensor_split([2], 1)
        # A turn moves the whole picture, and what is left over shows walking, rising and falling.
        whole = flow.flatten(2).median(2).values
        left_over = flow - whole[:, :, None, None]
        cells = torch.cat([flow / 4, (4 * flow).asinh() / 2, (4 * left_over).asinh(), sizes], 1)
        steps = torch.cat([self.step_motion(cells), whole, torch.ones_like(whole[:, :1])], 1)
        steps = steps.view(*rows.shape, -1) * is_there[..., None]
        features: Tensor = self.all_motion(steps.flatten(1))
        return features


def _with_changes(frames: Tensor) -> Tensor:
    """Give the step's frame, and how its brightness changes from each frame to the next."""
    changes = frames.sum(-1, dtype=torch.float32).diff(dim=1).movedim(1, -1) / 48
    return torch.cat([frames[:, _PICTURES.index(0)] / 64 - 1.5, changes.clamp_(-2, 2)], -1)
