"""Leaves out unlabelled steps, for trainers that read no mask and so learn from every step."""

from collections.abc import Iterator

from demoreel.dataset.formats.exporting.job import ExportJob
from demoreel.dataset.formats.exporting.reading import episodes_of
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, some_of
from demoreel.schemas.labels import stretches


def keep_labelled(job: ExportJob, trainer: str, longest: int = 2**31) -> None:
    """Make an episode of each stretch of steps that have a label and every exported observation.

    This may take observations out of `job.columns`, so read the columns afterwards.
    """
    _leave_out_what_videos_lack(job, trainer)
    steps = int(job.store.lengths.sum())
    unlabelled: list[str] = []
    incomplete: list[str] = []

    def labelled(episode: Episode) -> Iterator[range]:
        usable = has_label = episode["label_mask"] | (not episode.spec.control_leaves)
        for name in job.columns.keys() & episode.sparse_columns:
            usable = usable & episode.present(name, 0, len(episode))
        if not usable.any():
            (incomplete if has_label.any() else unlabelled).append(episode.id)
        for start, stop in stretches(usable):
            yield from (range(at, min(at + longest, stop)) for at in range(start, stop, longest))

    job.cut(labelled)
    if not job.splits and incomplete:
        raise InputError(
            f"Every labelled step here lacks some observation, and {trainer} needs them all. Use "
            "the hf format, which keeps every step."
        )
    if not job.splits:
        raise InputError(
            f"No step here has a label, so {trainer} would have nothing to learn. Run `demoreel "
            "relabel` first, or use the hf format, which keeps every step."
        )
    if unlabelled:
        job.notes.append(
            f"These episodes were left out, since they have no labels: {some_of(unlabelled)}. "
            "`demoreel annotate STORE actions` labels plain video, and the hf format keeps every "
            "episode."
        )
    if incomplete:
        job.notes.append(
            "These episodes were left out, since each of their labelled steps lacks some "
            f"observation: {some_of(incomplete)}. The hf format keeps every episode."
        )
    if lost := steps - int(job.store.lengths.sum()):
        job.notes.append(
            f"Steps with no label or an absent observation were left out: {lost:,}. Each "
            "stretch of the others is an episode."
        )


def _leave_out_what_videos_lack(job: ExportJob, trainer: str) -> None:
    """Export only the observations that the model-labelled videos have too.

    The formats need each observation at every step, and a trainer would take zeros for real values.
    """
    lacking = {
        video.id: names
        for video in episodes_of(job.store.where("lacks_actions"))
        if video.labelling_model
        and video["label_mask"].any()
        and (names := {name for name in video.sparse_columns if not video.present(name).any()})
    }
    observed = {column.name for column in job.store.spec.with_role("observation")}
    absent = observed.intersection(set().union(*lacking.values()))
    if absent and absent != observed:
        job.columns = {name: c for name, c in job.columns.items() if name not in absent}
        job.notes.append(
            f"These observations were left out: {', '.join(sorted(absent))}. {trainer} needs each "
            "observation in every episode, and these model-labelled videos lack them: "
            f"{some_of(list(lacking))}. To keep the observations and leave out the videos, use the "
            "filter 'not lacks_actions'."
        )
