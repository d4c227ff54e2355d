"""A store's columns as LeRobot's features."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import datasets
import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.formats.exporting.copied_video import Copy
from demoreel.dataset.formats.exporting.image_files import image_files, is_copied, pictures_of, png
from demoreel.dataset.formats.exporting.names import plain_names
from demoreel.dataset.formats.exporting.parquet import feature_of, schema_of
from demoreel.dataset.formats.exporting.reading import Block, blocks, episodes_of
from demoreel.dataset.store import Store
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.leaves import Leaf
from demoreel.schemas.masks import ACTION_MASK
from demoreel.schemas.pictures import SHORTEST_SIDE, as_rgb, sides
from demoreel.schemas.spec import Spec

STATE, ACTION = "observation.state", "action"

_MOST_AXES = 5
_COUNTERS = ("frame_index", "episode_index", "index", "task_index")
_OWN = (
    Column("next.reward", "float32"),
    Column("next.done", "bool"),
    Column("timestamp", "float32"),
    *(Column(name, "int64") for name in _COUNTERS),
)


class Features:
    """LeRobot's policies take every feature whose name starts with `observation` or `action`.

    So only the cameras, the state and the action are named so, and the store's other columns go
    along under names that policies pass over.
    """

    def __init__(self, spec: Spec, columns: dict[str, Column], rate: Fraction, video: bool) -> None:
        self.spec, self.rate = spec, rate
        self.fps = int(rate) if rate.denominator == 1 else float(rate)
        observed = _columns(spec, spec.observation_leaves, "obs")
        seen = {leaf: c for leaf, c in observed.items() if _is_camera(spec, c)}
        keys = plain_names(leaf.name or "image" for leaf in seen)
        self.cameras = {
            f"observation.images.{key}": c for key, c in zip(keys, seen.values(), strict=True)
        }
        self.videos = [key for key, c in self.cameras.items() if video and _suits_video(c)]
        self.copies: dict[str, Copy] = {}  # The videos whose packets are not encoded again.
        self._state = {k: c for k, c in observed.items() if k not in seen and not c.is_frame}
        # Where the controls cannot say all that was done, the action is the number of the choice.
        form = "label_actions" if spec.kept_codec else "label_controls"
        self._controls = _columns(spec, spec.control_leaves, form)
        others = [c for c in columns.values() if c not in seen.values() and _is_kept(c)]
        names = plain_names(map(_harmless, others), _COUNTERS)
        self.kept = dict(zip(names, others, strict=True))
        self._parts = {STATE: [*_part_names(self._state)], ACTION: [*_part_names(self._controls)]}
        self.columns = {
            **{k: Column(k, "uint8", (*sides(c.shape), 3)) for k, c in self.cameras.items()},
            **{k: Column(k, "float32", _fitted((len(p),))) for k, p in self._parts.items() if p},
            **{c.name: c for c in _OWN if c.name != "next.reward" or "rewards" in columns},
            **{key: Column(key, c.type, _fitted(c.shape)) for key, c in self.kept.items()},
        }
        self.schema = schema_of(
            {
                key: datasets.Image() if key in self.cameras else feature_of(column)
                for key, column in self.columns.items()
                if key not in self.videos
            }
        )

    def plan_copies(self, store: Store) -> None:
        """A dataset names one codec for a camera, so all of its episodes are copied, or none."""
        for key in self.videos:
            if copy := Copy.of(episodes_of(store), self.cameras[key], with_final=False):
                self.copies[key] = copy

    def described(self) -> dict[str, Any]:
        """As info.json has them."""
        found: dict[str, dict[str, Any]] = {}
        for key, column in self.columns.items():
            dtype = column.type if column.is_numeric else "string"
            found[key] = {"dtype": dtype, "shape": column.shape or (1,), "names": self._names(key)}
            if key in self.videos:
                found[key] |= {"dtype": "video", "info": self._video_info(key, column)}
            elif key in self.cameras:
                found[key]["dtype"] = "image"
        return found

    def rows(self, episode: Episode) -> Iterator[tuple[Block, dict[str, Any]]]:
        """Blocks of all features but the episode's numbers, and with each, its image files."""
        stills = {key: c for key, c in self.cameras.items() if key not in self.videos}
        copied = [c for c in stills.values() if is_copied(self.spec, c) and _is_rgb(c)]
        jpegs = {c.name: image_files(episode, c) for c in copied}
        for block in blocks(episode, [*self.cameras.values(), *self.kept.values()]):
            values, files = self._values(block, len(episode)), {}
            for key, column in stills.items():
                own = jpegs.get(column.name)
                files[key] = [next(own) if own else png(frame) for frame in values[key]]
            yield Block(block.steps, values), files

    def _values(self, block: Block, length: int) -> dict[str, NDArray[Any]]:
        stored, rows = block.values, len(block.steps)
        values: dict[str, NDArray[Any]] = {
            key: np.stack([*map(as_rgb, stored[c.name])]) for key, c in self.cameras.items()
        }
        values |= {key: _filled(column, stored[column.name]) for key, column in self.kept.items()}
        if self._state:
            values[STATE] = _joined([stored[column.name] for column in self._state.values()])
        if self._controls:
            values[ACTION] = _joined([stored[column.name] for column in self._controls.values()])
        if "rewards" in stored:
            rewards = stored["rewards"].astype(np.float32)
            values["next.reward"] = np.zeros_like(rewards) if np.isnan(rewards).all() else rewards
        values |= {
            "next.done": block.steps == length - 1,
            "timestamp": (block.steps / self.fps).astype(np.float32),
            "frame_index": block.steps,
        }
        return {key: v.reshape(rows, *self.columns[key].shape) for key, v in values.items()}

    def _names(self, key: str) -> list[str] | None:
        return ["height", "width", "channels"] if key in self.cameras else self._parts.get(key)

    def _video_info(self, key: str, column: Column) -> dict[str, Any]:
        facts = dict(zip(("height", "width", "channels"), column.shape, strict=True))
        codec = self.copies[key].coding.codec if key in self.copies else "h264"
        coding = {"codec": codec, "pix_fmt": "yuv420p", "is_depth_map": False, "fps": self.fps}
        return {f"video.{name}": v for name, v in (facts | coding).items()} | {"has_audio": False}


def _columns(spec: Spec, parts: tuple[Leaf, ...], prefix: str) -> dict[Leaf, Column]:
    """Of the leaves that hold numbers."""
    found = {leaf: spec.columns.get(leaf.column(prefix)) for leaf in parts}
    return {leaf: c for leaf, c in found.items() if c and c.is_numeric and c.nbytes}


def _is_camera(spec: Spec, column: Column) -> bool:
    return column.is_image and column in pictures_of(spec) and column.holds == "photo"


def _is_rgb(column: Column) -> bool:
    return column.nbytes == 3 * math.prod(sides(column.shape))


def _suits_video(column: Column) -> bool:
    return all(side >= SHORTEST_SIDE and side % 2 == 0 for side in sides(column.shape))


def _is_kept(column: Column) -> bool:
    return column.type != "json" and column.name != "state_hash" and column.nbytes > 0


def _harmless(column: Column) -> str:
    """LeRobot also takes whatever has "image" in its name for one."""
    name = column.name.replace("image", "img")
    if name == ACTION_MASK:
        return f"legal_{name}"
    if name == "timestamp":
        return "sensor_timestamp"
    if name.startswith(("action", "observation")):
        return f"{'submitted' if column.role == 'submitted' else 'computed'}_{name}"
    return name


def _fitted(shape: tuple[int, ...]) -> tuple[int, ...]:
    """To LeRobot, one number is a scalar."""
    return () if shape == (1,) else (math.prod(shape),) if len(shape) > _MOST_AXES else shape


def _part_names(columns: dict[Leaf, Column]) -> Iterator[str]:
    for leaf, column in columns.items():
        size, name = math.prod(column.shape), leaf.name or "value"
        yield from column.names or ([name] if size == 1 else (f"{name}_{at}" for at in range(size)))


def _filled(column: Column, rows: NDArray[Any]) -> NDArray[Any]:
    """No batch can be collated around a None, and LeRobot's own merging turns NaN into one."""
    if not column.is_numeric:
        return np.array([text or "" for text in rows], object)
    is_absent_if_nan = column.role in ("controls", "submitted", "note", "outcome")
    return np.nan_to_num(rows, posinf=np.inf, neginf=-np.inf) if is_absent_if_nan else rows


def _joined(parts: list[NDArray[Any]]) -> NDArray[np.float32]:
    flat = [part.reshape(len(part), -1) for part in parts]
    return np.concatenate(flat, axis=1, dtype=np.float32, casting="unsafe")
