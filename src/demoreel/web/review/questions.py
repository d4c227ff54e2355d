"""All that a review page may ask of its server, by the name that it posts to."""

from typing import Annotated, Literal

import msgspec

from demoreel.schemas.clicks import Spots
from demoreel.schemas.places import Count
from demoreel.web.messages import Share

Text = Annotated[str, msgspec.Meta(max_length=200)]


class Question(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Selection(Question, frozen=True):
    """Which episodes the table lists."""

    where: str = ""
    show: Literal["all", "unjudged", "kept", "used", "dropped"] = "all"


class Setup(Question, frozen=True):
    pass


class News(Question, frozen=True):
    since: Count | None = None  # The version that the tab has heard of.


class History(Question, frozen=True):
    pass


class Rows(Question, frozen=True):
    """Some rows of the table, and where in it the episode `find` is."""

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


class Step(AtStep, frozen=True):
    cameras: tuple[Text, ...] = ()
    exact: bool = False  # However large the pictures are.
    info: bool = False


class Thumbnail(AtStep, frozen=True):
    is_cover: bool = False  # It stands for the whole episode, so a step near by will do.
    is_large: bool = False


class Pixel(AtStep, frozen=True):
    camera: Text
    x: Share
    y: Share


class Outline(AtStep, frozen=True):
    camera: Text
    points: Spots


class MarkObject(AtStep, frozen=True):
    """With no points, it removes the objects of that step."""

    points: Spots
    camera: Text | None = None
    start: Count | None = None
    stop: Count | None = None


class TakeOver(AtStep, frozen=True):
    pass


class StopPlaying(Question, frozen=True):
    pass


class Batch(Question, frozen=True):
    """A whole selection, as it was at the version at which the tab counted it."""

    selection: Selection
    version: Count


class AuditAll(Overview, frozen=True):
    pass


class StopAudit(Question, frozen=True):
    pass


class FindingsFilter(Question, frozen=True):
    """Some of the `first` findings of an audit. Those that come later were not on the screen."""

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
    batch: Batch | None = None
    findings: FindingsFilter | None = None


class Judge(Mark, frozen=True, kw_only=True):
    verdict: Literal["keep", "drop"] | None


class Tag(Mark, frozen=True):
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()


class Note(Question, frozen=True):
    episode: Shown
    text: str


class Stretch(Question, frozen=True):
    episode: Shown
    start: int
    stop: int


class Caption(Stretch, frozen=True):
    text: str
    replaces: str | None = None  # The text of one with the same steps. Empty `text` removes it.


class CaptionAll(Question, frozen=True):
    stretches: tuple[Stretch, ...]
    text: str


class Map(Question, frozen=True):
    selection: Selection = Selection()
    key: Text | None = None  # The column of vectors.


class Search(Map, frozen=True):
    """For what is `like` some steps, or like a JPEG `picture`, or else for the `text`."""

    like: Stretch | None = None
    picture: bytes | None = None
    text: str = ""


class Trim(Stretch, frozen=True):
    pass


class Undo(Question, frozen=True):
    version: Count
