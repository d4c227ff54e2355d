"""The entries of a store's log."""

from typing import Annotated, Any, Literal

import msgspec

from demoreel.schemas.episode import Caption, EndReason, EpisodeRecord
from demoreel.schemas.layers import Attachment
from demoreel.schemas.places import Checksum, File, Id, Place, Steps
from demoreel.schemas.spec import Spec

FORMAT = 2  # The store format's version, which is independent of the package's.

Operation = Literal[
    "create", "record", "recover", "import", "convert", "merge", "render",
    "tag", "note", "caption", "drop", "undrop", "trim", "split", "undo", "restore",
    "describe", "relabel", "annotate", "compact", "gc", "repair", "publish",
]  # fmt: skip


class Shard(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An immutable folder of episodes. Its columns hold the episodes one after another."""

    id: Id
    episodes: tuple[EpisodeRecord, ...]
    files: dict[str, File]  # The key is the file's path within the folder.
    # In a video column, each episode begins at a multiple of this, so no two episodes share a group
    # of frames.
    group: Annotated[int, msgspec.Meta(ge=1)] = 1
    # Each episode's total reward over its stored steps, where that is known.
    total_rewards: tuple[float | None, ...] = ()


class Edit(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The facts of an episode that a later commit can change. The latest edit decides them.

    The log may hold a short form. If `task` or `success` is left out, it keeps its value. If
    `uncaptioned` is given, those captions are removed from the episode and `captions` are added.
    """

    id: Id
    length: Steps
    end_reason: EndReason
    dropped: bool = False
    tags: tuple[str, ...] = ()
    note: str | None = None
    captions: tuple[Caption, ...] = ()
    uncaptioned: tuple[Caption, ...] | None = None
    task: str | msgspec.UnsetType | None = msgspec.UNSET
    success: bool | msgspec.UnsetType | None = msgspec.UNSET
    offset: Steps = 0
    trimmed_end: Steps = 0
    relabelled: dict[str, Any] = {}
    place: Place | None = None  # The episode moves only if this is given.

    @property
    def recorded_length(self) -> int:
        return self.offset + self.length + self.trimmed_end


class Change(msgspec.Struct, frozen=True):
    """What a commit did to an episode. Its time and version identify it in every copy."""

    time: float
    version: int
    before: Edit
    after: Edit


class Commit(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One change to a store. A store's first commit gives its spec."""

    format: int
    version: Annotated[int, msgspec.Meta(ge=1)]
    time: float
    operation: Operation
    summary: str | None = None
    spec: Spec | None = None
    add: tuple[Shard, ...] = ()
    # Episodes move to these shards, and keep their facts and their order.
    repack: tuple[Shard, ...] = ()
    # These replace the records of episodes that a fuller copy has replaced.
    records: tuple[EpisodeRecord, ...] = ()
    edits: tuple[Edit, ...] = ()
    layers: tuple[Attachment, ...] = ()
    # For a run that may take several commits, the version at which it began.
    since: int | None = None
    # Changes from other stores that a merge has taken into account.
    inherited: tuple[Change, ...] = ()
    remove: tuple[Id, ...] = ()  # gc deletes these shards next, so no later commit may name them.


class LogEntry(msgspec.Struct, frozen=True):
    """A file in log/. It holds a commit, and the checksum of the commit's exact bytes."""

    checksum: Checksum
    commit: Commit
