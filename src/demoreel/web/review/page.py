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
from demoreel.web.review.library import ReviewedStore
from demoreel.web.review.takeover import Takeovers
from demoreel.web.server import LocalServer

USUAL_PORT = 7421  # The play page keeps its own port, 7420, which a takeover needs.


class ReviewPage:
    """Serve a browser page on which you watch episodes, and keep, drop, caption and trim them.

    The page listens on loopback from the moment that you make it until you close it. It follows the
    store, so new episodes and other people's edits appear as they are committed.

    Args:
        store: The path or URL of the store.
        port: The port to listen on. The default is 7421, or any free port if 7421 is taken. 0 takes
            any free port.
        read_only: Whether to refuse every edit.
        player: The name that is recorded for the person who takes over an episode.
        keys: Key bindings for taking over, as for `PlayPage`.
        env_args: Arguments for the env that is made when you take over, as for `branch`.
        mask_model: The SAM 2 model that outlines an object when you click it.

    Attributes:
        url: The link to open in a browser.

    Example:
        with demoreel.ReviewPage("data/wood", port=0, read_only=True) as page:
            print(page.url)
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
        library = ReviewedStore(store, read_only)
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
        """Stop serving. Edits are already committed, and a takeover keeps what was played."""
        if not self._closed:
            self._closed = True
            self._server.close()
            self._answers.close()
