"""Shares an export among tasks. Each task writes a part, and the main process joins the parts.

A part's folder gets its name only when the part is complete and synced, and the name is a hash of
all the part's inputs. So a task can safely run twice, and a later export can tell which parts it
may keep.
"""

import hashlib
import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice, pairwise
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from demoreel.dataset.formats.exporting.draft import sync_all
from demoreel.dataset.formats.exporting.job import ExportJob, Part
from demoreel.dataset.storage import disk

P = TypeVar("P", bound=Part)

PART_BYTES = 16 * 2**30  # Decoded bytes. A kill loses at most one part's work.
_PARTS_A_WORKER = 4  # Several parts each, so that the workers finish at about the same time.
_USUAL_CLUSTER = 16  # The number of workers to assume for a cluster.


def parts_of(job: ExportJob) -> list[Part]:
    """Divide each split into runs of whole episodes, with about as many steps in each run."""
    row_bytes = sum(column.nbytes for column in job.store.spec.columns.values())
    steps = PART_BYTES / max(row_bytes, 1)
    if not job.asked.workers.is_alone:
        wanted = _PARTS_A_WORKER * (job.asked.workers.count or _USUAL_CLUSTER)
        steps = min(steps, job.store.lengths.sum() / wanted)
    parts = []
    for split, view in job.splits.items():
        _, firsts = np.unique((view.lengths.cumsum() - view.lengths) // steps, return_index=True)
        parts += [Part(split, range(*ends)) for ends in pairwise([*firsts.tolist(), len(view)])]
    return parts


def written(
    job: ExportJob, write: Callable[[ExportJob, P], None], parts: Sequence[P]
) -> Iterator[tuple[P, Path]]:
    """Write every part, and then yield each part with the folder that has its files."""
    source = _digest_of(job)
    folders = [job.scratch / _digest(source, part) for part in parts]
    tasks = [number for number, folder in enumerate(folders) if not folder.exists()]
    if kept := len(parts) - len(tasks):
        logging.getLogger("demoreel").warning("Resuming with %d of %d parts.", kept, len(parts))
        _tick(job, (part for part, folder in zip(parts, folders, strict=True) if folder.exists()))

    def counting(tasks: Sequence[int]) -> Iterator[int]:
        for number in tasks:
            yield number
            _tick(job, [parts[number]])

    # With no workers, progress advances as each episode is read.
    alone = job.asked.workers.is_alone
    writer = _PartWriter(job if alone else replace(job, ticks=iter(())), write, parts, folders)
    job.asked.workers.run(
        writer,
        tasks,
        lambda at: _name(job, parts[at]),
        iter if alone else counting,
        target=job.scratch,
    )
    for part, folder in zip(parts, folders, strict=True):
        # The caller will move files out, so a resumed export must not keep this folder.
        taken = folder.rename(folder.with_suffix(".taken"))
        disk.sync_folder(job.scratch)
        yield part, taken
        shutil.rmtree(taken)


def by_split(
    job: ExportJob, write: Callable[[ExportJob, Part], None]
) -> Iterator[tuple[ExportJob, Iterator[Path]]]:
    """Write every part, and then yield a job for each split, with the folders of its parts."""
    for split, own in groupby(written(job, write, parts_of(job)), lambda pair: pair[0].split):
        yield job.apart(split), (folder for _, folder in own)


def gather(job: ExportJob, write: Callable[[ExportJob, P], None], parts: Sequence[P]) -> None:
    """Write every part, and move its files into the export under the same names."""
    for _, folder in written(job, write, parts):
        for path in list(filter(Path.is_file, folder.rglob("*"))):
            path.rename(job.path(path.relative_to(folder).as_posix()))


@dataclass(frozen=True)
class _PartWriter(Generic[P]):
    job: ExportJob
    write: Callable[[ExportJob, P], None]
    parts: Sequence[P]
    folders: Sequence[Path]

    def run(self, tasks: Iterable[int]) -> Iterator[None]:
        for number in tasks:
            self._write(self.parts[number], self.folders[number])
            yield None

    def close(self) -> None:
        pass

    def _write(self, part: P, folder: Path) -> None:
        own = folder.with_name(f"{disk.new_id()}.tmp")
        own.mkdir()
        try:
            self.write(replace(self.job, folder=own), part)
            sync_all(own)
            own.rename(folder)
        except OSError:
            if not folder.exists():  # If it exists, another run of this task finished first.
                raise
        finally:
            shutil.rmtree(own, ignore_errors=True)


def _tick(job: ExportJob, parts: Iterable[Part]) -> None:
    for part in parts:
        list(islice(job.ticks, len(part.episodes)))


def _name(job: ExportJob, part: Part) -> str:
    view = job.splits[part.split]
    return f"the part that begins near episode {view[min(part.episodes.start, len(view) - 1)].id}"


def _digest_of(job: ExportJob) -> str:
    shown = {
        split: _digest(*(view._fact(name).to_pylist() for name in ("id", "offset", "length")))
        for split, view in job.splits.items()
    }
    asked = job.format, sorted(job.asked.options.items()), job.asked.notes
    return _digest(*asked, str(job.store.path), job.store.version, shown)


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]
