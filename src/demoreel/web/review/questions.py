"""The requests that a review page may send. The page posts each to its class's `route`."""

from typing import Annotated, Literal

import msgspec

from demoreel.schemas.clicks import Spots
from demoreel.schemas.places import Count
from demoreel.web.messages import Share

Text = Annotated[str, msgspec.Meta(max_length=200)]


class Question(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    @classmethod
    def route(cls) -> str:
        return cls.__name__.removesuffix("Question")


class Selection(Question, frozen=True):
    """Which episodes the table lists."""

    where: str = ""
    show: Literal["all", "unjudged", "kept", "used", "dropped"] = "all"


class SetupQuestion(Question, frozen=True):
    pass


class News(Question, frozen=True):
    since: Count | None = None  # The latest version that the tab knows.


class History(Question, frozen=True):
    pass


class Rows(Question, frozen=True):
    """Asks for some rows of the table, and for the position of the episode whose id is `find`."""

    selection: Selection = Selection()
    sort: Text | None = None
    descending: bool = False
    start: Count = 0
    count: Annotated[int, msgspec.Meta(ge=0, le=500)] = 100
    find: Text | None = None


class Overview(Question, frozen=True):
    selection: Selection = Selection()


class Histograms(Overview, frozen=True):
    pass


class Facts(Question, frozen=True):
    id: Text


class Shown(Question, frozen=True):
    """An episode as a tab shows it, which someone else may have edited since."""

    id: Text
    offset: Count
    length: Count
    note: str | None = None


class Lanes(Question, frozen=True):
    episode: Shown


class Plots(Lanes, frozen=True):
    pass


class Audit(Lanes, frozen=True):
    pass


class AtStep(Question, frozen=True):
    episode: Shown
    step: Count


class StepQuestion(AtStep, frozen=True):
    cameras: tuple[Text, ...] = ()
    exact: bool = False  # Whether to send lossless pictures, however large they are.
    info: bool = False


class Thumbnail(AtStep, frozen=True):
    is_cover: bool = False  # A cover stands for the whole episode, so a nearby step will do.
    is_large: bool = False


class Pixel(AtStep, frozen=True):
    camera: Text
    x: Share
    y: Share


class Outline(AtStep, frozen=True):
    camera: Text
    points: Spots


class MarkObject(AtStep, frozen=True):
    """Marks an object at a step. With no points, it removes that step's objects."""

    points: Spots
    camera: Text | None = None
    start: Count | None = None
    stop: Count | None = None


class TakeOver(AtStep, frozen=True):
    pass


class StopPlaying(Question, frozen=True):
    pass


class SelectionAtVersion(Question, frozen=True):
    """A whole selection, as it was at the version at which the tab counted it."""

    selection: Selection
    version: Count


class AuditAll(Overview, frozen=True):
    pass


class StopAudit(Question, frozen=True):
    pass


class FindingsFilter(Question, frozen=True):
    """Filters the `first` findings of an audit. Later findings were not yet on the screen."""

    audit: Count
    first: Count
    kind: Text | None = None
    text: Text = ""


class Findings(Question, frozen=True):
    filter: FindingsFilter
    sort: Literal["episode_id", "steps", "kind", "detail"] | None = None
    descending: bool = False


class Mark(Question, frozen=True):
    """An edit of one episode, of several, of a batch, or of those that have some findings."""

    id: Text | None = None
    ids: tuple[Text, ...] | None = None
    batch: SelectionAtVersion | None = None
    findings: FindingsFilter | None = None


class Judge(Mark, frozen=True, kw_only=True):
    verdict: Literal["keep", "drop"] | None


class Tag(Mark, frozen=True):
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()


class Note(Question, frozen=True):
    episode: Shown
    text: str


class ShownStretch(Question, frozen=True):
    episode: Shown
    start: int
    stop: int


class CaptionQuestion(ShownStretch, frozen=True):
    text: str
    # The text of a caption of the same steps to replace. An empty `text` removes that caption.
    replaces: str | None = None


class CaptionAll(Question, frozen=True):
    stretches: tuple[ShownStretch, ...]
    text: str


class Map(Question, frozen=True):
    selection: Selection = Selection()
    key: Text | None = None  # The column of vectors.


class Search(Map, frozen=True):
    """Searches for the stretch `like`, or else for the JPEG `picture`, or else for the `text`."""

    like: ShownStretch | None = None
    picture: bytes | None = None
    text: str = ""


class Trim(ShownStretch, frozen=True):
    pass


class Undo(Question, frozen=True):
    version: Count
