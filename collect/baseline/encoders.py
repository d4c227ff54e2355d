"""Encoders turn each part of an observation into a vector of features."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.leaves import Leaf
from demoreel.schemas.pictures import SHORTEST_SIDE, any_channel_axis, is_image, sides
from demoreel.schemas.spaces import Box, Discrete, Text
from demoreel.schemas.spec import Spec

FEATURES = 256

_PATCH = 4
_SHIFT_PER = 32  # A picture may be shifted by one pixel for each this many pixels of its side.
_CHANNELS = (32, 64)  # The channels of the first layer, and of the other layers.
_SMALLEST_MAP = 4  # A picture is halved until its longer side is this.
_MOST_CATEGORIES = 4096


def leaves_to_read(spec: Spec, keys: Sequence[str] | None) -> dict[str, Leaf]:
    """Choose the inputs. The default is the 8-bit pictures, or else every numeric observation."""
    usable = {p.column("obs"): p for p in spec.observation_leaves if not isinstance(p.space, Text)}
    if keys is None:
        pictures = [key for key, p in usable.items() if _is_photo(p)]
        keys = pictures or list(usable)
    for key in [keys] if isinstance(keys, str) else keys:
        if key not in usable:
            raise InputError(f"The baseline cannot read {key!r}. {choices(key, usable)}")
    if not keys:
        raise InputError("The baseline needs an observation that is numbers, and has none.")
    return {key: usable[key] for key in ([keys] if isinstance(keys, str) else keys)}


def _is_photo(leaf: Leaf) -> bool:
    space = leaf.space
    return _is_picture(leaf) and isinstance(space, Box) and is_image(space.shape[-3:], space.dtype)


def _is_picture(leaf: Leaf) -> bool:
    space = leaf.space
    return (
        isinstance(space, Box) and len(space.shape) > 1 and min(sides(space.shape)) >= SHORTEST_SIDE
    )


class Encoder(nn.Module):
    """An MLP for a vector. It standardises its input by the examples that `calibrate` was given."""

    mean: Tensor
    scale: Tensor

    def __init__(self, statistics: int, layers: Sequence[nn.Module]) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)
        self.register_buffer("mean", torch.zeros(statistics))
        self.register_buffer("scale", torch.ones(statistics))

    def forward(self, batch: Tensor) -> Tensor:
        features: Tensor = self.layers(self._arranged(batch).sub(self.mean).mul_(self.scale))
        return features

    def calibrate(self, examples: Tensor) -> None:
        values = self._arranged(examples).reshape(-1, len(self.mean))
        spread, mean = torch.std_mean(values, dim=0, correction=0)
        self.mean.copy_(mean)
        self.scale.copy_(torch.where(spread > 1e-6, 1 / spread, 1))

    def _arranged(self, batch: Tensor) -> Tensor:
        return batch.reshape(len(batch), -1).float().nan_to_num(0, 0, 0)


class PictureEncoder(Encoder):
    """A CNN for a picture. A stack of pictures counts as one picture with more channels."""

    def __init__(self, shape: tuple[int, ...], shifts: bool = True) -> None:
        height, width = sides(shape)
        first = math.prod(shape) // (height * width)
        # Patches that do not overlap, since a CPU is slow at wide layers with few channels.
        layers, channels = _stage(first, _CHANNELS[0], _PATCH, _PATCH, 0), _CHANNELS[0]
        size = (height // _PATCH, width // _PATCH)
        while max(size) > _SMALLEST_MAP:
            layers += _stage(channels, _CHANNELS[1], 3, 2, 1)
            size, channels = ((size[0] + 1) // 2, (size[1] + 1) // 2), _CHANNELS[1]
        layers += [nn.Flatten(), nn.Linear(channels * math.prod(size), FEATURES), nn.ReLU()]
        super().__init__(1, layers)  # One mean for all channels, which is far quicker.
        self._channels_last, self._size = any_channel_axis(shape) == -1, sides(shape)
        self._shifts = shifts

    def _arranged(self, batch: Tensor) -> Tensor:
        planes = batch.movedim(-1, -3) if self._channels_last else batch
        planes = planes.reshape(len(batch), -1, *self._size)
        planes = _shifted(planes) if self.training and self._shifts else planes
        planes = planes.to(torch.float32, memory_format=torch.channels_last)
        return planes.nan_to_num(0, 0, 0) if batch.is_floating_point() else planes


def _shifted(planes: Tensor) -> Tensor:
    """Shift pictures by a pixel or two, so that the network cannot memorise its examples."""
    (height, width), most = planes.shape[-2:], min(planes.shape[-2:]) // _SHIFT_PER
    down, across = torch.randint(-most, most + 1, (2,)).tolist()
    rows = (torch.arange(height, device=planes.device) + down).clamp(0, height - 1)
    columns = (torch.arange(width, device=planes.device) + across).clamp(0, width - 1)
    return planes.movedim(1, -1).index_select(1, rows).index_select(2, columns).movedim(-1, 1)


def _stage(inputs: int, outputs: int, side: int, stride: int, padding: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, side, stride, padding, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


class CategoryEncoder(Encoder):
    def __init__(self, space: Discrete) -> None:
        super().__init__(space.n, [nn.Linear(space.n, FEATURES), nn.ReLU()])
        self._space = space

    def calibrate(self, examples: Tensor) -> None:
        pass

    def _arranged(self, batch: Tensor) -> Tensor:
        values = torch.arange(self._space.n, device=batch.device) + self._space.start
        return (batch.reshape(-1, 1).long() == values).float()


def encoder_for(leaf: Leaf) -> Encoder:
    space = leaf.space
    assert not isinstance(space, Text)
    if _is_picture(leaf):
        return PictureEncoder(space.shape)
    if isinstance(space, Discrete) and space.n <= _MOST_CATEGORIES:
        return CategoryEncoder(space)
    size = math.prod(space.shape)
    return Encoder(size, [nn.Linear(size, FEATURES), nn.ReLU()])
