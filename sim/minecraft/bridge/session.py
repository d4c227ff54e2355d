"""The server's side of one connection, which turns each request into its reply."""

import logging
import uuid
from importlib.metadata import version

import msgspec

from demoreel.schemas.errors import InputError, describe
from demoreel.schemas.rates import TICKS_PER_SECOND
from demoreel.sim.minecraft.bridge import protocol as bridge
from demoreel.sim.minecraft.bridge.protocol import CONTRACTS, NUMBERED, BridgeError, Image
from demoreel.sim.minecraft.bridge.transitions import to_reply
from demoreel.sim.minecraft.bridge.wire import GarbledError, Message, checksum, encode, parse, typed
from demoreel.sim.minecraft.controls import Controls
from demoreel.sim.minecraft.envs.backend import BackendTransition
from demoreel.sim.minecraft.world.backend import WorldBackend

Reply = tuple[Message, bytes]  # A reply, and the bytes that follow it.

_CAPABILITIES = (
    *("rgb", "survival_soft_reset", "frozen_tick_step", "semantic_events", "privileged_context"),
    *("checksummed_requests", "contiguous_step_ack", "keepalive", "commands", "command_checks"),
    *("binary_frames", "restore_blocks", "new_worlds", "state_hash"),
)


class Session:
    def __init__(self, world: WorldBackend, session_id: str | None = None) -> None:
        self._world, self._id = world, session_id or f"session:{uuid.uuid4()}"
        self._step_id, self._episode_id = 0, ""
        self._image: Image | None = None  # While an episode runs.

    def answer(self, body: bytes | bytearray) -> tuple[bytes, bytes]:
        """Return a reply's body and the bytes after it.

        Raise GarbledError if `body` cannot be parsed.
        """
        message = parse(body)
        try:
            self._check_envelope(message, body)
            reply, after = self._carry_out(message)
        except BridgeError as error:
            return refusal(str(error.code), str(error)), b""
        if message["protocol_version"] == 2:
            reply["session_id"] = self._id
            if message["type"] in NUMBERED:
                reply |= {"step_id": self._step_id, "episode_id": self._episode_id}
                self._step_id += 1
        return encode(reply | {"ok": True}), after

    def _check_envelope(self, message: Message, body: bytes | bytearray) -> None:
        protocol, kind = message.get("protocol_version"), message.get("type")
        if type(protocol) is not int or protocol not in (1, 2):
            raise BridgeError("Give 1 or 2 as protocol_version.", "bad_version")
        for name, ours in CONTRACTS.items():
            if kind == "hello" and message.get(name, ours) != ours:
                raise BridgeError(f"Give {ours!r} as {name}, or use protocol 1.", "bad_version")
        if protocol == 1 or kind == "hello":
            return
        if message.get("session_id") != self._id:
            raise BridgeError("Send the session_id that hello gave.", "bad_session")
        if message.get("payload_sha256") != checksum(body):
            raise BridgeError(
                "payload_sha256 is not that of the request. Hash its canonical form.",
                "bad_checksum",
            )
        if kind in NUMBERED and message.get("step_id") != self._step_id:
            raise BridgeError(
                f"The next step_id is {self._step_id}, so this request was not run.", "bad_step_id"
            )

    def _carry_out(self, message: Message) -> Reply:
        try:
            return self._dispatch(typed(message, bridge.Request))
        except GarbledError as error:
            raise BridgeError(f"That is {error}. Correct it.", "bad_request") from None
        except InputError as error:
            code = "command_failed" if message["type"] in ("command", "check") else "bad_request"
            raise BridgeError(str(error)[:2000], code) from None
        except BridgeError:
            raise
        except Exception as error:
            logging.getLogger("demoreel").exception("The world raised %s.", describe(error))
            self._end_episode()
            raise BridgeError(
                f"The world raised {describe(error)}. Reset.", "game_failed"
            ) from None

    def _dispatch(self, request: bridge.Request) -> Reply:
        world = self._world
        match request:
            case bridge.Step(frame_skip=ticks, control_mode=mode):
                self._require_episode()
                controls = Controls.from_array(msgspec.structs.astuple(request.action))
                return self._report(world.step(controls, frame_skip=ticks, control_mode=mode))
            case bridge.Hello():
                return self._greeting(request.protocol_version), b""
            case bridge.Reset():
                return self._report(self._reset(request))
            case bridge.Observe():
                self._require_episode()
                return self._report(world.observe())
            case bridge.Command():
                self._require_episode()
                world.run_command(request.command)
            case bridge.Check():
                world.check_command(request.command)
            case bridge.Keys():
                raise BridgeError("This game has no window, and so no keys.", "bad_request")
            case bridge.Close():
                self._end_episode()
        return {}, b""

    def _greeting(self, protocol: int) -> Message:
        world = self._world
        return {
            "protocol_version": protocol,
            "capabilities": _CAPABILITIES,
            "bridge_name": "demoreel-serve",
            "bridge_version": version("demoreel"),
            "rules_version": world.rules_version,
            "tick_rate_hz": TICKS_PER_SECOND,
            "reset_options": world.reset_options,
            "event_types": list(dict.fromkeys((*bridge.USUAL_EVENTS, *world.event_objects))),
            "item_names": world.item_names,
            **(CONTRACTS if protocol == 2 else {}),
        }

    def _reset(self, request: bridge.Reset) -> BackendTransition:
        image, known = request.image, self._world.reset_options
        transition = self._world.reset(
            seed=request.seed % 2**64,
            options={name: value for name, value in request.options.items() if name in known},
            width=image.width,
            height=image.height,
        )
        self._image, self._episode_id = image, f"episode:{uuid.uuid4()}"
        transition.info["requested_seed"] = request.seed
        return transition

    def _end_episode(self) -> None:
        self._image = None
        self._world.close()

    def _require_episode(self) -> None:
        if self._image is None:
            raise BridgeError("No episode is running. Send a reset first.", "no_episode")

    def _report(self, transition: BackendTransition) -> Reply:
        assert self._image
        reply, after = to_reply(transition, self._image)
        return reply | {"state_hash": self._world.state_hash()}, after


def refusal(code: str, error: str) -> bytes:
    return encode({"ok": False, "code": code, "error": error})
