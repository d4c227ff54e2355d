"""What the bridge adds to a step at 128x128, and our client against minecraft-gym's.

Servers run in processes of their own. The contestants take turns, so that all meet the same load.
"""

import multiprocessing
import socket
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection
from typing import Any

import minecraft_gym
import numpy as np
from minecraft_gym.actions import ControlState, make_action_space
from minecraft_gym.transport import SocketMinecraftBackend

from demoreel import Controls
from demoreel.sim import BackendTransition, SurvivalEnv
from demoreel.sim.minecraft.bridge.client import SocketBackend
from demoreel.sim.minecraft.bridge.server import Server
from demoreel.sim.minecraft.bridge.session import Reply, Session
from demoreel.sim.minecraft.world.backend import WorldBackend
from harness import print_machine, print_table

ROUNDS, STEPS = 15, 100
SIZE = {"width": 128, "height": 128}

Contestant = tuple[Callable[[], object], Callable[[], object]]  # Reset, and step.


class Base64Session(Session):
    """It does not offer binary frames, so that our client does without."""

    def _greeting(self, protocol: int) -> dict[str, Any]:
        greeting = super()._greeting(protocol)
        return greeting | {"capabilities": list({*greeting["capabilities"]} - {"binary_frames"})}


class OldModSession(Session):
    """It greets and labels as minecraft-gym's mod does, so our client works round that mod."""

    def _greeting(self, protocol: int) -> dict[str, Any]:
        return {"protocol_version": protocol, "capabilities": ["rgb", "human_input", "dagger"]}

    def _report(self, transition: BackendTransition) -> Reply:
        transition.info["human_action"] = Controls().to_dict()
        return super()._report(transition)


def serve_world(report: Connection, kind: type[Session]) -> None:
    WorldBackend.warm_up()
    with Server(port=0, new_session=lambda: kind(WorldBackend())) as server:
        report.send(server.address.port)
        server.serve_forever()


def serve_recording(report: Connection) -> None:
    """Gives one reply of protocol 1 again and again, so that only the client's work differs."""
    session = OldModSession(WorldBackend())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        report.send(listener.getsockname()[1])
        connected = listener.accept()[0]
    connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    incoming, recorded = connected.makefile("rb"), b""
    while length := incoming.read(4):
        body = incoming.read(int.from_bytes(length))
        is_step = b'"type":"step"' in body
        reply = recorded if is_step and recorded else session.answer(body)[0]
        recorded = reply if is_step else recorded
        connected.sendall(len(reply).to_bytes(4) + reply)


@contextmanager
def served(serve: Callable[..., None], *arguments: object) -> Iterator[int]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=serve, args=(theirs, *arguments))
    process.start()
    try:
        yield ours.recv()
    finally:
        process.kill()


def of_env(env: Any) -> Contestant:
    action = np.zeros_like(make_action_space().nvec)
    action[[1, 2, 9]] = 1  # Walk, jump and turn.
    return lambda: env.reset(seed=0), lambda: env.step(action)


def of_backend(backend: Any, controls: object) -> Contestant:
    return (
        lambda: backend.reset(seed=0, options={}, **SIZE),
        lambda: backend.step(controls, frame_skip=4, control_mode="agent"),
    )


def milliseconds(contestants: dict[str, Contestant]) -> dict[str, float]:
    """For a step: the median of the rounds' means."""
    rounds: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(ROUNDS):
        for name, (reset, step) in contestants.items():
            reset()
            step()
            started = time.perf_counter()
            for _ in range(STEPS):
                step()
            rounds[name].append((time.perf_counter() - started) / STEPS * 1000)
    return {name: statistics.median(times) for name, times in rounds.items()}


def added_by_the_bridge(stack: ExitStack) -> None:
    def ours(kind: type[Session], protocol: int) -> Contestant:
        port = stack.enter_context(served(serve_world, kind))
        backend = SocketBackend(port=port, protocols=(protocol,))
        return of_env(stack.enter_context(SurvivalEnv(backend=backend)))

    theirs = minecraft_gym.MinecraftSurvivalEnv(
        port=stack.enter_context(served(serve_world, Session))
    )
    times = milliseconds(
        {
            "In process": of_env(SurvivalEnv()),
            "Protocol 2, raw frames": ours(Session, 2),
            "Protocol 2, base64": ours(Base64Session, 2),
            "Protocol 1, base64": ours(Base64Session, 1),
            "minecraft-gym's env, protocol 1": of_env(stack.enter_context(theirs)),
        }
    )
    rows = ([name, f"{ms:.3f}", f"{ms - times['In process']:.3f}"] for name, ms in times.items())
    print_table(["`env.step` on the built-in world", "ms", "Added, ms"], rows)


def clients_alone(stack: ExitStack) -> None:
    ours = SocketBackend(port=stack.enter_context(served(serve_recording)), protocols=(1,))
    theirs = SocketMinecraftBackend(port=stack.enter_context(served(serve_recording)))
    stack.callback(ours.close)
    stack.callback(theirs.close)
    times = milliseconds(
        {
            "demoreel": of_backend(ours, Controls(move_z=1.0)),
            "minecraft-gym": of_backend(theirs, ControlState(move_z=1.0)),
        }
    )
    rows = ([name, f"{ms:.3f}", f"{ms / times['minecraft-gym']:.2f}"] for name, ms in times.items())
    print_table(["The client alone, protocol 1", "ms", "Ratio"], rows)


if __name__ == "__main__":
    print_machine()
    for measure in (added_by_the_bridge, clients_alone):
        with ExitStack() as stack:
            measure(stack)
