"""Servers and bare clients for the bridge, all on loopback."""

import json
import re
import socket
import threading
from contextlib import contextmanager, suppress

import gymnasium as gym

from demoreel import Controls
from demoreel.json_schemas import FOLDER
from demoreel.sim.minecraft.bridge.server import Server
from demoreel.sim.minecraft.bridge.session import Session
from demoreel.sim.minecraft.world.backend import WorldBackend
from machine import command, running


def golden(name):
    return json.loads((FOLDER / f"bridge/golden/{name}.json").read_text())


def framed(body):
    body = json.dumps(body) if isinstance(body, dict) else body
    body = body.encode() if isinstance(body, str) else body
    return len(body).to_bytes(4) + body


def socket_env(port, env_id="demoreel/Survival-v0", **parameters):
    sized = {"width": 32, "height": 24} | parameters
    return gym.make(env_id, backend="socket", port=port, **sized)


@contextmanager
def serving(new_session=lambda: Session(WorldBackend())):
    """Our server, in a thread. Gives its port."""
    WorldBackend.warm_up()
    with Server(port=0, new_session=new_session) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.005,))
        thread.start()
        try:
            yield server.address.port
        finally:
            server.shutdown()
            thread.join()


@contextmanager
def serve_command(port=0):
    """`demoreel serve`, and its port."""
    with running(command("serve", "--port", port)) as process:
        yield process, int(re.search(r"at 127\.0\.0\.1:(\d+)", process.stdout.readline())[1])


class Altered(Session):
    """It greets with other members, and passes each reply through `alter(request, reply)`."""

    def __init__(self, world=None, alter=lambda request, reply: reply, **greeting):
        super().__init__(world or WorldBackend())
        self._alter, self._members = alter, greeting

    def answer(self, body):
        text, after = super().answer(body)
        request, reply = json.loads(body), json.loads(text)
        if request["type"] == "hello":
            reply |= self._members
        return json.dumps(self._alter(request, reply)).encode(), after


class WorldWithWindow(WorldBackend):
    """`hands` has a scripted person's controls, by step. They are gathered as the protocol says."""

    CAPABILITIES = ("human_input", "dagger", "gathered_input", "commands", "restore_blocks")

    def __init__(self, hands):
        super().__init__()
        self._hands, self._steps = hands, 0

    def reset(self, **arguments):
        self._steps = 0
        return super().reset(**arguments)

    def step(self, control, *, frame_skip, control_mode):
        hand, self._steps = self._hands.get(self._steps), self._steps + 1
        if control_mode == "agent" or (control_mode == "dagger" and hand is None):
            return super().step(control, frame_skip=frame_skip, control_mode=control_mode)
        transition = super().step(hand or Controls(), frame_skip=frame_skip, control_mode="human")
        info = transition.info
        info |= {"control_source": "human", "human_action": info["executed_action"]}
        info["policy_action"] = control.to_dict()
        return transition


def with_window(hands, *more, **options):
    capabilities = (*WorldWithWindow.CAPABILITIES, *more)
    return serving(lambda: Altered(WorldWithWindow(hands), capabilities=capabilities, **options))


class Peer:
    """One end of a connection, written with none of demoreel's code."""

    def __init__(self, connected):
        self.socket, self._file = connected, connected.makefile("rb")
        connected.settimeout(20)

    @classmethod
    def to(cls, port):
        return cls(socket.create_connection(("127.0.0.1", port)))

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self._file.close()
        self.socket.close()

    def read(self):
        """The next message, or None if the other end has closed."""
        if not (length := self._file.read(4)):
            return None
        message = json.loads(self._file.read(int.from_bytes(length)))
        self.after = self._file.read(message.get("observation", {}).get("rgb", {}).get("bytes", 0))
        return message

    def ask(self, request):
        self.socket.sendall(framed(request))
        return self.read()

    def say_last(self, data):
        self.socket.sendall(data)
        self.socket.shutdown(socket.SHUT_WR)


@contextmanager
def scripted(script):
    """A server that gives its first client to `script(peer)`, and then stops listening."""

    def run():
        with suppress(OSError):
            with listener:
                connected = listener.accept()[0]
            with Peer(connected) as peer:
                script(peer)

    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(20)
    thread = threading.Thread(target=run)
    port = listener.getsockname()[1]
    thread.start()
    try:
        yield port
    finally:
        thread.join()
