"""The public writer. Importers and copies use it too."""

import time
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import gymnasium as gym
import msgspec

from demoreel.dataset.format.journal import Ending
from demoreel.dataset.format.root import StorePath, is_store, read_catalog, require_room, resolve
from demoreel.dataset.storage.disk import new_id
from demoreel.dataset.words import checked_tag, checked_text
from demoreel.dataset.writing import given
from demoreel.dataset.writing.appending import Appender
from demoreel.dataset.writing.facts import storable
from demoreel.dataset.writing.footage import keeping_footage, with_footage
from demoreel.dataset.writing.source import SourceEpisode, source_named
from demoreel.dataset.writing.stepping import OpenEpisode
from demoreel.dataset.writing.whole import Arrays
from demoreel.schemas.arguments import names_in
from demoreel.schemas.commit import Operation
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import StoreError
from demoreel.schemas.frames import SOURCE, FrameCodec, as_frame_codec
from demoreel.schemas.pictures import Holds
from demoreel.schemas.plain import to_plain
from demoreel.schemas.rates import checked_rate
from demoreel.schemas.schemes import Scheme
from demoreel.schemas.spec import CodecChoice, Spec


class Writer:
    """Writes episodes into a store, from arrays or from any loop, without an env.

    Once `add` or `step` has returned, killing the process cannot lose what it was given. Small
    episodes are committed together within seconds, or at once by `flush` and `close`.

    Args:
        store: A folder or an s3:// URL. The store is made if it does not exist.
        fps: The steps a second, for episodes that do not give their own rate.
        observation_space: A Gymnasium space. The default is the store's, and a new store infers it
            from its first episode.
        action_space: A Gymnasium space, with the same default.
        names: The names of the values in each vector, by its key. Use the key "actions" for the
            action.
        holds: What each picture holds, by its key: "photo", "depth", "labels" or "values". Only
            photos are interpolated when resized, or stored with loss.
        scheme: What each value of the action means, as a `demoreel.schemas.Scheme`.
        frames: The frame codec of a new store, as a name or from `frame_codec`.
        action_codec: The action codec of a new store.

    Example:
        frames, actions = np.zeros((11, 48, 64, 3), np.uint8), np.zeros((10, 2), np.float32)
        with demoreel.Writer("data/arm", fps=30) as writer:
            writer.add({"front": frames}, actions, task="Fold the towel.")
    """

    _operation: Operation = "record"
    _origin = "arrays"  # As `imported_from`: no env of ours made the episode.
    _played_by: str | None = None  # For episodes that do not say.

    def __init__(
        self,
        store: StorePath,
        *,
        fps: float | None = None,
        observation_space: gym.Space[Any] | None = None,
        action_space: gym.Space[Any] | None = None,
        names: Mapping[str, Sequence[str]] | None = None,
        holds: Mapping[str, Holds] | None = None,
        scheme: Scheme | None = None,
        frames: str | FrameCodec | None = None,
        action_codec: CodecChoice = None,
    ) -> None:
        self._root, self._fps = resolve(store), checked_rate(fps)
        self._spaces, self._scheme = (observation_space, action_space), scheme
        self._described = dict(names or {}), dict(holds or {})
        self._frames, self._action_codec = frames, action_codec
        self._appender: Appender | None = None
        self._is_closed = False
        if frames is not None:
            as_frame_codec(frames)

    def add(
        self,
        observations: Any,
        actions: Any = None,
        *,
        task: str | None = None,
        rewards: Any = None,
        success: bool | None = None,
        terminated: Any = False,
        timestamps: Any = None,
        infos: Sequence[Any] | None = None,
        played_by: str | None = None,
        fps: float | None = None,
        tags: str | Iterable[str] = (),
        metadata: Mapping[str, Any] | None = None,
    ) -> str:
        """Add a whole episode of T steps, and return its id.

        The id is a hash of the arrays and the task, so adding the same episode again does nothing.
        If the episode is refused, the store does not change.

        Args:
            observations: An array with T or T + 1 rows, or a dict of such arrays, which may be
                nested. Lists, tensors and HDF5 datasets also work, and so does a list with a dict
                for each step. A row that is None is stored as absent.
            actions: The actions in the same form, with T rows. Action t was taken after seeing
                observation t. With None, the episode has no labels, and has a step for each
                observation.
            task: The instruction, as text.
            rewards: T numbers. Without them, the rewards are unknown.
            success: Whether the episode succeeded, or None if that is unknown.
            terminated: Whether the last step ended the task, or a flag for each step. An episode
                that did not terminate counts as truncated.
            timestamps: The time of each observation in seconds, by your sensors' clock. They become
                the column "timestamp".
            infos: A dict of anything else for each observation.
            played_by: Who chose the actions: "human", "expert" or "policy".
            fps: The episode's steps a second, if it differs from the writer's.
            tags: A tag or tags, for filters.
            metadata: A dict of your own facts about the episode.

        Example:
            joints, actions = np.zeros((11, 3), np.float32), np.zeros((10, 2), np.float32)
            with demoreel.Writer("data/arm") as writer:
                episode_id = writer.add({"joints": joints}, actions, success=True, tags="good")
        """
        observations, actions = given.by_key(observations), given.by_key(actions)
        spec = self._spec_for(observations, actions)
        played_by = played_by or self._played_by
        arrays = Arrays(observations, actions, rewards, terminated, success, timestamps, infos)
        record = self._record(task, played_by, fps, tags, metadata)
        self._put(episode := arrays.as_episode(spec, record, source_named(played_by)))
        return episode.record.id

    def episode(
        self,
        *,
        task: str | None = None,
        played_by: str | None = None,
        fps: float | None = None,
        tags: str | Iterable[str] = (),
        metadata: Mapping[str, Any] | None = None,
    ) -> OpenEpisode:
        """Begin an episode that you write step by step, in a `with` block.

        Args:
            task: The instruction, as text.
            played_by: Who chooses the actions: "human", "expert" or "policy".
            fps: The episode's steps a second, if it differs from the writer's.
            tags: A tag or tags, for filters.
            metadata: A dict of your own facts about the episode.

        Example:
            with demoreel.Writer("data/arm") as writer, writer.episode(task="Wave.") as episode:
                for step in range(10):
                    episode.step({"joints": np.zeros(3)}, np.ones(2), timestamp=step / 30)
        """
        record = self._record(task, played_by, fps, tags, metadata)
        record = msgspec.structs.replace(record, id=new_id(), started_at=time.time())
        return OpenEpisode(self._spec_for, self._open, storable(record), source_named(played_by))

    def flush(self) -> None:
        """Wait until every finished episode is committed."""
        if self._appender:
            self._appender.flush()

    def close(self) -> None:
        """Commit everything. An episode that is still open is kept as interrupted."""
        self._is_closed = True
        if self._appender:
            self._appender.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def _open(self, spec: Spec) -> Appender:
        """Open the store. This waits for the first episode, which gives a new store its spaces."""
        if self._appender is None:
            if self._is_closed:
                raise StoreError(f"The writer of {self._root} is closed. Make a new one.")
            codecs = self._action_codec, self._frames
            self._appender = Appender(self._root, spec, self._operation, *codecs)
            # As when a notebook's cell is run again.
            weakref.finalize(self, self._appender.release).atexit = False
        return self._appender

    def _open_for(self, episode: SourceEpisode) -> Appender:
        may_keep = self._appender is None and self._frames in (None, SOURCE)
        return self._open(keeping_footage(episode) if may_keep else episode.spec)

    def _put(self, episode: SourceEpisode) -> bool:
        """Write all of an episode or none of it. Return False if the store already has it."""
        appender = self._open_for(episode)
        appender.require_spaces(episode.spec)
        if episode.record.id in appender.known_ids:
            return False
        episode = with_footage(episode, appender.spec) if episode.footage else episode
        journal = appender.begin(episode.record, episode.first, episode.encoded, repeatable=True)
        step = None
        try:
            for step, observation in episode.steps:
                appender.append(journal, step, observation)
        except BaseException:
            appender.abandon(journal)
            raise
        ending = episode.ending or (step and Ending.after(step["terminated"], step["truncated"]))
        appender.finish(journal, ending or Ending("interrupted"))
        appender.known_ids.add(episode.record.id)
        return True

    def _spec_for(self, observations: Any, actions: Any) -> Spec:
        """Return the store's spec, or infer the spec of a new store from this first episode."""
        if self._appender:
            return self._appender.spec
        observed, acted = self._spaces
        if is_store(self._root):
            own = read_catalog(self._root).spec
            assert own
            asked = own.with_codecs(frames="lossless")
            if observed is not None or acted is not None:
                asked = Spec.of(
                    own.observation_space.to_gym() if observed is None else observed,
                    own.action_space.to_gym() if acted is None else acted,
                )
            return self._open(asked.describing(*self._described)).spec
        require_room(self._root)
        if observed is None:
            observed = given.space_of("observations", observations)
        if acted is None:
            acted = gym.spaces.Tuple(()) if actions is None else given.space_of("actions", actions)
        spec = Spec.of(observed, acted, scheme=self._scheme).describing(*self._described)
        return spec.with_codecs(self._action_codec, self._frames)

    def _record(
        self,
        task: str | None,
        played_by: str | None,
        fps: float | None,
        tags: str | Iterable[str],
        metadata: Mapping[str, Any] | None,
    ) -> EpisodeRecord:
        return EpisodeRecord(
            id="",
            mode="human" if source_named(played_by) == "human" else "agent",
            task=None if task is None else checked_text("task", task) or None,
            fps=checked_rate(fps) or self._fps,
            imported_from=self._origin,
            tags=tuple(sorted(set(map(checked_tag, names_in("tags", tags, "keep"))))),
            metadata=to_plain(dict(metadata or {})),
        )
