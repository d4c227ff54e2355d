"""The backend that plays a game over a socket."""

import math
import re
import weakref
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from demoreel.schemas.arguments import whole
from demoreel.schemas.capabilities import EpisodeKey
from demoreel.schemas.columns import Mode
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.rates import TICKS_PER_SECOND
from demoreel.sim.minecraft.bridge.link import Address, Link
from demoreel.sim.minecraft.bridge.mending import Mender
from demoreel.sim.minecraft.bridge.protocol import (
    LONGEST_COMMAND,
    USUAL_EVENTS,
    USUAL_HOST,
    USUAL_PORT,
    BridgeError,
    Greeting,
    Image,
    Pressed,
)
from demoreel.sim.minecraft.bridge.transitions import from_reply
from demoreel.sim.minecraft.bridge.wire import Message, typed, without_nulls
from demoreel.sim.minecraft.controls import Controls
from demoreel.sim.minecraft.envs.backend import BackendTransition

_WAIT = re.compile(r"/?tick step ([0-9]{1,9})")
_RECORDED = ("bridge_name", "bridge_version", "minecraft_version", "rules_version")


class SocketBackend:
    """A backend that holds a connection to a game from the first reset until it is closed.

    Before the first reset, it connects only briefly, to ask what the game can do. After a failure,
    the next reset connects again.
    """

    def __init__(
        self,
        host: str = USUAL_HOST,
        port: int = USUAL_PORT,
        timeout: float = 30.0,
        protocols: tuple[int, ...] = (2, 1),
    ) -> None:
        if not (isinstance(host, str) and host):
            raise InputError(f"host is a name or an address, such as '127.0.0.1', not {host!r}.")
        if not (isinstance(timeout, int | float) and 0 < timeout <= 86_400):
            raise InputError(
                f"bridge_timeout is seconds, above 0 and up to a day, not {timeout!r}."
            )
        self.address = Address(host, whole("port", port, 1, 65_535))
        self._timeout, self._protocols = float(timeout), protocols
        self._link: Link | None = None
        self._greeting: Greeting | None = None
        self._image: Image | None = None  # While an episode runs.
        self._mender: Mender | None = None
        self._frame: NDArray[np.uint8] | None = None
        self._hash: str | None = None

    @property
    def greeting(self) -> Greeting:
        if self._greeting is None:
            with self._visit() as link:
                self._greeting = link.greeting
        return self._greeting

    @property
    def rules_version(self) -> str | None:
        return self.greeting.rules_version

    @property
    def item_names(self) -> list[str]:
        return self.greeting.item_names

    @property
    def stack_sizes(self) -> dict[str, int]:
        return dict(zip(self.item_names, self.greeting.stack_sizes, strict=False))

    @property
    def event_types(self) -> list[str]:
        return self.greeting.event_types or list(USUAL_EVENTS)

    def offers(self, capability: str) -> bool:
        return capability in self.greeting.capabilities

    def require(self, capability: str, needed_by: str) -> None:
        """Raise unless the bridge has a capability. "item_names" counts as a capability here."""
        if not (self.item_names if capability == "item_names" else self.offers(capability)):
            raise InputError(
                f"{needed_by} needs a bridge with {capability!r}, which the one at {self.address} "
                "lacks. Leave it out, or use another: docs/bridge.md says which has what."
            )

    def facts(self) -> dict[str, Any]:
        """Return what an episode's record keeps about the bridge."""
        greeting = self.greeting
        return without_nulls({name: getattr(greeting, name) for name in _RECORDED}) | {
            "protocol_version": greeting.protocol_version,
            "capabilities": sorted(greeting.capabilities),
        }

    def reset(
        self, *, seed: int, options: dict[str, Any], width: int, height: int
    ) -> BackendTransition:
        link = self._link if self._link and self._link.is_open() else self._connect()
        options = without_nulls(options)
        self.check_options(options)
        image = Image(width, height, binary=self.offers("binary_frames"))
        wanted = {"width": width, "height": height, "format": image.format}
        wanted |= {"binary": True} if image.binary else {}
        link.longest_frame = max(link.longest_frame, 4 * width * height)
        request = {"seed": seed, "options": options, "image": wanted}
        transition = self._transition("reset", request, image)
        self._image = image
        is_old = self.offers("human_input") and not self.offers("gathered_input")
        self._mender = Mender(transition.observation) if is_old else None
        return self._shown(transition)

    def step(self, control: Controls, *, frame_skip: int, control_mode: Mode) -> BackendTransition:
        image, request = self._running(), {"frame_skip": frame_skip, "action": control.to_dict()}
        if control_mode == "human":
            self.require("human_input", "control_mode='human'")

        def run(mode: Mode) -> BackendTransition:
            may_pause = mode != "agent" and self.offers("real_time")
            seconds = math.inf if may_pause else frame_skip / TICKS_PER_SECOND
            transition = self._transition("step", request | {"control_mode": mode}, image, seconds)
            source = transition.info.get("control_source")
            if mode == "human" and source != "human":
                raise BridgeError(
                    f"The game at {self.address} did not give the person control. Run "
                    "`demoreel conform` against it."
                )
            return transition

        mender = self._mender
        return self._shown(mender.step(control, control_mode, run) if mender else run(control_mode))

    def render(self) -> NDArray[np.uint8] | None:
        return None if self._frame is None else self._frame.copy()

    def close(self) -> None:
        link, self._link, self._image, self._frame = self._link, None, None, None
        if link:
            self._close_link()

    def check_options(self, options: dict[str, Any]) -> None:
        """Refuse unknown reset options, which the game would silently ignore."""
        for name in options:
            # A game that restores nothing keeps its world anyway.
            if name not in (known := [*self.greeting.reset_options, "keep_world"]):
                raise InputError(
                    f"The game at {self.address} has no reset option {name!r}. "
                    f"{choices(name, dict.fromkeys(known))}"
                )
            if isinstance(value := options[name], float) and not math.isfinite(value):
                raise InputError(f"The reset option {name!r} must be finite, not {value}.")

    def check_command(self, command: str) -> None:
        _require_text(command)
        if self.offers("command_checks"):
            with self._visit() as link:
                link.ask("check", {"command": command})

    def run_command(self, command: str) -> None:
        _require_text(command)
        self._running()
        wait = _WAIT.fullmatch(command)
        assert self._link
        ticks = int(wait[1]) if wait else 0
        self._link.ask("command", {"command": command}, ticks / TICKS_PER_SECOND)
        self._hash = None

    def episode_keys(self, notice: str) -> list[EpisodeKey] | None:
        if not (self._link and self.offers("episode_keys")):
            return None
        return self._link.request(
            "keys", {"notice": notice}, lambda reply, _: typed(reply, Pressed).keys
        )

    def observe(self) -> BackendTransition:
        return self._shown(self._transition("observe", {}, self._running()))

    def state_hash(self) -> str | None:
        return self._hash

    def _connect(self) -> Link:
        self.close()
        self._link = Link(self.address, self._timeout, self._protocols)
        self._greeting = self._link.greeting
        # Even if the env is never closed, the game must not stay frozen.
        self._close_link = weakref.finalize(self, self._link.close)
        return self._link

    def _visit(self) -> AbstractContextManager[Link]:
        if self._link and self._link.is_open():
            return nullcontext(self._link)
        return closing(Link(self.address, self._timeout, self._protocols))

    def _running(self) -> Image:
        if self._image is None:
            raise ResetNeeded("No episode is running. Call reset() first.")
        return self._image

    def _transition(
        self, kind: str, members: Message, image: Image, seconds: float = 0
    ) -> BackendTransition:
        assert self._link
        transition, self._hash = self._link.request(
            kind, members, lambda reply, read: from_reply(reply, image, read), seconds
        )
        return transition

    def _shown(self, transition: BackendTransition) -> BackendTransition:
        self._frame = transition.observation.rgb
        return transition


def _require_text(command: object) -> None:
    if not (isinstance(command, str) and 0 < len(command) <= LONGEST_COMMAND):
        raise InputError(
            f"A command is text of 1 to {LONGEST_COMMAND:,} characters, such as '/time set day'."
        )
