"""A user's own inverse model, which takes a batch of windows."""

import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from numpy.typing import NDArray

from demoreel.collect.baseline.checkpoints import checksum_of
from demoreel.collect.inverse.model import Guess
from demoreel.collect.inverse.values import ActionValues
from demoreel.collect.naming import blame
from demoreel.collect.recording.provenance import pace_of
from demoreel.dataset.annotation.cameras import Pixels
from demoreel.dataset.annotation.fingerprints import fingerprint, name_of
from demoreel.dataset.frames.resizing import Size, checked_size
from demoreel.dataset.storage.caches import digest_of
from demoreel.dataset.store import Source, as_store
from demoreel.schemas.arguments import is_integer, whole
from demoreel.schemas.cameras import camera_of
from demoreel.schemas.capabilities import env_facts, spec_of
from demoreel.schemas.columns import Column
from demoreel.schemas.errors import DemoreelError, InputError
from demoreel.schemas.leaves import as_numbers
from demoreel.schemas.pictures import channel_axis, sides
from demoreel.schemas.rates import checked_rate, implied_rate
from demoreel.schemas.spec import Spec

_FARTHEST = 1000  # Frames from the step.


@dataclass(frozen=True)
class OwnInverse:
    """Describe an inverse model of your own, for `label_actions`, `evaluate_inverse` and `audit`.

    The model is given a batch like a `WindowDataset`'s with `pad="edge"`: the camera's uint8 frames
    as [batch, window, ...], and `mask`, which is false beyond the video's ends. It returns each
    window's controls. Or it returns a mapping of `label_controls` or `label_actions`, with a key
    for each part of a Dict, and if it can, `confidence` from 0 to 1.

    Args:
        model: A function or a `torch.nn.Module`.
        like: The store that it learnt from, or the env. That gives its actions, its camera's name,
            and its size and rate. By default it is the store that is being labelled.
        window: The frames that it sees, as offsets from the one that a step begins with.
        size: A side, or a width and a height, if it learnt from resized frames.
        rate: Steps a second, if it learnt from another rate than that of `like`.
        batch_size: The most windows that it is given at once.

    Example:
        def always_forward(batch):
            return np.tile(demoreel.Controls(move_z=1).to_array(), (len(batch["obs_rgb"]), 1))

        mine = demoreel.OwnInverse(always_forward, like="data/wood", window=range(-2, 4))
        print(demoreel.evaluate_inverse("data/wood", mine).f1)
    """

    model: Callable[[dict[str, torch.Tensor]], Any]
    like: Source | gym.Env[Any, Any] | None = None
    _: KW_ONLY
    window: Sequence[int] = range(2)
    size: int | tuple[int, int] | None = None
    rate: float | None = None
    batch_size: int = 64

    def __post_init__(self) -> None:
        if not callable(self.model):
            raise InputError(
                "A model is a checkpoint, a function of a batch of windows, or MODULE:NAME of one, "
                f"not {reprlib.repr(self.model)}."
            )
        offsets = self.window if isinstance(self.window, Sequence) else ()
        if not (offsets and all(is_integer(at) and abs(at) <= _FARTHEST for at in offsets)):
            raise InputError(
                f"window is offsets such as range(-2, 4), up to {_FARTHEST:,} from the step, not "
                f"{self.window!r}."
            )
        whole("batch_size", self.batch_size, 1)
        checked_rate(self.rate)


@dataclass
class OwnGuesser:
    """Cuts a clip into windows for the user's model, and checks what that returns."""

    model: Callable[[dict[str, torch.Tensor]], Any]
    model_id: str
    values: ActionValues
    camera: Column
    size: Size
    rate: float | None
    window: list[int]
    batch_size: int
    spread: None = field(default=None, init=False)

    @classmethod
    def of(cls, own: OwnInverse, usual: Source, name: str | None) -> "OwnGuesser":
        spec, rate = _spec_and_rate(usual if own.like is None else own.like)
        if not spec.control_leaves:
            raise InputError(
                "A store of plain video cannot say which actions your model gives. Name the store "
                "that the model learnt from: with --like, or as demoreel.OwnInverse(model, STORE)."
            )
        camera = camera_of(spec, None)
        size = checked_size(sides(camera.shape)[::-1] if own.size is None else own.size)
        name, values = name or name_of(own.model), ActionValues(spec.for_model)
        window = list(map(int, own.window))
        return cls(own.model, name, values, camera, size, own.rate or rate, window, own.batch_size)

    @property
    def offsets(self) -> range:
        return range(min(*self.window, 0), max(*self.window, 1) + 1)

    @property
    def digest(self) -> str:
        """It changes with the model's code, its settings and a module's weights."""
        weights = checksum_of(self.model) if isinstance(self.model, torch.nn.Module) else ""
        settings = self.window, self.size, self.rate, self.values.spec.action_spec
        return digest_of([fingerprint(self.model), weights, settings])

    def guess(self, frames: Pixels, steps: range, device: torch.device) -> Guess:
        clip, guesses = torch.from_numpy(_laid_out(frames, self.camera.shape)).to(device), []
        for starts in torch.arange(steps.start, steps.stop).split(self.batch_size):  # type: ignore[no-untyped-call]
            wanted = (starts[:, None] + torch.tensor(self.window)).to(device)
            rows = wanted.clamp(0, len(clip) - 1)
            answer = self._ask({self.camera.name: clip[rows], "mask": rows == wanted}, device)
            guesses.append(self._understood(answer, len(starts)))
        return Guess.joined(guesses)

    def _ask(self, batch: dict[str, torch.Tensor], device: torch.device) -> Any:
        module = self.model if isinstance(self.model, torch.nn.Module) else torch.nn.Module()
        modes = {part: part.training for part in module.modules()}
        try:
            module.to(device).eval()
            with torch.no_grad():
                return self.model(batch)
        except DemoreelError:
            raise
        except Exception as error:
            raise blame(f"The model {self.model_id}", error) from error
        finally:
            for part, was_training in modes.items():
                part.training = was_training

    def _understood(self, answer: Any, count: int) -> Guess:
        spec = self.values.spec
        controls, actions = spec.controls_of("label"), spec.actions_of("label")
        usual = actions if spec.kept_codec else controls
        named = answer if isinstance(answer, Mapping) else {usual[0].name: answer}
        if all(column.name in named for column in usual):
            parts = [_checked(named, c.name, (count, *c.shape)) for c in usual]
        elif not spec.kept_codec and actions and all(column.name in named for column in actions):
            given = [_checked(named, c.name, (count, *c.shape)) for c in actions]
            parts = [c.decode(a) for c, a in zip(spec.action_codecs, given, strict=True) if c]
        else:
            raise InputError(
                f"The model must return a mapping of {', '.join(c.name for c in usual)}, and gave "
                f"{', '.join(map(str, named)) or 'nothing'}."
            )
        rows = self.values.joined(parts)
        self.values.require_levels(rows)
        sure = _checked(named, "confidence", (count,)) if "confidence" in named else np.ones(count)
        if not ((sure >= 0) & (sure <= 1)).all():
            raise InputError("The model's confidence must be from 0 to 1. Give it a sigmoid.")
        rows = self.values.rows_of(self.values.classes(rows), rows[:, self.values.amounts])
        return Guess(rows, sure.astype(np.float32))


def _spec_and_rate(like: Source | gym.Env[Any, Any]) -> tuple[Spec, float | None]:
    if isinstance(like, gym.Env):
        facts = env_facts(like)
        return spec_of(like), facts.fps or implied_rate(facts.ticks_per_step, {}) or pace_of(like)
    store = as_store(like)
    acted = store.where("not lacks_actions")
    if not len(acted):  # It may be a view of just the videos of a store that has both.
        acted = store._with_dropped().where("not lacks_actions")
    rates = acted.facts("fps")
    return store.spec, next(filter(None, rates), None)


def _laid_out(frames: Pixels, shape: tuple[int, ...]) -> Pixels:
    """Give RGB frames the channels that a camera of that shape has, in the same place."""
    axis = channel_axis(shape)
    if axis is None or shape[axis] == 1:
        frames = frames.mean(-1, keepdims=True).round().astype(np.uint8)
    elif shape[axis] == 4:
        frames = np.concatenate([frames, np.full_like(frames[..., :1], 255)], -1)
    return np.ascontiguousarray(frames[..., 0] if axis is None else np.moveaxis(frames, -1, axis))


def _checked(named: Mapping[str, Any], key: str, shape: tuple[int, ...]) -> NDArray[Any]:
    numbers = as_numbers(named[key])
    if numbers is None or numbers.shape not in (shape, (shape[0], 1, *shape[1:])):
        found = reprlib.repr(named[key]) if numbers is None else f"the shape {numbers.shape}"
        raise InputError(
            f"For {shape[0]} windows, the model's {key} must have the shape {shape}, and it gave "
            f"{found}. Return one step's values for each window, and not logits."
        )
    if not np.isfinite(numbers).all():
        raise InputError(f"The model's {key} holds NaN or infinity. Check its weights.")
    return numbers.reshape(shape)
