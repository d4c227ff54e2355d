"""Minecraft's controls, with the mouse kept finely enough to aim and to click."""

from typing import Any

from numpy.typing import ArrayLike, NDArray

from demoreel.schemas.codecs.levels import AdjustedCodec
from demoreel.schemas.schemes import Scheme
from demoreel.sim.minecraft.codecs.base import MinecraftCodec
from demoreel.sim.minecraft.controls import control_array
from demoreel.sim.minecraft.scheme import SCHEME


class FineCodec(MinecraftCodec, AdjustedCodec, frozen=True, tag="fine"):
    """Minecraft's default codec, which keeps the mouse finely enough to aim and to click.

    It has a component for each of the 16 controls, and then an adjustment for each of the four
    mouse axes.
    """

    @property
    def control_scheme(self) -> Scheme:
        return SCHEME

    def _values(self, controls: ArrayLike) -> NDArray[Any]:
        return control_array(controls)
