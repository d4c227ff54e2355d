"""Leaves out unlabelled steps, for trainers that read no mask and so learn from every step."""

from collections.abc import Iterator

from demoreel.dataset.formats.exporting.job import ExportJob
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError
from demoreel.schemas.labels import stretches


def keep_labelled(job: ExportJob, trainer: str, longest: int = 2**31) -> None:
    """Make an episode of each stretch of steps that have a label and every observation."""
    steps = int(job.store.lengths.sum())

    def labelled(episode: Episode) -> Iterator[range]:
        usable = episode["label_mask"] | (not episode.spec.control_leaves)
        for name in episode.sparse_columns:
            usable &= episode.present(name, 0, len(episode))
        for start, stop in stretches(usable):
            yield from (range(at, min(at + longest, stop)) for at in range(start, stop, longest))

    job.cut(labelled)
    if not job.splits:
        raise InputError(
            f"No step here has a label, so {trainer} would have nothing to learn. Run `demoreel "
            "relabel` first, or use the hf format, which keeps every step."
        )
    if unlabelled := steps - int(job.store.lengths.sum()):
        job.notes.append(
            f"Steps with no label or an absent observation were left out: {unlabelled:,}. Each "
            "stretch of the others is an episode."
        )
