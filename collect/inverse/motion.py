"""Measures how each part of a picture moves from one frame to the next. Nothing here is learnt.

A slow turn moves the picture by a tenth of a pixel, which a small network would need far more
examples to see. A search finds the motion roughly, and Lucas and Kanade's method refines it.
"""

import torch
from torch import Tensor
from torch.nn import functional

CELLS = 8  # A side of the grid.
CHANNELS = 5

_SIDE = 64  # At which motion is measured.
_COARSE, _REACH = 16, 6  # The side at which it searches, and how many pixels each way.
_REFINEMENTS = (16, 32, 32, 64, 64)
_OUTSIDE = 0.35  # The cost of a match beyond the picture's edge, which is that of a poor match.
_PER_PIXEL = 0.004  # A cost that makes the smaller motion win where the picture is flat.
_FLAT, _DAMPING = 0.005, 1e-4  # A squared slope that counts as none, and what steadies a solution.
_STATIC = 0.2  # A pixel that seems to move by less than this counts for less.
_SHARED = 0.01  # How much the whole picture counts in each cell.
_AT_ONCE = 64  # Pairs, so that the search stays in the processor's cache.


@torch.no_grad()
def motion_in(frames: Tensor) -> Tensor:
    """Measure the motion between each frame and the next, from uint8 RGB of shape [N, H, W, 3].

    The result is [N - 1, CHANNELS, CELLS, CELLS]. Its channels are the motion across and down, in
    pixels of 64, how much the cell changed, how much of that motion does not explain, and how much
    detail the cell has.
    """
    most = _AT_ONCE * (1 if frames.is_cpu else 16)
    parts = []
    for start in range(0, len(frames) - 1, most):
        grey = frames[start : start + most + 1].float() @ frames.new_ones(3, dtype=torch.float32)
        grey = functional.adaptive_avg_pool2d(grey[:, None] / 3, _SIDE)
        # Dusk and noon then look alike.
        contrast = grey[:-1].std((1, 2, 3), keepdim=True) + 4
        parts.append(_between(grey[:-1] / contrast, grey[1:] / contrast))
    return torch.cat(parts)


def _between(before: Tensor, after: Tensor) -> Tensor:
    # A flash or a new exposure changes every pixel, and would be taken for motion.
    after = after - (after - before).flatten(2).median(2).values[..., None, None]
    change = (after - before).abs()
    planes = torch.cat([_blurred(torch.cat([before, after], 1)), _moving(before, change)], 1)
    levels = {side: functional.avg_pool2d(planes, _SIDE // side) for side in set(_REFINEMENTS)}
    flow = _searched(levels[_COARSE])
    for side in _REFINEMENTS:
        flow, unexplained, detail = _refined(levels[side], flow)
    sizes = torch.cat([change, unexplained, detail], 1)
    sizes = functional.avg_pool2d(sizes, _SIDE // CELLS)
    return torch.cat([flow, (sizes + 0.01).log() / 2 + 1], 1)


def _moving(before: Tensor, change: Tensor) -> Tensor:
    """Weigh each pixel from near 0 to 1, so that a crosshair or a hotbar holds nothing still."""
    down, across = torch.gradient(before, dim=(2, 3))
    moved = _blurred(change) / (_STATIC * _blurred(down.abs() + across.abs()) + 1e-3)
    weights = functional.pad(moved.clamp_(max=1).square_(), (1, 1, 1, 1), value=1)
    # The least of each pixel's neighbours.
    weights = weights[..., 2:].minimum(weights[..., 1:-1]).minimum(weights[..., :-2])
    return weights[:, :, 2:].minimum(weights[:, :, 1:-1]).minimum(weights[:, :, :-2]) + 0.01


def _searched(pair: Tensor) -> Tensor:
    """Find the whole number of coarse pixels by which each cell matches best."""
    span = 2 * _REACH + 1
    padded = functional.pad(pair[:, 1], (_REACH,) * 4, value=torch.nan)
    shifted = padded.unfold(1, span, 1).unfold(2, span, 1)
    costs = (shifted - pair[:, 0, :, :, None, None]).abs_().nan_to_num_(_OUTSIDE).flatten(3)
    costs = functional.avg_pool2d(costs.permute(0, 3, 1, 2), _COARSE // CELLS)
    steps = torch.arange(span, device=pair.device) - float(_REACH)
    shifts = torch.cartesian_prod(steps, steps).flip(1)
    # A cell with little to go by follows its neighbours, and the whole picture.
    costs = functional.avg_pool2d(costs, 3, 1, 1, count_include_pad=False)
    costs += costs.mean((2, 3), keepdim=True) + _PER_PIXEL * shifts.norm(dim=1)[:, None, None]
    best: Tensor = shifts[costs.permute(0, 2, 3, 1).argmin(-1)].permute(0, 3, 1, 2)
    return best * (_SIDE / _COARSE)


def _refined(planes: Tensor, flow: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Move the second frame back by `flow`, and solve again for each cell's motion.

    Also give each pixel's remaining error, and its slope.
    """
    (before, after, moving), side = planes.chunk(3, 1), planes.shape[-1]
    centres = (torch.arange(side, device=planes.device) + 0.5) * (2 / side) - 1
    places = torch.stack(torch.meshgrid(centres, centres, indexing="xy"))
    places = places + functional.interpolate(flow * (2 / _SIDE), (side, side), mode="bilinear")
    moved = functional.grid_sample(after, places.permute(0, 2, 3, 1), "bilinear", "border", False)
    dy, dx = torch.gradient((before + moved) / 2, dim=(2, 3))
    error, slope = before - moved, dx * dx + dy * dy
    # A faint edge counts as much as a bright one, and a pixel that does not match counts little.
    weights = moving.square() if side < _SIDE else moving
    weights = weights * (places.abs().amax(1, keepdim=True) < 1) / (slope + 4 * error**2 + _FLAT)
    wx, wy = weights * dx, weights * dy
    products = torch.cat([wx * dx, wx * dy, wy * dy, wx * error, wy * error], 1)
    xx, xy, yy, xe, ye = functional.avg_pool2d(products, side // CELLS).chunk(5, 1)
    # Neighbours share their equations for the whole motion, since each was moved by its own flow.
    u, v = (flow * (side / _SIDE)).chunk(2, 1)
    sums = _blurred(torch.cat([xx, xy, yy, xe + xx * u + xy * v, ye + xy * u + yy * v], 1))
    xx, xy, yy, xe, ye = (sums + _SHARED * sums.mean((2, 3), keepdim=True)).chunk(5, 1)
    xe, ye, xx, yy = xe - xx * u - xy * v, ye - xy * u - yy * v, xx + _DAMPING, yy + _DAMPING
    step = torch.cat([yy * xe - xy * ye, xx * ye - xy * xe], 1) / (xx * yy - xy * xy)
    return flow + step.clamp(-2, 2) * (_SIDE / side), error.abs(), slope.sqrt()


def _blurred(planes: Tensor) -> Tensor:
    """Weigh each value and its neighbours as 1, 2, 1, both ways."""
    planes = functional.pad(planes, (1, 1, 1, 1), mode="replicate")
    planes = planes[..., 1:] + planes[..., :-1]
    planes = planes[..., 1:] + planes[..., :-1]
    planes = planes[..., 1:, :] + planes[..., :-1, :]
    return (planes[..., 1:, :] + planes[..., :-1, :]) / 16
