"""A trained inverse model, and what any model that labels video has to offer."""

import copy
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from demoreel.collect.baseline.checkpoints import checksum_of, read_checkpoint, write_checkpoint
from demoreel.collect.inverse.motion import motion_in
from demoreel.collect.inverse.network import AFTER, BEFORE, Blueprint, InverseNetwork, Windows
from demoreel.collect.inverse.values import ActionValues, Rows
from demoreel.dataset.annotation.cameras import Pixels
from demoreel.dataset.frames.resizing import Size
from demoreel.schemas.columns import Column


@dataclass(frozen=True)
class Guess:
    """What a model takes each step's action to be, and how sure of that it is, from 0 to 1."""

    rows: Rows
    confidence: NDArray[np.float32]

    @classmethod
    def joined(cls, guesses: Sequence["Guess"]) -> "Guess":
        rows = np.concatenate([guess.rows for guess in guesses])
        return cls(rows, np.concatenate([guess.confidence for guess in guesses]))


class Guesser(Protocol):
    """An inverse model of ours, or the user's own with its settings."""

    values: ActionValues
    camera: Column  # That it learnt from.
    size: Size
    rate: float | None

    @property
    def model_id(self) -> str: ...

    @property
    def digest(self) -> str:
        """It changes whenever the model's guesses may have."""

    @property
    def offsets(self) -> range:
        """The frames that it needs, counted from the one that a step begins with."""

    @property
    def spread(self) -> NDArray[np.float64] | None:
        """The standard deviation of each amount, if the model knows it."""

    def guess(self, frames: Pixels, steps: range, device: torch.device) -> Guess:
        """Tell the actions of the steps that begin with those frames."""


class InverseModel:
    """A model that tells a step's action from the frames around it.

    `train_inverse` and `load_inverse` give one, and `label_actions` and `audit` take one.
    """

    def __init__(self, network: InverseNetwork) -> None:
        self.network = network.eval()
        self.values, self.offsets = network.values, range(-BEFORE, AFTER + 2)
        self.spread = network.amounts.spread.double().numpy() if network.amounts else None
        blueprint = network.blueprint
        self.camera = blueprint.spec.column(blueprint.camera)
        self.size, self.rate = blueprint.size, blueprint.rate
        self._placed: dict[torch.device, InverseNetwork] = {}

    def __repr__(self) -> str:
        return f"<InverseModel {self.model_id}>"

    def __reduce__(self) -> tuple[type, tuple[InverseNetwork]]:
        return InverseModel, (self.network,)  # A worker may have another device.

    @cached_property
    def model_id(self) -> str:
        """The name that its labels record. It follows from the weights."""
        return f"inverse-{checksum_of(self.network)}"

    @property
    def digest(self) -> str:
        """What tells its labels from another model's."""
        return self.model_id

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a checkpoint, which appears whole or not at all.

        Args:
            path: A file whose name ends in .safetensors.

        Example:
            demoreel.train_inverse("data/wood", updates=2).save("inverse.safetensors")
        """
        write_checkpoint(path, "inverse", self.network.blueprint, self.network)

    @torch.inference_mode()
    def guess(self, frames: Pixels, steps: range, device: torch.device) -> Guess:
        """Tell the actions of the steps that begin with those frames, which have its size."""
        if device not in self._placed:
            self._placed[device] = copy.deepcopy(self.network).to(device)
        clip = torch.from_numpy(frames).to(device)
        starts = torch.arange(steps.start, steps.stop, device=device)
        ends = torch.zeros_like(starts), torch.full_like(starts, len(clip) - 1)
        guessed = self._placed[device].guess(Windows(clip, motion_in(clip), starts, *ends))
        classes, amounts, confidence = (part.cpu().numpy() for part in guessed)
        return Guess(self.values.rows_of(classes, amounts), confidence)


def load_inverse(path: str | os.PathLike[str]) -> InverseModel:
    """Read an inverse model from its checkpoint. That runs no code.

    Args:
        path: A file that `demoreel train --inverse` or `InverseModel.save` wrote.

    Example:
        demoreel.train_inverse("data/wood", updates=2).save("inverse.safetensors")
        model = demoreel.load_inverse("inverse.safetensors")
    """
    return InverseModel(read_checkpoint(path, "inverse", Blueprint, InverseNetwork))
