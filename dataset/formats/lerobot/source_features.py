"""Which of LeRobot's features are observations and which are the action, and their values."""

import math
from typing import Any

import gymnasium as gym
import pyarrow as pa
from numpy.typing import NDArray

from demoreel.dataset.formats.exporting.names import plain_names
from demoreel.dataset.formats.importing.files.parquet import flat, numbers
from demoreel.dataset.formats.lerobot.source_layout import Feature, Info
from demoreel.dataset.writing.given import any_box
from demoreel.schemas.errors import InputError

_NOT_NUMBERS = ("video", "image", "string", "language", "audio")
_PLACES = ("index", "episode_index", "frame_index", "task_index")


class Features:
    """`observed` and `actions` give each feature's key in a space."""

    def __init__(self, info: Info, with_video: bool) -> None:
        self._all = features = info.features
        cameras = [name for name in features if features[name].dtype in ("video", "image")]
        # Depth in a video is packed in a way of its own, which RGB would ruin.
        self.depth_videos = [name for name in cameras if _is_depth_video(features[name])]
        shown = [name for name in cameras if with_video and name not in self.depth_videos]
        self.videos = [name for name in shown if features[name].dtype == "video"]
        self.images = [name for name in shown if features[name].dtype == "image"]
        numeric = [name for name in features if features[name].dtype not in _NOT_NUMBERS]
        self.states = [name for name in numeric if _head(name) in ("observation", "state")]
        self.observed = _keys([*shown, *self.states], "observation.images.", "observation.")
        self.actions = _keys([n for n in numeric if _head(n) in ("action", "actions")], "action.")
        if not self.actions:
            raise InputError("it has no feature named action, so there is nothing to imitate")
        own = {*cameras, *self.states, *self.actions, *_PLACES, "next.reward", "next.done"}
        self.others = [name for name in features if name not in own]

    def values(self, table: pa.Table, name: str) -> NDArray[Any]:
        """In the shape that info.json gives, if they have that many."""
        size, shape = len(flat(table[name])) // max(len(table), 1), self._all[name].shape
        return numbers(table[name], shape if shape and math.prod(shape) == size else (size,), name)

    def action_space(self, values: dict[str, NDArray[Any]]) -> gym.Space[Any]:
        parts: dict[str, gym.Space[Any]] = {
            key: any_box(values[name].shape[1:], values[name].dtype)
            for name, key in self.actions.items()
        }
        return gym.spaces.Dict(parts) if len(parts) > 1 else parts.popitem()[1]

    def action_names(self, values: dict[str, NDArray[Any]]) -> list[str]:
        """Of its values, if the action is one feature and the source names each."""
        name, *others = self.actions
        names = _texts_in(self._all[name].names)
        return names if not others and len(names) == math.prod(values[name].shape[1:]) else []

    def state_names(self, values: dict[str, NDArray[Any]]) -> dict[str, list[str]]:
        """By key, for each vector of which the source names every value."""
        named = {name: _texts_in(self._all[name].names) for name in self.states}
        return {
            self.observed[n]: own
            for n, own in named.items()
            if len(own) == math.prod(values[n].shape[1:])
        }

    def names(self) -> dict[str, Any]:
        """Of the parts of each vector, in whatever form the source has them."""
        return {name: self._all[name].names for name in (*self.states, *self.actions)}


def names_by_key(said: Any) -> dict[str, list[str]]:
    """The names of each observed vector's parts, from what `Features.names` gave."""
    states = (
        [n for n in said if _head(n) in ("observation", "state")] if isinstance(said, dict) else []
    )
    return {key: _texts_in(said[name]) for name, key in _keys(states, "observation.").items()}


def _texts_in(names: Any) -> list[str]:
    """They come as a list, as a list of lists, or as lists by what they are of."""
    if isinstance(names, str):
        return [names.encode(errors="replace").decode()]
    parts = names.values() if isinstance(names, dict) else names if isinstance(names, list) else ()
    return [text for part in parts for text in _texts_in(part)]


def _head(name: str) -> str:
    return name.partition(".")[0]


def _keys(names: list[str], *prefixes: str) -> dict[str, str]:
    short = (next((n[len(p) :] for p in prefixes if n.startswith(p)), n) for n in names)
    return dict(zip(names, plain_names(short), strict=True))


def _is_depth_video(feature: Feature) -> bool:
    info = feature.info or {}
    is_depth = info.get("video.is_depth_map") or info.get("is_depth_map")
    return feature.dtype == "video" and is_depth is True
