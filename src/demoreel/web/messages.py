"""All that a play page may say to the server."""

from typing import Annotated, Literal

import msgspec

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Pixels = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]
Side = Annotated[int, msgspec.Meta(ge=16, le=16_384)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class _Message(msgspec.Struct, tag=str.lower, frozen=True, forbid_unknown_fields=True):
    pass


class Hold(_Message, frozen=True):
    """A control is now held so far down: 1 for a key, less for a stick, and 0 once it is let go."""

    control: str
    amount: Share


class Motion(_Message, frozen=True):
    """Of the mouse, times the player's sensitivity."""

    x: Pixels
    y: Pixels


class Drawn(_Message, frozen=True):
    """The answer to each update. Messages keep their order, so later input came after that view."""

    attempt: Count
    step: Count
    updates: Count = 1  # That it answers.


class Run(_Message, frozen=True):
    playing: bool


class HandBack(_Message, frozen=True):
    pass


class Claim(_Message, frozen=True):
    """A tab that watches would like to play, now that the player's has gone."""


class Display(_Message, frozen=True):
    """The room that there is for the picture, and which kind the player wants."""

    width: Side = 768
    height: Side = 768
    picture: Literal["sharp", "light", "recorded"] = "sharp"


class Preferences(msgspec.Struct, frozen=True):
    """How a player likes to play an env."""

    keys: dict[str, list[str]] = {}  # By control, where they are not the usual ones.
    sensitivity: Annotated[float, msgspec.Meta(ge=0.1, le=3)] = 1.0


class Prefer(_Message, frozen=True):
    preferences: Preferences


class End(_Message, frozen=True):
    """Ends the attempt, or marks one that has just ended."""

    keep: bool
    success: bool | None = None


class TakeBack(_Message, frozen=True):
    """The ending was a mistake."""


class GoOn(_Message, frozen=True):
    """The ending stands."""


class GameCommand(_Message, tag="command", frozen=True):
    text: Annotated[str, msgspec.Meta(min_length=1, max_length=1000)]


class Point(_Message, frozen=True):
    """Sets the goal to a point in the picture, or to the object that is there."""

    x: Share
    y: Share
    object: bool
    step: Count  # Whose picture it was.
    refines: Literal["for", "against"] | None = None  # It adds to the goal that there is.


class ClearGoal(_Message, frozen=True):
    pass


class Choose(_Message, frozen=True):
    """An action from the menu."""

    option: Count
    step: Count  # Whose menu it was.


class Consider(_Message, frozen=True):
    """The player has begun to choose, so the policy must wait."""


# These need the game's own thread.
Request = Display | End | TakeBack | GoOn | GameCommand | Point | ClearGoal | Choose | Consider
Message = Hold | Motion | Drawn | Run | HandBack | Claim | Prefer | Request

decode = msgspec.json.Decoder(Message).decode
