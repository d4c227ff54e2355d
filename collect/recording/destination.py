"""The store that a recorder writes to."""

import logging
from enum import Enum
from typing import Any

import gymnasium as gym

from demoreel.dataset.format.root import StorePath, is_store, require_room
from demoreel.dataset.format.shard_writer import warm_up
from demoreel.dataset.writing.appending import Appender
from demoreel.dataset.writing.writer import Writer
from demoreel.schemas.capabilities import HashesState, core_of, spec_of
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.infos import changed_by_callbacks
from demoreel.schemas.spec import CodecChoice, Spec


class _Nowhere(Enum):
    NOWHERE = "nowhere"


NOWHERE: Any = _Nowhere.NOWHERE  # In place of a store, for episodes that are played but not kept.


class Destination(Writer):
    """A recorder's writer.

    It makes a new store at the first reset, from what the env really gives.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        store: StorePath,
        action_codec: CodecChoice = None,
        frames: str | FrameCodec | None = None,
    ) -> None:
        super().__init__(store, frames=frames, action_codec=action_codec)
        self.root, self.spec = self._root, spec_of(env).with_codecs(action_codec, frames)
        self._hashed = isinstance(core_of(env), HashesState)
        self.is_expected = False  # Whether a reset has begun, which will make the store.
        if is_store(self.root):
            self._open(self.spec)
        else:
            require_room(self.root)
            warm_up(self.spec)

    @property
    def is_open(self) -> bool:
        return self._appender is not None

    @property
    def appender(self) -> Appender:
        return self._appender or self._open(self.spec)

    def appender_for(self, observation: Any, info: Any) -> Appender:
        # Keep the frames that a callback changes. Replay runs no callback, so it cannot draw them.
        return self._appender or self._open(
            self.spec.widened_for(observation).keeping(changed_by_callbacks(info)).masked_as(info)
        )

    def close(self) -> None:
        """Close the writer.

        A failed first reset leaves no store, since a retry may have other spaces.
        """
        if self.is_open or not self.is_expected:
            self.appender.close()

    def _open(self, spec: Spec) -> Appender:
        appender = super()._open(spec)
        if appender.spec.omitted and not self._hashed:
            logging.getLogger("demoreel").warning(
                "No frames are kept, so they can be had only if this env replays. Record one "
                "episode, and try `demoreel replay %s` before you record more.",
                self.root,
            )
        return appender


def destination_for(
    env: gym.Env[Any, Any],
    store: StorePath,
    action_codec: CodecChoice,
    frames: str | FrameCodec | None,
) -> Destination | None:
    return None if store is NOWHERE else Destination(env, store, action_codec, frames)
