"""Sorts LeRobot's features into observations and actions."""

import math
from typing import Any

import gymnasium as gym
from numpy.typing import NDArray

from demoreel.dataset.formats.exporting.names import plain_names
from demoreel.dataset.formats.lerobot.source_layout import InfoFile
from demoreel.dataset.writing.given import any_box
from demoreel.schemas.errors import InputError

_NOT_NUMBERS = ("video", "image", "string", "language", "audio")
_PLACES = ("index", "episode_index", "frame_index", "task_index")
_RESULTS = {"next.reward": "rewards", "next.done": "terminated", "timestamp": "timestamp"}


class SourceFeatures:
    """A source's features.

    `observed` and `actions` map each feature to its key in a space. `columns` maps each feature to
    its column in the store.
    """

    def __init__(self, info: InfoFile, cameras: list[str]) -> None:
        self._all = features = info.features
        numeric = [name for name in features if features[name].dtype not in _NOT_NUMBERS]
        self.states = [name for name in numeric if _head(name) in ("observation", "state")]
        shown = [name for name in features if name in cameras]
        self.observed = _keys([*shown, *self.states], "observation.images.", "observation.")
        self.actions = _keys([n for n in numeric if _head(n) in ("action", "actions")], "action.")
        if not (self.actions or self.observed):
            raise InputError("it has no feature named action or observation")
        self.unread = [name for name in features if features[name].dtype == "audio"]
        self.placed = {*self.states, *self.actions, *_PLACES, *_RESULTS, "subtask_index"}
        self.names = {name: features[name].names for name in (*self.states, *self.actions)}
        several = len(self.actions) > 1
        self.columns = {
            **{name: f"obs_{key}" for name, key in self.observed.items()},
            **{name: "label_controls" + f"_{key}" * several for name, key in self.actions.items()},
            **{name: column for name, column in _RESULTS.items() if name in features},
        }
        self._texts = {name: texts_in(names) for name, names in self.names.items()}
        self._spaces: dict[Any, gym.Space[Any]] = {}

    def shape_of(self, name: str) -> tuple[int, ...] | None:
        return self._all[name].shape if name in self._all else None

    def action_of(self, values: dict[str, Any]) -> Any:
        """Build the action, which is the only action feature, or a dict if there are several."""
        parts = {key: values[name] for name, key in self.actions.items()}
        return parts if len(parts) > 1 else next(iter(parts.values()), None)

    def action_space(self, values: dict[str, NDArray[Any]]) -> gym.Space[Any] | None:
        layout = tuple((values[name].shape[1:], values[name].dtype) for name in self.actions)
        if layout and layout not in self._spaces:
            space = self.action_of(
                {n: any_box(*own) for n, own in zip(self.actions, layout, strict=True)}
            )
            self._spaces[layout] = gym.spaces.Dict(space) if isinstance(space, dict) else space
        return self._spaces.get(layout)

    def names_of(self, values: dict[str, NDArray[Any]]) -> dict[str, list[str]]:
        """Map each vector's column to its parts' names, if the source names every part."""
        return {
            self.columns[name].replace("label_controls", "actions"): texts
            for name, texts in self._texts.items()
            if len(texts) == math.prod(values[name].shape[1:])
        }


def names_by_key(said: Any) -> dict[str, list[str]]:
    """Map each observed vector to its parts' names, given the value of `SourceFeatures.names`."""
    states = (
        [n for n in said if _head(n) in ("observation", "state")] if isinstance(said, dict) else []
    )
    return {key: texts_in(said[name]) for name, key in _keys(states, "observation.").items()}


def texts_in(names: Any) -> list[str]:
    """Flatten LeRobot's names, which may be a list, a list of lists, or a dict of lists."""
    if isinstance(names, str):
        return [names.encode(errors="replace").decode()]
    parts = names.values() if isinstance(names, dict) else names if isinstance(names, list) else ()
    return [text for part in parts for text in texts_in(part)]


def _head(name: str) -> str:
    return name.partition(".")[0]


def _keys(names: list[str], *prefixes: str) -> dict[str, str]:
    short = (next((n[len(p) :] for p in prefixes if n.startswith(p)), n) for n in names)
    return dict(zip(names, plain_names(short), strict=True))
