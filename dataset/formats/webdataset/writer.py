"""Writes WebDataset's tars. All the tars of a split hold the same number of samples.

So ranks and workers that share the tars evenly get the same number of batches, and no rank waits
for another.
"""

import io
import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice, pairwise
from typing import Any

import msgspec
import numpy as np
import webdataset
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from demoreel.dataset.formats.exporting.card import write_card
from demoreel.dataset.formats.exporting.image_files import extension, pictures_of
from demoreel.dataset.formats.exporting.job import ExportJob, Part
from demoreel.dataset.formats.exporting.manifest import write_facts, write_manifest
from demoreel.dataset.formats.exporting.names import plain_names
from demoreel.dataset.formats.exporting.parts import gather
from demoreel.dataset.formats.exporting.reading import blocks
from demoreel.dataset.store import Store
from demoreel.schemas.arguments import whole
from demoreel.schemas.columns import ABSENT, Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError
from demoreel.schemas.spec import Spec

TAR_BYTES = 512 * 2**20

_MOST_READERS, _LONGEST_WINDOW = 2**16, 2**14
_MEMBER_BYTES = 768  # A tar's header for each member, and its padding on average.
_EXAMPLE = """\
import webdataset as wds

tars = {pattern!r}
data = wds.WebDataset(tars, shardshuffle=100, nodesplitter=wds.split_by_node)
for sample in data.shuffle(1000).decode("rgb8"):
    is_label = sample["label_mask.npy"]
"""
_LAYOUT = (
    "A sample is {what}. `mask.npy` is false for padding, for an absent observation, and for steps "
    "with no label, where `label_controls` is 0. The columns that have no member of their own are "
    "in the member `json`, where NaN is null. Any other absent number is NaN or -1."
)

StepValues = dict[str, Any]  # By column.
Sample = dict[str, Any]  # By member.


@dataclass(frozen=True)
class _Tar(Part):
    """One tar. Its `episodes` are those whose first sample is in this tar."""

    number: int
    samples: range  # The samples' positions in the split.
    size: int  # The number of samples, including padding.


def write(
    job: ExportJob, window: int | None = None, stride: int | None = None, readers: int = 8
) -> None:
    if window is None and stride is not None:
        raise InputError("A stride is the steps from one window to the next. Give a window too.")
    window = None if window is None else whole("window", window, 1, _LONGEST_WINDOW)
    stride = (window or 1) if stride is None else whole("stride", stride, 1, window)
    readers = whole("readers", readers, 1, _MOST_READERS)
    packer = _Packer(job.store.spec, job.columns, window)
    plans = {split: _plan(job, split, packer, stride, readers) for split in job.splits}
    gather(job, partial(_write_tar, packer, stride), [tar for own in plans.values() for tar in own])
    tars = {split: _described(own) for split, own in plans.items()}
    write_facts(job)
    write_manifest(job, window=window, stride=stride, tars=tars, members=packer.members)
    what = (
        f"a window of {window:,} steps of an episode, and `*` numbers them" if window else "a step"
    )
    files = [{"split": split, "path": f"{split}-*.tar"} for split in tars]
    write_card(
        job,
        {
            "configs": [{"config_name": "default", "data_files": files}],
            "dataset_info": {"features": packer.features()},
        },
        _EXAMPLE.format(pattern=f"./{job.target.name}/{next(iter(tars.values()))['pattern']}"),
        _LAYOUT.format(what=what),
        {packer.members.get(name, name): c for name, c in job.columns.items()},
        packer.images,
    )


class _Packer:
    """Makes samples. A tar member costs a kilobyte, so only training columns get their own."""

    def __init__(self, spec: Spec, columns: dict[str, Column], window: int | None) -> None:
        self.window, self.images = window, pictures_of(spec)
        self._columns, self._is_unlabelled = columns, not spec.control_leaves
        own = [
            column for column in columns.values() if column.is_numeric and _is_trained_on(column)
        ]
        # WebDataset's readers lower the case of names.
        plain = plain_names((c.name.lower() for c in own), ["mask"])
        place = ".*" if window else ""
        self.members = {
            c.name: f"{name}{place}.{extension(spec, c)}" if c in self.images else f"{name}.npy"
            for c, name in zip(own, plain, strict=True)
        }

    def sample(
        self, episode: Episode, steps: Sequence[StepValues], padding: bool = False
    ) -> Sample:
        """Make a sample. A window that passes the end of its episode repeats the last step."""
        length = self.window or 1
        mask = np.arange(length) < (0 if padding else len(steps))
        filled = [*steps, *[steps[-1]] * (length - len(steps))]
        rows = {name: [step[name] for step in filled] for name in steps[0]}
        rows["label_mask"] = list(mask & rows["label_mask"])
        mask &= np.array([absent is None for absent in rows.get(ABSENT.name, [None])]) & (
            self._is_unlabelled or rows["label_mask"]
        )
        sample: Sample = {"__key__": f"{episode.id}-{steps[0]['step']:06}"}
        for name, member in self.members.items():
            values = rows.pop(name)
            if member.endswith(".npy"):
                sample[member] = _npy(np.asarray(self._shaped(values), self._columns[name].dtype))
            else:
                sample |= dict(zip(self._pictures(member), values, strict=True))
        rest = {name: self._shaped(values) for name, values in rows.items()}
        facts = {"episode_id": episode.id, "task": episode.task}
        return sample | {
            "mask.npy": _npy(np.asarray(self._shaped(mask))),
            "json": msgspec.json.encode(facts | rest),
        }

    def steps(self, episode: Episode, first: int = 0) -> Iterator[StepValues]:
        for block in blocks(episode, self._columns.values(), self.images, first=first):
            values = {"step": block.steps.tolist()}
            for name, rows in block.values.items():
                if self._columns[name].stream == "label" and rows.dtype.kind == "f":
                    np.nan_to_num(rows, copy=False)  # A NaN spoils a loss even under a mask.
                values[name] = rows if name in self.members else _plain(self._columns[name], rows)
            for row in zip(*values.values(), strict=True):
                yield dict(zip(values, row, strict=True))

    def features(self) -> list[dict[str, Any]]:
        """List the members' types for the card. `datasets` would guess them from five samples."""
        found = [{"name": name, "dtype": "string"} for name in ("__key__", "__url__")]
        for name, member in (*self.members.items(), ("label_mask", "mask.npy")):
            column = self._columns[name]
            if column in self.images:
                found += [{"name": own, "dtype": "image"} for own in self._pictures(member)]
            else:
                axes = len(column.shape) + bool(self.window)
                found.append({"name": member, **_nested(column.type, axes)})
        return [*found, {"name": "json", "dtype": "json"}]

    def _pictures(self, member: str) -> list[str]:
        """Name a camera's member for each step of a sample."""
        steps = range(self.window or 1)
        return [member.replace("*", f"{at:0{len(str(steps[-1]))}}") for at in steps]

    def _shaped(self, values: Any) -> Any:
        return values if self.window else values[0]


def _nested(dtype: str, axes: int) -> dict[str, Any]:
    return {"list": _nested(dtype, axes - 1)} if axes > 1 else {"list" if axes else "dtype": dtype}


def _is_trained_on(column: Column) -> bool:
    is_input = column.role in ("observation", "legal", "layer")
    return is_input or column.stream == "label" or column.name == "rewards"


def _plain(column: Column, rows: NDArray[Any]) -> Any:
    if column.type == "json":
        return [None if text is None else msgspec.Raw(text) for text in rows]
    return rows.tolist()


def _plan(job: ExportJob, split: str, packer: _Packer, stride: int, readers: int) -> list[_Tar]:
    view = job.splits[split]
    *firsts, total = _first_samples(view, stride).tolist()
    window = next(_windows(packer.steps(view[0]), packer.window or 1, stride))
    tars = _count_tars(total, packer.sample(view[0], window), readers)
    edges = [number * (total // tars) + min(number, total % tars) for number in range(tars + 1)]
    return [
        _Tar(
            split,
            range(bisect_left(firsts, start), bisect_left(firsts, stop)),
            number,
            range(start, stop),
            math.ceil(total / tars),
        )
        for number, (start, stop) in enumerate(pairwise(edges))
    ]


def _first_samples(view: Store, stride: int) -> NDArray[np.int64]:
    """Return the position of each episode's first sample, followed by the total."""
    return np.concatenate([[0], -(-view.lengths // stride)]).cumsum()


def _described(tars: list[_Tar]) -> dict[str, Any]:
    last = tars[-1]
    numbers = f"{{000000..{last.number:06}}}" if last.number else "000000"
    return {
        "pattern": f"{last.split}-{numbers}.tar",
        "count": len(tars),
        "samples_in_each": last.size,
        "padding": len(tars) * last.size - last.samples.stop,
    }


def _write_tar(packer: _Packer, stride: int, job: ExportJob, tar: _Tar) -> None:
    view, firsts = job.splits[tar.split], _first_samples(job.splits[tar.split], stride)
    # A tar that is all padding still needs a real sample to copy.
    start = min(tar.samples.start, tar.samples.stop - 1)
    episodes: Iterator[tuple[Episode, int]] = ((episode, 0) for episode in job.episodes(tar))
    if start < firsts[tar.episodes.start]:  # The tar begins inside the previous episode.
        begun = tar.episodes.start - 1
        episodes = chain([(view[begun], int(start - firsts[begun]) * stride)], episodes)
    windows: Iterator[tuple[Episode, list[StepValues]]] = (
        (episode, steps)
        for episode, first in episodes
        for steps in _windows(packer.steps(episode, first), packer.window or 1, stride)
    )
    last = next(windows)
    windows = chain([last], windows)
    # Given a name, the writer might take it for a URL or a command.
    with (
        job.path(f"{tar.split}-{tar.number:06}.tar").open("xb") as file,
        webdataset.TarWriter(file, encoder=False, mtime=0, format="PAX_FORMAT") as writer,
    ):
        for last in islice(windows, len(tar.samples)):
            writer.write(packer.sample(*last))
            writer.tarstream.members.clear()  # Otherwise tarfile keeps a record of each member.
        if len(tar.samples) < tar.size:
            filler = packer.sample(*last, padding=True)
            writer.write(filler | {"__key__": f"padding-{tar.number:06}"})


def _windows(steps: Iterator[StepValues], length: int, stride: int) -> Iterator[list[StepValues]]:
    window = deque(islice(steps, length))
    while window:
        yield list(window)
        window.extend(islice(steps, stride))
        for _ in range(min(stride, len(window))):
            window.popleft()


def _count_tars(samples: int, typical: Sample, readers: int) -> int:
    """Double the count until the tars are small enough, so that more readers can share them too."""
    size = samples * sum(len(member) + _MEMBER_BYTES for member in typical.values())
    tars = readers
    while size > tars * TAR_BYTES and 2 * tars <= samples:
        tars *= 2
    return tars


def _npy(array: NDArray[Any]) -> bytes:
    """Write an array as `numpy.save` does, but with a cached header, which is much faster."""
    return _npy_header(array.dtype.str, array.shape) + array.tobytes()


@cache
def _npy_header(dtype: str, shape: tuple[int, ...]) -> bytes:
    layout = {"descr": dtype, "fortran_order": False, "shape": shape}
    npy_format.write_array_header_1_0(header := io.BytesIO(), layout)
    return header.getvalue()
