"""The messages between a client and a game. docs/bridge-protocol.md says what they mean."""

from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct

from demoreel.schemas.capabilities import EpisodeKey
from demoreel.schemas.columns import Mode
from demoreel.schemas.errors import SimulatorError
from demoreel.sim.minecraft.scheme import HOTBAR_SLOTS
from demoreel.sim.minecraft.spaces import INVENTORY_SLOTS

USUAL_HOST, USUAL_PORT = "127.0.0.1", 25570
MOST_PIXELS = 2**22
LONGEST_COMMAND = 32_500
CONTRACTS = {
    "action_contract": "minecraft-native-control/v2",
    "observation_contract": "minecraft-observation/v2",
}
NUMBERED = ("reset", "step", "command", "observe")  # The requests that have a `step_id`.
USUAL_EVENTS = (
    "damage",
    "health_lost",
    "vital_delta",
    "inventory_delta",
    "inventory_increased",
    "recipe_unlocked",
    "ui_changed",
    "death",
)

_LARGEST = float(np.finfo(np.float32).max)
Float32 = Annotated[float, Meta(ge=-_LARGEST, le=_LARGEST)]
Natural = Annotated[int, Meta(ge=0, lt=2**31)]
Side = Annotated[int, Meta(ge=1, le=MOST_PIXELS)]
Slots = Annotated[list[Natural], Meta(min_length=INVENTORY_SLOTS, max_length=INVENTORY_SLOTS)]
Name = Annotated[str, Meta(max_length=256)]
Names = Annotated[list[Name], Meta(max_length=256)]
CommandText = Annotated[str, Meta(min_length=1, max_length=LONGEST_COMMAND)]


class BridgeError(SimulatorError):
    """The game cannot be reached, has refused a request, or has sent a malformed reply.

    Args:
        message: What went wrong, and what to do about it.
        code: The protocol's error code, or else "unreachable", "no_answer" or "garbled".

    Example:
        # Needs a game with the bridge mod.
        try:
            gym.make("demoreel/Survival-v0", backend="socket").reset()
        except demoreel.sim.BridgeError as error:
            print(error.code)
    """

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code


class Action(Struct):
    """The 16 controls. Those left out are idle."""

    move_x: Float32 = 0.0
    move_z: Float32 = 0.0
    jump: bool = False
    sprint: bool = False
    sneak: bool = False
    attack: bool = False
    use: bool = False
    inventory: bool = False
    drop: bool = False
    yaw_delta: Float32 = 0.0
    pitch_delta: Float32 = 0.0
    hotbar_slot: Annotated[int, Meta(ge=-1, lt=HOTBAR_SLOTS)] = -1
    cursor_x_delta: Float32 = 0.0
    cursor_y_delta: Float32 = 0.0
    primary_click: bool = False
    secondary_click: bool = False


class Image(Struct):
    """The frames that a client wants."""

    width: Side
    height: Side
    format: Literal["raw_rgb8"] = "raw_rgb8"
    binary: bool = False

    def __post_init__(self) -> None:
        if self.width * self.height > MOST_PIXELS:
            raise ValueError(f"Expected at most {MOST_PIXELS:,} pixels")


class _Request(Struct, tag_field="type", tag=str.lower, kw_only=True):
    protocol_version: Literal[1, 2]
    session_id: str | None = None
    step_id: int | None = None
    payload_sha256: str | None = None


class Hello(_Request, kw_only=True):
    """Asks what the server is."""

    action_contract: str | None = None
    observation_contract: str | None = None


class Reset(_Request, kw_only=True):
    """Begins an episode."""

    # msgspec's own bounds stop at 2**63.
    seed: Annotated[int, Meta(ge=-(2**63), extra_json_schema={"maximum": 2**64 - 1})]
    image: Image
    options: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if self.seed >= 2**64:
            raise ValueError("Expected a seed below 2**64")


class Step(_Request, kw_only=True):
    """Holds the controls for `frame_skip` ticks."""

    frame_skip: Annotated[int, Meta(ge=1, le=1000)]
    control_mode: Mode
    action: Action


class Command(_Request, kw_only=True):
    """Runs a command."""

    command: CommandText


class Check(_Request, kw_only=True):
    """Asks whether a command could run."""

    command: CommandText


class Observe(_Request):
    """Asks for a transition, with no tick passing."""


class Keys(_Request, kw_only=True):
    """Shows the person a notice, and asks which of the episode's keys they have pressed."""

    notice: Annotated[str, Meta(max_length=200)]


class KeepAlive(_Request):
    """Changes nothing."""


class Close(_Request):
    """Ends the episode, and lets the game go."""


Request = Hello | Reset | Step | Command | Check | Observe | Keys | KeepAlive | Close


class Refusal(Struct):
    """An error. Its `ok` is false."""

    ok: bool
    error: str
    code: str | None = None


class Done(Struct, kw_only=True):
    """A request has succeeded."""

    ok: bool
    session_id: str | None = None
    episode_id: str | None = None
    step_id: int | None = None


class Pressed(Done, kw_only=True):
    """The reply to `keys`."""

    keys: list[EpisodeKey]


class Greeting(Struct, kw_only=True):
    """The reply to `hello`."""

    ok: bool
    protocol_version: Literal[1, 2]
    capabilities: Names = []
    bridge_name: Name | None = None
    bridge_version: Name | None = None
    minecraft_version: Name | None = None
    rules_version: Name | None = None
    tick_rate_hz: float | None = None
    session_id: Name | None = None
    action_contract: Name | None = None
    observation_contract: Name | None = None
    reset_options: Names = []
    event_types: Names | None = None
    item_names: list[Name] = []
    stack_sizes: list[Natural] = []


class Frame(Struct):
    """It has `data`, or else that many `bytes` follow the message."""

    encoding: Literal["raw_rgb8"]
    width: Side
    height: Side
    data: bytes | None = None
    bytes: int | None = None


class Observation(Struct):
    """What the player sees and has."""

    rgb: Frame
    vitals: Annotated[list[Annotated[float, Meta(ge=0, le=1)]], Meta(min_length=8, max_length=8)]
    pose: Annotated[list[Annotated[float, Meta(ge=-1, le=1)]], Meta(min_length=10, max_length=10)]
    inventory_ids: Slots
    inventory_counts: Slots
    equipped_slot: Annotated[int, Meta(ge=0, lt=HOTBAR_SLOTS)]
    ui_mode: Annotated[int, Meta(ge=0, lt=8)]
    tick: Annotated[int, Meta(ge=0, le=2**63 - 1)]
    world_seed: int


class Event(Struct):
    """The members that tasks read. An event may have others."""

    type: str
    item: str | None = None
    block: str | None = None
    entity: str | None = None
    delta: Float32 | None = None

    def __post_init__(self) -> None:
        if self.type == "inventory_delta" and None in (self.item, self.delta):
            raise ValueError("Expected `item` and `delta`")


class Info(Struct):
    """The members that a client reads. There may be others."""

    control_source: Literal["agent", "human"] | None = None
    policy_action: Action | None = None
    human_action: Action | None = None
    executed_action: Action | None = None
    privileged_context: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.control_source == "human" and self.human_action is None:
            raise ValueError("Expected `human_action`, since a person was in control")


class Transition(Done, kw_only=True):
    """The reply to `reset`, `step` and `observe`."""

    observation: Observation
    terminated: bool = False
    truncated: bool = False
    events: list[Event] = []
    info: Info | None = None
    state_hash: Name | None = None
