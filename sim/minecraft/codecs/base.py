"""What Minecraft's codecs share."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.codecs.base import ActionCodec
from demoreel.sim.minecraft.controls import Controls
from demoreel.sim.minecraft.scheme import MOVE_THRESHOLD


class MinecraftCodec(ActionCodec, frozen=True, kw_only=True):
    takes: ClassVar = Controls


def either_key(axis: NDArray[Any]) -> NDArray[np.int64]:
    """Encode a movement axis: 0 for neither key, 1 for the positive key, and 2 for the negative."""
    return np.select([axis > MOVE_THRESHOLD, axis < -MOVE_THRESHOLD], [1, 2]).astype(np.int64)


KEY_AXIS = np.array([0, 1, -1])  # Undoes either_key.
