"""Routes each of the page's questions to the function and the thread that answer it."""

import asyncio
import shlex
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import msgspec
from aiohttp import web

from demoreel.dataset.filters import fact_names
from demoreel.dataset.store import Store
from demoreel.schemas.cameras import photos_of
from demoreel.schemas.errors import DemoreelError, InputError
from demoreel.web.outlining import Outliner
from demoreel.web.review import questions as q
from demoreel.web.review.cameras import CameraView, cameras_of
from demoreel.web.review.dials import dials_of, keyboard_of, keyed_scheme
from demoreel.web.review.lanes import lanes_of, plots_of
from demoreel.web.review.library import ReviewedStore
from demoreel.web.review.listing import Listings, facts_of, selected, sortable_facts
from demoreel.web.review.objects import outline_of
from demoreel.web.review.overview import histograms_of, overview_of
from demoreel.web.review.searching import embedding_keys, matches_in, points_of
from demoreel.web.review.steps import checked_step, pixel_of, step_of, thumbnail_of
from demoreel.web.review.takeover import Takeovers
from demoreel.web.review.wording import clipped

# Each group has a thread, so a frame never waits behind a histogram, nor an edit behind an audit.
_THREADS: dict[str, tuple[type[q.Question], ...]] = {
    "frames": (q.SetupQuestion, q.Facts, q.StepQuestion),
    "table": (q.Rows,),
    "thumbnails": (q.Thumbnail, q.Pixel),
    "lanes": (q.Lanes, q.Plots),
    "figures": (q.Overview, q.Histograms),
    "audit": (q.Audit,),
    "findings": (q.AuditAll, q.StopAudit, q.Findings),
    "search": (q.Search, q.Map),
    "outlines": (q.Outline,),
    "log": (
        *(q.News, q.History, q.Judge, q.Tag, q.Note),
        *(q.CaptionQuestion, q.CaptionAll, q.MarkObject, q.Trim, q.Undo),
    ),
    "play": (q.TakeOver, q.StopPlaying),
}


class Answers:
    def __init__(self, library: ReviewedStore, takeovers: Takeovers, outliner: Outliner) -> None:
        self._library, self._listings = library, Listings()
        self._takeovers, self._outliner = takeovers, outliner
        self._threads = {name: ThreadPoolExecutor(1, f"review-{name}") for name in _THREADS}

    @property
    def _cameras(self) -> dict[str, CameraView]:
        return cameras_of(self._library.everything.spec)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post(f"/ask/{kind.route()}", partial(self._serve, kind, self._threads[thread]))
            for thread, kinds in _THREADS.items()
            for kind in kinds
        ]

    def close(self) -> None:
        """Wait for any edit or takeover that has begun, but not for work that only reads."""
        for name, thread in self._threads.items():
            thread.shutdown(wait=name in ("log", "play"), cancel_futures=True)
        self._library.audits.stop()
        self._outliner.close()
        self._takeovers.stop()

    async def _serve(
        self, kind: type[q.Question], thread: ThreadPoolExecutor, request: web.Request
    ) -> web.Response:
        work: Callable[[], bytes] = partial(self._reply, kind, await request.read())
        try:
            body, status = await asyncio.wrap_future(thread.submit(work)), 200
        except DemoreelError as error:
            body, status = msgspec.json.encode({"error": clipped(str(error))}), 400
        return web.Response(body=body, status=status, content_type="application/json")

    def _reply(self, kind: type[q.Question], body: bytes) -> bytes:
        try:
            asked = msgspec.json.decode(body, type=kind)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise InputError(f"The request cannot be read: {error}.") from None
        return msgspec.json.encode(self._answer(asked))

    def _answer(self, asked: q.Question) -> Any:
        library = self._library
        match asked:
            case q.SetupQuestion():
                return self._setup()
            case q.News():
                # Read it first, so that its episode is in the news.
                takeover = self._takeovers.progress
                return library.news(asked) | {"takeover": takeover}
            case q.History():
                return library.history()
            case q.Rows():
                return self._listings.rows(library.everything, asked)
            case q.Histograms():
                return histograms_of(self._counted(asked.selection), bool(library.published))
            case q.AuditAll():
                return library.audits.start(self._counted(asked.selection))
            case q.StopAudit():
                return library.audits.stop()
            case q.Findings():
                return library.audits.rows(library.everything, asked)
            case q.Overview():
                return overview_of(self._counted(asked.selection))
            case q.Search():
                like = library.stretch(asked.like) if asked.like else None
                return matches_in(self._counted(asked.selection), asked, like)
            case q.Map():
                return points_of(self._counted(asked.selection), asked.key)
            case q.MarkObject():
                return library.edit(asked)
            case q.Facts():
                found = library.find(asked.id)
                return facts_of(*found, library.offset_of(found.episode.parent_id))
            case q.Lanes() | q.AtStep():
                return self._about_episode(asked)
            case q.StopPlaying():
                return self._takeovers.stop()
        return library.edit(asked)

    def _about_episode(self, asked: q.Lanes | q.AtStep) -> Any:
        episode = self._library.as_shown(asked.episode)
        match asked:
            case q.StepQuestion():
                return step_of(episode, self._cameras, asked)
            case q.Thumbnail():
                return thumbnail_of(episode, self._cameras, asked)
            case q.Pixel():
                return pixel_of(episode, self._cameras, asked)
            case q.Outline():
                return outline_of(episode, asked, self._outliner)
            case q.TakeOver():
                self._library.require_writable()
                return self._takeovers.start(episode, checked_step(episode, asked.step))
            case q.Plots():
                return plots_of(episode)
            case q.Audit():
                return self._library.audits.lane(episode)
        return lanes_of(episode)

    def _counted(self, selection: q.Selection) -> Store:
        """Select episodes for figures. Dropped ones count only if the table shows only those."""
        show = "used" if selection.show == "all" else selection.show
        return selected(self._library.everything, q.Selection(where=selection.where, show=show))

    def _setup(self) -> dict[str, Any]:
        library, spec = self._library, self._library.everything.spec
        return {
            "name": clipped(library.published.repo if library.published else library.path.name),
            "path": clipped(str(library.path)),
            "quoted_path": clipped(shlex.quote(str(library.path))),
            # On the Hub, each thumbnail would download an episode's frames.
            "has_covers": not library.published,
            "rereads": library.everything._catalog.rereads,
            "why_read_only": library.why_read_only,
            "keys": keyboard_of(scheme) if (scheme := keyed_scheme(spec)) else [],
            "dials": dials_of(spec),
            "cameras": [
                {"column": c.column, "name": c.name, "kind": c.kind, "size": c.size}
                for c in self._cameras.values()
            ],
            "can_render": spec.frames.name == "none",
            "facts": fact_names(spec),
            "sortable": sortable_facts(spec),
            "photos": [column.name for column in photos_of(spec)],
            "embeddings": embedding_keys(library.everything),
        }
