"""Callbacks from a YAML task file."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from demoreel.schemas.errors import InputError, choices
from demoreel.sim.minecraft.callbacks.base import Callback, Compose, settings
from demoreel.sim.minecraft.callbacks.inventory import InitInventoryCallback
from demoreel.sim.minecraft.callbacks.observing import (
    DemonstrationCallback,
    PrevActionCallback,
    TaskCallback,
    VoxelsCallback,
)
from demoreel.sim.minecraft.callbacks.rewarding import GateRewardsCallback, RewardsCallback
from demoreel.sim.minecraft.callbacks.starting import (
    CommandsCallback,
    FastResetCallback,
    HardResetCallback,
    SummonMobsCallback,
)
from demoreel.sim.minecraft.callbacks.stepping import (
    JudgeResetCallback,
    MaskActionsCallback,
    SpeedTestCallback,
)

_MOST_BYTES = 2**18
_MOST_VALUES = 50_000  # With aliases written out.
_DEEPEST = 20


def _mask(given: Any) -> Callback:
    return MaskActionsCallback(**settings(given, dict[str, Any], "mask_actions"))


def _switch(key: str, make: Callable[[], Callback], is_on: Any) -> Callback | None:
    return make() if settings(is_on, bool, key) else None


# In the order that they run: each key, what it makes, and the keys that go with it.
_MAKERS: dict[str, tuple[Callable[..., Callback | None], tuple[str, ...]]] = {
    "spawn_positions": (HardResetCallback, ()),
    "biomes": (FastResetCallback, ("random_tp_range", "start_time", "start_weather")),
    "init_inventory": (InitInventoryCallback, ("distraction_level",)),
    "custom_init_commands": (CommandsCallback, ()),
    "commands": (CommandsCallback, ()),
    "summon_mobs": (SummonMobsCallback, ()),
    "mask_actions": (_mask, ()),
    "reward_cfg": (RewardsCallback, ()),
    "gate_reward": (partial(_switch, "gate_reward", GateRewardsCallback), ()),
    "time_limit": (JudgeResetCallback, ()),
    "task_cfg": (TaskCallback, ()),
    "use_prev_action": (partial(_switch, "use_prev_action", PrevActionCallback), ()),
    "voxels_ins": (VoxelsCallback, ()),
    "speed_test_interval": (SpeedTestCallback, ()),
}
_COMPANIONS = {other: key for key, (_, others) in _MAKERS.items() for other in others}
# `defaults` is Hydra's, and names files that say nothing about the world.
_KEYS = (*_MAKERS, *_COMPANIONS, "text", "reference_video", "compose", "options", "defaults")


def load_callbacks(
    source: str | os.PathLike[str] | Mapping[str, Any], videos: str | os.PathLike[str] | None = None
) -> list[Callback]:
    """Make the callbacks that a YAML task file describes. docs/callbacks.md lists the keys.

    Args:
        source: The file's path, or its content as a mapping.
        videos: A folder of reference videos. Without it, the key `reference_video` is ignored.

    Example:
        from demoreel.sim.callbacks import load_callbacks
        callbacks = load_callbacks({"text": "Survive the night.", "commands": ["/time set night"]})
        env = gym.make("demoreel/Survival-v0", callbacks=callbacks)
    """
    if isinstance(source, Mapping):
        return _callbacks(source, "", videos)
    path = Path(source).expanduser()
    try:
        return _callbacks(_read(path), path.stem, videos)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _callbacks(content: Any, name: str, videos: Any) -> list[Callback]:
    if not isinstance(content, Mapping):
        raise InputError("A task has keys and values, such as `commands:` and then a list of them.")
    for key in content:
        if key not in _KEYS:
            raise InputError(f"There is no key {key!r}. {choices(key, _KEYS)}")
    given = {key: value for key, value in content.items() if value is not None}
    for other, key in (_COMPANIONS | {"options": "compose", "biomes": "random_tp_range"}).items():
        if other in given and key not in given:
            raise InputError(f"{other!r} goes with {key!r}. Add that, or leave this out.")
    made = [
        make(given[key], **{other: given[other] for other in others if other in given})
        for key, (make, others) in _MAKERS.items()
        if key in given
    ]
    if "compose" in given:
        parts = settings(given["compose"], list[dict[str, Any]], "compose")
        choice = [Compose(_callbacks(part, name, videos)) for part in parts]
        made.append(Compose(choice, given.get("options", -1)))
    if "text" in given:
        text = settings(given["text"], str, "text").strip()
        made.append(TaskCallback([{"name": name, "text": text}]))
    if "reference_video" in given and videos is not None:
        made.append(DemonstrationCallback(str(given["reference_video"]), videos))
    return [callback for callback in made if callback]


def _read(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise InputError(f"It is over the limit of {_MOST_BYTES // 1024} KiB.")
        if root := yaml.compose(data, yaml.SafeLoader):  # This knows byte-order marks and UTF-16.
            _check(root, 0, [_MOST_VALUES])
        return yaml.safe_load(data)
    except OSError as error:
        raise InputError(f"{error.strerror}. Give the path of a YAML task file.") from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"Byte {error.position} is not text. Save the file as UTF-8.") from None
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        remedy = "Indent with spaces, and quote any text that has a colon."
        raise InputError(f"It is not valid YAML: {cause}. {remedy}") from None


def _check(node: Any, depth: int, budget: list[int]) -> None:
    """Refuse repeated keys, which YAML accepts silently, and aliases that expand without bound."""
    budget[0] -= 1
    if budget[0] < 0 or depth > _DEEPEST:
        raise InputError(f"It has over {_MOST_VALUES:,} values or {_DEEPEST} levels, the limits.")
    if isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                raise InputError(
                    f"Line {key.start_mark.line + 1} has {key.value!r} again. Keep one."
                )
            seen.add(str(key.value))
            _check(value, depth + 1, budget)
    elif isinstance(node, yaml.SequenceNode):
        for value in node.value:
            _check(value, depth + 1, budget)
