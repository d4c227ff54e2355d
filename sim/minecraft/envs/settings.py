"""Checks the parameters that the Minecraft envs share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import Space, spaces

from demoreel.schemas.arguments import whole
from demoreel.schemas.errors import InputError
from demoreel.sim.minecraft.bridge.protocol import MOST_PIXELS
from demoreel.sim.minecraft.envs.backend import Backend, ChecksOptions, SeesMore, VoxelBox

if TYPE_CHECKING:
    from demoreel.sim.minecraft.envs.base import MinecraftEnv

_FURTHEST_VOXEL = 32


def size_of(name: str, size: Any) -> tuple[int, int]:
    if not (isinstance(size, Sequence) and len(size) == 2):
        raise InputError(f"{name} is (width, height), not {size!r}.")
    width = whole(f"{name}'s width", size[0], 1, MOST_PIXELS)
    return width, whole(f"{name}'s height", size[1], 1, MOST_PIXELS // width)


def box_of(given: Any) -> VoxelBox:
    """Return the voxel box for a radius, or check a box of six bounds."""
    if not isinstance(given, Sequence):
        radius = whole("voxels", given, 1, _FURTHEST_VOXEL - 1)
        return (-radius, radius + 1) * 3
    box = tuple(whole("A voxel bound", n, -_FURTHEST_VOXEL, _FURTHEST_VOXEL) for n in given)
    if len(box) != 6 or any(low >= high for low, high in zip(box[::2], box[1::2], strict=True)):
        raise InputError(
            f"A voxel box is [x from, x to, y from, y to, z from, z to], not {given!r}."
        )
    return box


def voxel_space(box: VoxelBox) -> spaces.Box:
    return spaces.Box(0, 255, tuple(np.subtract(box[1::2], box[::2]).tolist()), np.uint8)


@dataclass(frozen=True)
class Senses:
    """What an observation shows of the world."""

    size: tuple[int, int]
    frames: bool = True
    render_size: tuple[int, int] | None = None
    depth: bool = False
    segmentation: bool = False
    voxels: VoxelBox | None = None

    @classmethod
    def of(
        cls, size: Any, frames: bool, render_size: Any, depth: bool, segmentation: bool, voxels: Any
    ) -> "Senses":
        if (depth or segmentation) and not frames:
            raise InputError(
                "depth and segmentation are drawn with the frame, so they need frames=True."
            )
        shown = None if render_size is None else size_of("render_size", render_size)
        box = None if voxels is None else box_of(voxels)
        return cls(
            size_of("The frame", size), bool(frames), shown, bool(depth), bool(segmentation), box
        )

    @property
    def aspect(self) -> float:
        width, height = self.render_size or self.size
        return width / height

    def require(self, env: "MinecraftEnv") -> None:
        names = ("render_size", "depth", "segmentation", "voxels")
        asked = {name: getattr(self, name) for name in names} | {"frames=False": not self.frames}
        for name, value in asked.items():
            if value:
                env.require(SeesMore, name)

    def spaces(self) -> dict[str, Space[Any]]:
        shape = self.size[::-1]
        parts: dict[str, Any] = {
            "depth": self.depth and spaces.Box(0, 48, shape, np.float32),
            "segmentation": self.segmentation and spaces.Box(0, 255, shape, np.uint8),
            "voxels": self.voxels and voxel_space(self.voxels),
        }
        return {name: space for name, space in parts.items() if isinstance(space, Space)}

    def add_to(self, observation: dict[str, Any], backend: Any) -> None:
        if self.depth:
            observation["depth"] = backend.depth()
        if self.segmentation:
            observation["segmentation"] = backend.segmentation()
        if self.voxels:
            observation["voxels"] = backend.voxels(self.voxels)

    def render(self, backend: Any) -> Any:
        if self.render_size or not self.frames:
            return backend.draw(*self.render_size or self.size)
        return backend.render()


def backend_named(choice: Backend | str, senses: Senses) -> Backend:
    if isinstance(choice, Backend):
        return choice
    if choice not in ("world", "mock"):
        raise InputError(
            f"There is no backend {choice!r}. Give 'world' or 'mock' for the built-in world, an "
            "object with the methods of demoreel.sim.Backend, or in Survival-v0 and Wood-v0, "
            "'socket' for a real game."
        )
    from demoreel.sim.minecraft.world.backend import WorldBackend

    return WorldBackend(senses.aspect)


def world_options(backend: Backend, **given: Any) -> dict[str, Any]:
    """Turn an env's parameters into reset options, and check them now if the backend can."""
    options = {name: value for name, value in given.items() if value is not None}
    if isinstance(backend, ChecksOptions):
        backend.check_options(options)
    return options
