"""The page on which a store is reviewed."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any, Self

from demoreel.dataset.format.root import StorePath
from demoreel.schemas.clicks import MASK_MODEL
from demoreel.web.outlining import Outliner
from demoreel.web.play import PlayPage
from demoreel.web.review.answers import Answers
from demoreel.web.review.library import Library
from demoreel.web.review.takeover import Takeovers
from demoreel.web.server import LocalServer

USUAL_PORT = 7421  # Beside the play page's, which a takeover needs.


class ReviewPage:
    """A browser page on which to watch a store's episodes, and keep, drop, caption and trim them.

    It listens on loopback from the moment it is made until it is closed; open `url` to review. It
    follows the store, so new episodes and other people's edits appear. `port` is by default 7421
    if that is free, and 0 takes any. `mask_model` is the SAM 2 that outlines a clicked object.

    The rest is for taking over. `player` and `keys` are as for `PlayPage`, and `env_args` as for
    `branch`.
    """

    def __init__(
        self,
        store: StorePath,
        *,
        port: int | None = None,
        read_only: bool = False,
        player: str = "anonymous",
        keys: Mapping[str, Any] | None = None,
        env_args: Mapping[str, Any] | None = None,
        mask_model: str | os.PathLike[str] = MASK_MODEL,
    ) -> None:
        library = Library(store, read_only)
        make_page = partial(PlayPage, player, keys=keys, mask_model=mask_model)
        takeovers = Takeovers(library.path, make_page, env_args or {})
        self._answers = Answers(library, takeovers, Outliner(mask_model))
        ports = (USUAL_PORT, 0) if port is None else (port,)
        self._server = LocalServer("review", self._answers.routes(), ports)
        self._closed = False
        self.url = self._server.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def close(self) -> None:
        """Every edit is already committed. What was played of a takeover is kept."""
        if not self._closed:
            self._closed = True
            self._server.close()
            self._answers.close()
