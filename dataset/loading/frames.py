"""Decodes frames from many episodes straight into a batch."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from itertools import repeat
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.format import arrays
from demoreel.dataset.frames import Coder, Decoder, coder_for
from demoreel.dataset.frames.resizing import resize_frames
from demoreel.dataset.loading.sources import Indices, Sources
from demoreel.dataset.storage import disk, storage_of
from demoreel.dataset.storage.checksums import UNREADABLE, StoredFile
from demoreel.dataset.storage.folder import Folder
from demoreel.dataset.storage.s3.urls import Url
from demoreel.dataset.store import Store
from demoreel.schemas.columns import Column
from demoreel.schemas.pictures import sides

Asked = dict[tuple[str, int], StoredFile]  # By column and episode, with their frames on the way.

_RESIZED_ALONE_BYTES = 2**17  # Smaller frames are resized a batch at a time.
_OPEN_FILES = 64  # For each dataset. macOS allows a process 256.


class FrameReader:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self.asked: Asked = {}  # For the batch that is read next.
        self._open: Callable[[str, int], StoredFile] = lru_cache(_OPEN_FILES)(
            partial(_open, sources)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return FrameReader, (self._sources,)

    def fill(
        self,
        column: Column,
        out: NDArray[Any],
        needed: Indices,
        episodes: Indices,
        rows: Indices,
        addresses: arrays.Addresses,
    ) -> None:
        """Decode frames into `out`. Each array has a row a frame, and `needed` picks the rows."""
        store_of = self._sources.store_of[episodes[needed]]
        for number, store in enumerate(self._sources.stores):
            if not len(places := needed[store_of == number]):
                continue
            stored = store.spec.columns[column.name]
            codec = store.spec.frames.for_column(column.name)
            coder = coder_for(codec, stored.shape)
            if codec.shares_chunks:  # Frames of one long group are then decoded in a single pass.
                places = places[np.lexsort((rows[places], episodes[places]))]
            wanted = (store, stored, episodes[places], rows[places], addresses[places])
            if stored.shape == column.shape:
                self._decode(coder, *wanted, [out[place] for place in places.tolist()])
            elif stored.nbytes > _RESIZED_ALONE_BYTES:
                resizing = _ResizingDecoder(coder, stored)
                self._decode(resizing, *wanted, [out[place] for place in places.tolist()])
            else:
                frames = np.empty((len(places), *stored.shape), stored.dtype)
                self._decode(coder, *wanted, list(frames))
                out[places] = resize_frames(frames, column.shape, stored.holds == "photo")

    def ask_for(self, column: Column, episodes: Indices, addresses: arrays.Addresses) -> Asked:
        """Start fetching the frames of the episodes that are in a bucket. Return their files."""
        sources, name, files = self._sources, arrays.chunks_path(column), Asked()
        storages = [storage_of(store.path) for store in sources.stores]
        spans: dict[int, list[tuple[int, int]]] = {}
        chunks = zip(episodes.tolist(), arrays.spans_of(addresses.tolist()), strict=True)
        for number, span in dict.fromkeys(chunks):
            spans.setdefault(number, []).append(span)
        for number, own in spans.items():
            store = sources.stores[at := sources.store_of[number]]
            if isinstance(store.path, Url):
                place = sources.place_of(number, column)
                file = storages[at].open(f"shards/{place.shard}/{name}", place.files[name])
                file.expect(own)
                files[column.name, number] = file
        return files

    def _remote(
        self, column: Column, episodes: Indices, addresses: arrays.Addresses
    ) -> Iterable[StoredFile]:
        """Return each frame's remote file. Early frames are decoded while later frames arrive."""
        keys = [(column.name, number) for number in episodes.tolist()]
        files = {key: file for key in set(keys) if (file := self.asked.pop(key, None))}
        if lacking := [at for at, key in enumerate(keys) if key not in files]:
            files |= self.ask_for(column, episodes[lacking], addresses[lacking])
        return map(files.__getitem__, keys)

    def _decode(
        self,
        coder: Decoder,
        store: Store,
        column: Column,
        episodes: Indices,
        rows: Indices,
        addresses: arrays.Addresses,
        targets: Sequence[NDArray[Any]],
    ) -> None:
        files: Iterable[StoredFile] = map(self._open, repeat(column.name), episodes.tolist())
        try:
            if isinstance(store.path, Url):
                files = self._remote(column, episodes, addresses)
            arrays.read_frames(coder, files, addresses.tolist(), targets)
        except UNREADABLE:
            # The slow way names what is damaged, or finds that the file has been restored.
            self._open.cache_clear()  # type: ignore[attr-defined]
            for number, row, target in zip(episodes.tolist(), rows.tolist(), targets, strict=True):
                episode = self._sources.episode(number)
                row = min(row, episode.rows_of(column) - 1)
                frames = episode.array(column.name, row, row + 1)
                if column.shape != target.shape:
                    frames = resize_frames(frames, target.shape, column.holds == "photo")
                target[...] = frames[0]


class _ResizingDecoder:
    """Resizes each frame while the processor's cache holds it. JPEG is scaled as it is decoded."""

    def __init__(self, coder: Coder, column: Column) -> None:
        self._coder, self._blend = coder, column.holds == "photo"
        self._reduced = getattr(coder, "reduced", None) if self._blend else None
        self._whole = np.empty(column.shape, column.dtype)

    def decode(self, chunk: bytes, frame: int, out: NDArray[Any]) -> None:
        if (pixels := self._reduced(chunk, sides(out.shape)) if self._reduced else None) is None:
            self._coder.decode(chunk, frame, pixels := self._whole)
        out[...] = resize_frames(pixels[None], out.shape, self._blend)[0]


def _open(sources: Sources, name: str, number: int) -> StoredFile:
    store = sources.stores[sources.store_of[number]]
    column = store.spec.columns[name]
    shard = (
        sources.place_of(number, column).shard
        if column.role == "layer"
        else sources.shard_of(number)
    )
    chunks = f"shards/{shard}/{arrays.chunks_path(column)}"
    try:  # The name was checked when the frames' addresses were read.
        return disk.LocalFile(f"{store.path}/{chunks}")
    except FileNotFoundError:  # The Hub's cache may have it under an earlier commit.
        return disk.LocalFile(cast(Folder, storage_of(store.path)).path(chunks))
