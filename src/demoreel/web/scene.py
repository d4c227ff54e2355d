"""What the server tells a play page, beside the picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from demoreel.collect.human import Duty, Status, Verdict
from demoreel.schemas.clicks import Spots
from demoreel.web.keymaps.base import Control
from demoreel.web.messages import Preferences


@dataclass(frozen=True)
class Option:
    """An action in a menu."""

    name: str
    note: str


@dataclass(frozen=True)
class Offer:
    """The options at one step, by their places in the menu."""

    step: int
    legal: Sequence[int]
    proposed: int | None  # By the policy.
    history: Sequence[str] = ()  # The latest first.


@dataclass(frozen=True)
class PlaySetup:
    """How an env is played."""

    controls: Sequence[Control]
    uses_mouse: bool
    waits_for_keys: bool  # No action stands for doing nothing.
    takes_commands: bool
    with_policy: bool
    hand_back: float | None  # The quiet seconds after which the policy goes on, if it does.
    options: Sequence[Option]  # If it is played from a menu.
    preferences: Preferences


@dataclass(frozen=True)
class ClickedGoal:
    x: float
    y: float
    points: Spots
    object: str | None = None
    mask: bytes | None = None  # A PNG, to lay over the picture.
    note: str | None = None  # Why there is no mask yet.


@dataclass(frozen=True)
class Reply:
    """To a command or a click. The number tells it from the last."""

    number: int
    text: str
    refused: bool = False


@dataclass(frozen=True)
class Ended:
    """How an attempt has ended."""

    verdict: Verdict
    steps: int
    envs_verdict: Verdict | None = None  # None if the player has ended it.
    is_open: bool = False  # The player can still change it.
    closes_in: float | None = None  # Seconds, if it does not wait for the player.


@dataclass(frozen=True)
class Announcement:
    text: str
    progress: float | None
    is_last: bool  # No episode follows.


@dataclass(frozen=True)
class PlayScene:
    attempt: int = 0
    running: bool = False
    status: Status | None = None
    kept: int = 0  # Episodes, since the page was made.
    late: int = 0  # Steps of this attempt.
    duty: Duty = "play"
    offer: Offer | None = None
    words: Mapping[str, Sequence[str]] | None = None  # In place of a picture.
    goal: ClickedGoal | None = None
    reply: Reply | None = None
    ended: Ended | None = None  # The last attempt.
    announcement: Announcement | None = None
    rounds: int | None = None  # Of the DAgger run.
