"""Maps a store's columns to LeRobot's features."""

import io
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import datasets
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from demoreel.dataset.formats.exporting.copied_video import Copy
from demoreel.dataset.formats.exporting.image_files import image_files, is_copied, pictures_of, png
from demoreel.dataset.formats.exporting.names import plain_names
from demoreel.dataset.formats.exporting.parquet import feature_of, schema_of
from demoreel.dataset.formats.exporting.reading import RowBlock, blocks, episodes_of
from demoreel.dataset.formats.lerobot.origin import COUNTERS, OWN, FeaturePlan, Origin
from demoreel.dataset.store import Store
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.leaves import Leaf
from demoreel.schemas.masks import ACTION_MASK
from demoreel.schemas.pictures import SHORTEST_SIDE, as_rgb, sides
from demoreel.schemas.spec import Spec

STATE, ACTION = "observation.state", "action"

_MOST_AXES = 5
_AXES = ["height", "width", "channels"]


class ExportFeatures:
    """The features of a LeRobot export.

    LeRobot's policies take every feature whose name starts with `observation` or `action`. So only
    the cameras, the state and the action get such names. The store's other columns get names that
    policies ignore.
    """

    def __init__(
        self, store: Store, columns: dict[str, Column], rate: Fraction, video: bool
    ) -> None:
        self.spec, self.rate = store.spec, rate
        self.fps = int(rate) if rate.denominator == 1 else float(rate)
        self._origin = Origin.of(store, columns)
        plan = self._origin.plan if self._origin else _usual_plan(self.spec, columns)
        self.cameras, self.kept, self._vectors, self._depths, own = plan
        self.videos = [key for key, c in self.cameras.items() if video and _suits_video(c)]
        self.copies: dict[str, Copy] = {}  # The videos whose packets are not encoded again.
        self.columns = {
            **{k: Column(k, "uint8", (*sides(c.shape), 3)) for k, c in self.cameras.items()},
            **{key: self._vector(key, parts) for key, parts in self._vectors.items()},
            **{column.name: column for column in own},
            **{key: Column(key, c.type, _fitted(c.shape)) for key, c in self.kept.items()},
        }
        stored = {k: feature_of(c) for k, c in self.columns.items() if k not in self.cameras}
        stills = [key for key in (*self.cameras, *self._depths) if key not in self.videos]
        self.schema = schema_of(dict.fromkeys(stills, datasets.Image()) | stored)

    def plan_copies(self, store: Store) -> None:
        """Choose the cameras to copy. A camera has one codec, so all its episodes must qualify."""
        for key in self.videos:
            if copy := Copy.of(episodes_of(store), self.cameras[key], with_final=False):
                self.copies[key] = copy

    def described(self) -> dict[str, Any]:
        """Describe the features for info.json."""
        found: dict[str, dict[str, Any]] = {}
        for key, column in self.columns.items():
            dtype = column.type if column.is_numeric else "string"
            found[key] = {"dtype": dtype, "shape": column.shape or (1,), "names": self._names(key)}
            if key in self.videos:
                found[key] |= {"dtype": "video", "info": self._video_info(key, column)}
            elif key in self.cameras:
                found[key]["dtype"] = "image"
        for key, column in self._depths.items():
            unit = self._origin and self._origin.depth_units.get(key)
            found[key] = {"dtype": "image", "shape": (*column.shape, 1), "names": _AXES}
            found[key]["info"] = {"is_depth_map": True, "depth_unit": unit}
        return found

    def rows(self, episode: Episode) -> Iterator[tuple[RowBlock, dict[str, Any]]]:
        """Yield blocks of the features, each with its image files. The caller adds the indices."""
        stills = {key: c for key, c in self.cameras.items() if key not in self.videos}
        copied = [c for c in stills.values() if is_copied(self.spec, c) and _is_rgb(c)]
        jpegs = {c.name: image_files(episode, c) for c in copied}
        needed = [*self.cameras.values(), *self.kept.values(), *self._depths.values()]
        needed += [column for parts in self._vectors.values() for column in parts.values()]
        needed += [self.spec.columns[name] for name in ("rewards", "terminated")]
        for block in blocks(episode, list(dict.fromkeys(needed))):
            values, files = self._values(block, len(episode)), {}
            for key, column in stills.items():
                own = jpegs.get(column.name)
                files[key] = [next(own) if own else png(frame) for frame in values[key]]
            files |= {k: list(map(_tiff, block.values[c.name])) for k, c in self._depths.items()}
            yield RowBlock(block.steps, values), files

    def _values(self, block: RowBlock, length: int) -> dict[str, NDArray[Any]]:
        stored, rows = block.values, len(block.steps)
        values: dict[str, NDArray[Any]] = {
            key: np.stack([*map(as_rgb, stored[c.name])]) for key, c in self.cameras.items()
        }
        values |= {key: _filled(column, stored[column.name]) for key, column in self.kept.items()}
        for key, parts in self._vectors.items():
            flat = [stored[column.name].reshape(rows, -1) for column in parts.values()]
            values[key] = np.concatenate(flat, 1, dtype=self.columns[key].dtype, casting="unsafe")
        rewards = stored["rewards"].astype(np.float32)
        values["next.reward"] = np.zeros_like(rewards) if np.isnan(rewards).all() else rewards
        values |= {
            "next.done": stored["terminated"] if self._origin else block.steps == length - 1,
            "timestamp": (block.steps / self.fps).astype(np.float32),
            "frame_index": block.steps,
        }
        return {
            k: v.reshape(rows, *self.columns[k].shape)
            for k, v in values.items()
            if k in self.columns
        }

    def _vector(self, key: str, parts: dict[str, Column]) -> Column:
        """Describe a vector. An imported one keeps its type and shape, and others are float32."""
        if self._origin:
            (column,) = parts.values()
            return Column(key, column.type, _fitted(column.shape))
        return Column(key, "float32", _fitted((sum(math.prod(c.shape) for c in parts.values()),)))

    def _names(self, key: str) -> Any:
        if key not in self._vectors:
            return _AXES if key in self.cameras else None
        if self._origin:
            return self._origin.names_of(key, *self._vectors[key].values())
        return list(_part_names(self._vectors[key]))

    def _video_info(self, key: str, column: Column) -> dict[str, Any]:
        facts = dict(zip(("height", "width", "channels"), column.shape, strict=True))
        codec = self.copies[key].coding.codec if key in self.copies else "h264"
        coding = {"codec": codec, "pix_fmt": "yuv420p", "is_depth_map": False, "fps": self.fps}
        return {f"video.{name}": v for name, v in (facts | coding).items()} | {"has_audio": False}


def _usual_plan(spec: Spec, columns: dict[str, Column]) -> FeaturePlan:
    every = _columns(spec, spec.observation_leaves, "obs")
    observed = {name: column for name, column in every.items() if column.name in columns}
    seen = {name: column for name, column in observed.items() if _is_camera(spec, column)}
    keys = (f"observation.images.{key}" for key in plain_names(name or "image" for name in seen))
    # If the controls cannot express every action, export the discrete action's number instead.
    form = "label_actions" if spec.kept_codec else "label_controls"
    vectors = {
        STATE: {name: c for name, c in observed.items() if name not in seen and not c.is_frame},
        ACTION: _columns(spec, spec.control_leaves, form),
    }
    others = [c for c in columns.values() if c not in seen.values() and _is_kept(c)]
    return FeaturePlan(
        dict(zip(keys, seen.values(), strict=True)),
        dict(zip(plain_names(map(_harmless, others), COUNTERS), others, strict=True)),
        {key: parts for key, parts in vectors.items() if parts},
        {},
        [column for column in OWN if column.name != "next.reward" or "rewards" in columns],
    )


def _tiff(depth: NDArray[Any]) -> bytes:
    Image.fromarray(depth).save(file := io.BytesIO(), "TIFF", compression="tiff_adobe_deflate")
    return file.getvalue()


def _columns(spec: Spec, parts: tuple[Leaf, ...], prefix: str) -> dict[str, Column]:
    """Map the name of each numeric leaf to its column."""
    found = {leaf.name: spec.columns.get(leaf.column(prefix)) for leaf in parts}
    return {name: c for name, c in found.items() if c and c.is_numeric and c.nbytes}


def _is_camera(spec: Spec, column: Column) -> bool:
    return column.is_image and column in pictures_of(spec) and column.holds == "photo"


def _is_rgb(column: Column) -> bool:
    return column.nbytes == 3 * math.prod(sides(column.shape))


def _suits_video(column: Column) -> bool:
    return all(side >= SHORTEST_SIDE and side % 2 == 0 for side in sides(column.shape))


def _is_kept(column: Column) -> bool:
    return column.type != "json" and column.name != "state_hash" and column.nbytes > 0


def _harmless(column: Column) -> str:
    """Rename a column so that LeRobot does not take it for an action, observation or image."""
    name = column.name.replace("image", "img")
    if name == ACTION_MASK:
        return f"legal_{name}"
    if name == "timestamp":
        return "sensor_timestamp"
    if name.startswith(("action", "observation")):
        return f"{'submitted' if column.role == 'submitted' else 'computed'}_{name}"
    return name


def _fitted(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Fit a shape to LeRobot, which stores a single number as a scalar and allows few axes."""
    return () if shape == (1,) else (math.prod(shape),) if len(shape) > _MOST_AXES else shape


def _part_names(columns: dict[str, Column]) -> Iterator[str]:
    for key, column in columns.items():
        size, name = math.prod(column.shape), key or "value"
        yield from column.names or ([name] if size == 1 else (f"{name}_{at}" for at in range(size)))


def _filled(column: Column, rows: NDArray[Any]) -> NDArray[Any]:
    """Fill in absent values. None breaks batching, and LeRobot's merging turns NaN into None."""
    if not column.is_numeric:
        return np.array([text or "" for text in rows], object)
    is_absent_if_nan = column.role in ("controls", "submitted", "note", "outcome")
    return np.nan_to_num(rows, posinf=np.inf, neginf=-np.inf) if is_absent_if_nan else rows
