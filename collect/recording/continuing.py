"""Begins a branch's recording with a hidden copy of its parent's steps, so it replays alone."""

from msgspec.structs import replace

from demoreel.dataset.format.families import SIDES
from demoreel.dataset.format.journal import Journal, Row
from demoreel.dataset.writing.appending import Appender
from demoreel.dataset.writing.rows import StoredRows
from demoreel.schemas.capabilities import Branches
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import InputError


def begin_branch(
    writer: Appender, record: EpisodeRecord, branch: Branches, seen: Row, has_given_rate: bool
) -> Journal:
    """Start a branch's journal. `seen` is the observation at which the branch leaves its parent."""
    parent, steps = branch.parent, branch.parent_step
    if set(parent.spec.frames.omitted_columns) - set(writer.spec.frames.omitted_columns):
        raise InputError(
            f"The store of episode {parent.id} keeps no frames, and {writer.root} does. Record the "
            "branch with --frames none, or branch from a rendered store."
        )
    inherited = ("seed", "reset_options", "start", "lossy_columns", "withheld_steps")
    record = replace(
        record,
        **{name: getattr(parent.record, name) for name in inherited},
        parent_id=parent.id,
        parent_step=steps,
        offset=steps,
        # Stay in the parent's split, or its steps would leak into another split.
        tags=tuple(tag for tag in parent.tags if tag in SIDES),
    )
    stored = StoredRows(parent)
    observations = (stored.observation(row) if row < steps else seen for row in range(steps + 1))
    journal = writer.begin(record, next(observations), has_given_rate=has_given_rate)
    try:
        for step, observation in stored.steps(observations):
            # Replay through wrappers reads what an expert submitted from its label.
            if "expert" in parent.relabelled and not parent.spec.controls_are_actions:
                step = {**step, "expert_controls": step["executed_controls"]}
            writer.append(journal, step, observation, None)
    except BaseException:
        writer.abandon(journal)
        raise
    return journal
