"""The entries of a store's log."""

from typing import Annotated, Any, Literal

import msgspec

from demoreel.schemas.episode import Caption, EndReason, EpisodeRecord
from demoreel.schemas.layers import Attachment
from demoreel.schemas.places import Checksum, File, Id, Place, Steps
from demoreel.schemas.spec import Spec

FORMAT = 2  # The store format's version, which is apart from the package's.

Operation = Literal[
    "create", "record", "recover", "import", "convert", "merge", "render",
    "tag", "note", "caption", "drop", "undrop", "trim", "split", "undo", "restore",
    "describe", "relabel", "annotate", "compact", "gc", "repair", "publish",
]  # fmt: skip


class Shard(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An immutable folder of episodes, which lie one after another in its columns."""

    id: Id
    episodes: tuple[EpisodeRecord, ...]
    files: dict[str, File]  # By path within the folder.
    # In a video column, each episode begins at a multiple of this, so that it shares no group.
    group: Annotated[int, msgspec.Meta(ge=1)] = 1
    total_rewards: tuple[float | None, ...] = ()  # Of each episode's stored steps, where known.


class Edit(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """All that a later commit can change about an episode. Its last edit stands.

    In the log it may be short. `task` and `success` stay as they are if they are left out. With
    `uncaptioned`, those captions are removed from the episode's, and `captions` are added to them.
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
    place: Place | None = None  # It stays where it is, unless this is given.

    @property
    def recorded_length(self) -> int:
        return self.offset + self.length + self.trimmed_end


class Change(msgspec.Struct, frozen=True):
    """What a commit did to an episode. The commit's time and version name it in every copy."""

    time: float
    version: int
    before: Edit
    after: Edit


class Commit(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One change to a store. The first gives the spec."""

    format: int
    version: Annotated[int, msgspec.Meta(ge=1)]
    time: float
    operation: Operation
    summary: str | None = None
    spec: Spec | None = None
    add: tuple[Shard, ...] = ()
    repack: tuple[Shard, ...] = ()  # Their episodes move there, and keep their facts and order.
    records: tuple[EpisodeRecord, ...] = ()  # Of fuller copies, in place of those episodes' facts.
    edits: tuple[Edit, ...] = ()
    layers: tuple[Attachment, ...] = ()
    since: int | None = None  # The version at which a run began, if it may take several commits.
    inherited: tuple[Change, ...] = ()  # Other stores' changes, which are now taken into account.
    remove: tuple[Id, ...] = ()  # Shards that are then deleted, and that no later commit may name.


class LogEntry(msgspec.Struct, frozen=True):
    """A file in log/: a commit, under the checksum of its exact bytes."""

    checksum: Checksum
    commit: Commit
