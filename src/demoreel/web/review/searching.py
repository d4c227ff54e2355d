"""Serves the review page's search results, and its map of the episodes."""

import io
from typing import Any

from PIL import Image

from demoreel.dataset.annotation.embedding import EMBEDDING
from demoreel.dataset.search import search
from demoreel.dataset.search.index import embeddings_in
from demoreel.dataset.search.maps import map_of
from demoreel.dataset.search.queries import MOMENT
from demoreel.dataset.store import Store
from demoreel.schemas.errors import InputError
from demoreel.schemas.stretches import Stretch
from demoreel.web.review.questions import Search
from demoreel.web.review.wording import clipped

_MATCHES = 48
_MOST_ON_THE_MAP = 40_000  # This many ids fit in one request.


def embedding_keys(store: Store) -> list[str]:
    """List the columns that can be searched, with the best default first."""
    recipes = sorted(embeddings_in(store), key=lambda r: (r.name != EMBEDDING, not r.settings))
    return [recipe.name for recipe in recipes]


def matches_in(view: Store, asked: Search, stretch: Stretch | None) -> dict[str, Any]:
    """Run a search. Typed text is a moment or a sentence, and never a file on the server."""
    like: Any = stretch or (_picture(asked.picture) if asked.picture else None)
    like = asked.text if like is None and MOMENT.fullmatch(asked.text) else like
    text, key = asked.text if like is None else None, _key(view, asked.key)
    found = search(view, like, text=text, count=_MATCHES, key=key)
    return {
        "lacking": len(view._lacking(key)),
        "matches": [
            {
                "episode": {k: getattr(match.episode, k) for k in ("id", "offset", "length")},
                "task": match.episode.task and clipped(match.episode.task, 200),
                **{k: getattr(match, k) for k in ("start", "stop", "step", "similarity")},
            }
            for match in found
        ],
    }


def points_of(view: Store, key: str | None) -> dict[str, Any]:
    if len(view) > _MOST_ON_THE_MAP:
        raise InputError(f"The map shows up to {_MOST_ON_THE_MAP:,} episodes. Filter the table.")
    found = map_of(view, _key(view, key))
    shown = list(zip(view.ids, view.facts("offset"), view.lengths.tolist(), strict=True))
    rows = zip(found.positions, found.places.tolist(), found.clusters.tolist(), strict=True)
    return {
        "lacking": len(view) - len(found.positions),
        "dots": [
            dict(zip(("id", "offset", "length"), shown[at], strict=True))
            | {"x": round(x, 4), "y": round(y, 4), "cluster": cluster}
            for at, (x, y), cluster in rows
        ],
    }


def _key(store: Store, asked: str | None) -> str:
    return asked or next(iter(embedding_keys(store)), EMBEDDING)


def _picture(data: bytes) -> Image.Image:
    try:
        return Image.open(io.BytesIO(data), formats=["JPEG"]).convert("RGB")
    except (OSError, Image.DecompressionBombError):
        raise InputError("That picture cannot be read. Choose a PNG or a JPEG file.") from None
