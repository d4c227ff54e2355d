"""Trains an inverse model on the episodes of a store that have actions."""

from collections.abc import Iterator

import numpy as np

from demoreel.collect.baseline.training import fit, seeds_of, torch_seeded_by
from demoreel.collect.inverse.examples import BATCH, Examples, Lesson
from demoreel.collect.inverse.footage import Viewing
from demoreel.collect.inverse.model import InverseModel
from demoreel.collect.inverse.network import Blueprint, InverseNetwork
from demoreel.collect.inverse.values import ActionValues
from demoreel.dataset.frames.resizing import Resize, Size, checked_size
from demoreel.dataset.loading.sources import Sources, Stores, stores_in
from demoreel.schemas.arguments import Progress, whole
from demoreel.schemas.cameras import camera_of
from demoreel.schemas.devices import device_for
from demoreel.schemas.episode import checked_seed
from demoreel.schemas.errors import InputError
from demoreel.schemas.pictures import SHORTEST_SIDE, sides

UPDATES = 2000

_SIDE, _MOST_SIDE = 64, 512
_STEPS_AN_EXAMPLE = 8  # Of a huge store, only so many steps are surveyed for each that is drawn.


def train_inverse(
    store: Stores,
    *,
    camera: str | None = None,
    size: int | tuple[int, int] | None = None,
    rate: float | None = None,
    updates: int = UPDATES,
    seed: int = 0,
    device: str | None = None,
    progress: Progress = iter,
) -> InverseModel:
    """Train a model that tells each step's action from the frames before and after it.

    The model learns what was executed, so any play serves, however poor. Episodes that have no
    actions of their own are left out, even if a model has labelled them.

    Args:
        store: A store, a view of one or some episodes; or a list of stores whose actions are alike.
        camera: The column of photos to learn from. By default the first.
        size: The frames' shorter side as the model sees them, or their width and height. By
            default the shorter side is 64.
        rate: Steps a second, to learn from fewer than the store has. Steps are merged to reach it.
        updates: The number of batches of 64 steps.
        seed: Decides the first weights and the order of the examples.
        device: Such as "cpu" or "cuda:1". By default a GPU, where there is one.
        progress: A function that wraps the work to show progress, such as `tqdm`.

    Example:
        model = demoreel.train_inverse("data/wood", updates=20)  # Real use needs the default.
        model.save("inverse.safetensors")
    """
    updates, place = whole("updates", updates, 1), device_for(device)
    rng, sources = np.random.default_rng(checked_seed(seed)), _with_actions(store, rate)
    first = sources.stores[0]
    column = camera_of(first.spec, camera)
    for other in sources.stores[1:]:
        camera_of(other.spec, column.name)
    known = [fps for fps in first.facts("fps") if fps]
    rate = rate or (known[0] if known else None)
    blueprint = Blueprint(first.spec.for_model, column.name, _size_for(column.shape, size), rate)
    viewing = Viewing(column.name, Resize(blueprint.size, "crop"), None)
    with torch_seeded_by(rng):
        network = InverseNetwork(blueprint).to(place).train()
        most = updates * BATCH * _STEPS_AN_EXAMPLE
        lessons = list(_lessons(sources, network.values, viewing, most, rng))
        if not lessons:
            raise InputError(
                f"No episode of {first.path} has a whole step with its action and both of its "
                f"frames in {column.name}. Collect longer episodes, or choose another camera."
            )
        examples = Examples(lessons, network.values, viewing, updates, place, rng)
        network.calibrate(examples.classes, examples.amounts)
        fit(network, lambda: network.loss(*examples.draw()), updates, progress)
    return InverseModel(network.cpu())


def _with_actions(given: Stores, rate: float | None) -> Sources:
    stores = stores_in(given)
    if not (acted := [view for each in stores if len(view := each.where("not lacks_actions"))]):
        raise InputError(
            f"No episode of {stores[0].path} has actions of its own to learn from. Train on a "
            "store that has some, and then label this one with `demoreel annotate STORE actions`."
        )
    for other in acted[1:]:
        if found := acted[0].spec.action_differences(other.spec):
            raise InputError(
                f"{other.path} has other actions than {acted[0].path}: {'; '.join(found)}. "
                "Train a model for each."
            )
    return Sources(acted, 1, rate)


def _size_for(shape: tuple[int, ...], size: int | tuple[int, int] | None) -> Size:
    """Each side is even, as H.264 needs."""
    height, width = sides(shape)
    if isinstance(size, list | tuple):
        wanted: tuple[float, float] = checked_size(size)
    else:
        side = min(height, width, _SIDE) if size is None else whole("size", size, SHORTEST_SIDE)
        scale = min(side / min(height, width), _MOST_SIDE / max(height, width))
        wanted = width * scale, height * scale
    width, height = (min(max(round(side / 2) * 2, SHORTEST_SIDE), _MOST_SIDE) for side in wanted)
    return width, height


def _lessons(
    sources: Sources, values: ActionValues, viewing: Viewing, most: int, rng: np.random.Generator
) -> Iterator[Lesson]:
    for number in rng.permutation(seeds_of(sources).argsort(kind="stable")).tolist():
        episode, stride = sources.episode(number), int(sources.stride[number])
        count = (episode.observation_count - 1) // stride
        if most > 0 and count and not viewing.why_unfit(episode):
            executed = values.executed_in(episode, stride)[::stride][:count]
            if np.isfinite(executed).all():
                most -= count
                yield Lesson(episode, stride, executed)
