"""features.json, which says how to turn a record's flat lists into arrays."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from demoreel.dataset.formats.importing.episode_arrays import text_of
from demoreel.dataset.formats.importing.files.images import footage_of
from demoreel.dataset.formats.importing.slices import rows_of
from demoreel.dataset.frames.resizing import Resize


@dataclass(frozen=True)
class RldsFeature:
    kind: str  # "tensor", "image", "text", or "other" for a kind that we do not read.
    shape: tuple[int, ...] = ()
    dtype: str = "int64"
    encoding: str = "none"

    @property
    def is_read(self) -> bool:
        is_regular = self.kind == "tensor" and self.shape.count(-1) == 0
        return self.kind in ("image", "text") or (
            is_regular and (self.dtype != "string" or not self.shape)
        )

    def rows(self, values: Any, key: str, resize: Resize | None) -> Any:
        """Decode a row for each step, or a single row for a feature of the whole episode."""
        if self.kind == "text" or self.dtype == "string":
            return np.array(list(map(text_of, values)), object)
        if self.kind == "image":
            return self._pictures(values, key, resize)
        dtype = np.dtype(self.dtype)
        if self.encoding != "none":
            size = math.prod(self.shape) * dtype.itemsize
            if self.encoding == "zlib":
                values = (zlib.decompressobj().decompress(value, size) for value in values)
            values = np.frombuffer(b"".join(values), dtype)
        array = np.asarray(values).astype(dtype).reshape(-1, *self.shape)
        return rows_of(array, range(len(array)), key)

    def _pictures(self, files: list[bytes], key: str, resize: Resize | None) -> Any:
        is_depth = self.dtype == "float32"  # Each value's four bytes are a PNG's four channels.
        footage = footage_of(lambda: iter(files), len(files), key, None if is_depth else resize)
        return footage.changed(lambda f: f.view("<f4")[..., 0]) if is_depth else footage


def features_in(said: dict[str, Any], path: str = "") -> Iterator[tuple[str, RldsFeature]]:
    """Yield each leaf feature with its key in a record, such as "steps/observation/image"."""
    if "featuresDict" in said:
        # Sort, since a protocol buffer's order may differ between two downloads.
        for name, part in sorted(said["featuresDict"].get("features", {}).items()):
            yield from features_in(part, f"{path}/{name}".lstrip("/"))
    elif "sequence" in said and path == "steps":
        yield from features_in(said["sequence"]["feature"], path)
    elif kind := next((kind for kind in ("tensor", "image") if kind in said), None):
        own = said[kind]
        shape = tuple(map(int, own.get("shape", {}).get("dimensions", ())))
        yield path, RldsFeature(kind, shape, own.get("dtype", "uint8"), own.get("encoding", "none"))
    else:
        yield (
            path,
            RldsFeature(
                "text" if "text" in said else "tensor" if "classLabel" in said else "other"
            ),
        )
