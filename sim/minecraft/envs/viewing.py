"""What a human at the play page gets from a Minecraft env, beyond its observations."""

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.capabilities import PlayerView
from demoreel.sim.minecraft.callbacks.chain import Chain
from demoreel.sim.minecraft.envs.backend import Backend, BackendTransition, SeesMore, WarmsUp
from demoreel.sim.minecraft.envs.settings import Senses

_SKY = 0
# Neighbouring pixels whose depths differ by more than both of these show two things.
_GAP_BLOCKS, _GAP_SHARE = 1.0, 0.15


class PlayerViewMixin:
    """The play page's part of `MinecraftEnv`. It never changes the world or a later observation."""

    backend: Backend
    senses: Senses
    _chain: Chain
    _last: BackendTransition | None

    def player_view(self, width: int, height: int) -> PlayerView:
        assert self._last
        if isinstance(self.backend, WarmsUp):
            self.backend.warm_up()
        seen, picture, aspect = self._last.observation, None, self.senses.aspect
        if isinstance(self.backend, SeesMore):
            tall = min(height, width / aspect)
            drawn = self.backend.draw(max(round(tall * aspect), 1), max(round(tall), 1))
            picture = self._chain.render(drawn)
        return PlayerView(picture, bool(seen.ui_mode), int(seen.equipped_slot))

    def object_at(self, x: float, y: float) -> tuple[str, NDArray[np.bool_]] | None:
        backend, (width, height) = self.backend, self.senses.size
        in_screen = self._last is None or self._last.observation.ui_mode
        if in_screen or not (self.senses.frames and isinstance(backend, SeesMore)):
            return None
        backend.draw(width, height)  # Drawing other sizes may have evicted this size's layers.
        labels = backend.segmentation()
        pixel = min(int(y * height), height - 1), min(int(x * width), width - 1)
        if labels[pixel] == _SKY:
            return None
        mask = joined_to(pixel, labels == labels[pixel], backend.depth())
        return backend.label_names[labels[pixel]], mask


def joined_to(
    pixel: tuple[int, int], alike: NDArray[np.bool_], depth: NDArray[np.float32]
) -> NDArray[np.bool_]:
    """Return the pixels of `alike` that connect to `pixel` without a jump in depth."""
    mask = np.zeros_like(alike)
    mask[pixel] = True
    down, across = _links(alike, depth), _links(alike.T, depth.T)
    size = 0
    while size < (size := int(np.count_nonzero(mask))):
        for grown, links in ((mask, down), (mask.T, across)):
            grown[1:] |= grown[:-1] & links
            grown[:-1] |= grown[1:] & links
    return mask


def _links(alike: NDArray[np.bool_], depth: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Whether each pixel is joined to the one below it."""
    gap = np.maximum(_GAP_BLOCKS, _GAP_SHARE * np.minimum(depth[1:], depth[:-1]))
    return np.asarray(alike[1:] & alike[:-1] & (np.abs(depth[1:] - depth[:-1]) <= gap))
