"""`serve` and `conform` are the two ends of the bridge to a game."""

from collections import Counter
from contextlib import suppress

import click

from demoreel.cli.options import Whole, json_option
from demoreel.cli.output import say, say_json

# These repeat the bridge's defaults, because importing it would slow down --help.
_HOST, _PORT = "127.0.0.1", 25570


@click.command(epilog="Example: demoreel serve --port 25571")
@click.option("--host", default=_HOST, show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=int,
    default=_PORT,
    show_default=True,
    help="The port to listen on. 0 picks a free port.",
)
def serve(host: str, port: int) -> None:
    """Serve the built-in world on a socket, as the Minecraft mod serves the real game.

    Use it to test a client without the game. It speaks both versions of the protocol, serves one
    client at a time, and runs until Ctrl-C.
    """
    from ipaddress import ip_address

    from demoreel.sim.minecraft.bridge.server import Server
    from demoreel.sim.minecraft.world.backend import WorldBackend

    with Server(host, port) as server, suppress(KeyboardInterrupt):
        WorldBackend.warm_up()
        say(f"Serving the built-in world at {server.address}. Ctrl-C stops it.")
        if not ip_address(server.address.host).is_loopback:
            say("Warning: there is no password, so anyone who can reach that can play.", err=True)
        server.serve_forever()


@click.command(epilog="Example: demoreel conform --port 25571")
@click.option("--host", default=_HOST, show_default=True, help="The game's address.")
@click.option("--port", type=int, default=_PORT, show_default=True, help="The game's port.")
@click.option(
    "--protocol",
    type=Whole(1, 2),
    help="The protocol version, 1 or 2.  [default: the newest that the game speaks]",
)
@click.option(
    "--bridge-timeout",
    "timeout",
    default=30.0,
    show_default=True,
    help="How many seconds to wait for the game to answer.",
)
@json_option
def conform(host: str, port: int, protocol: int | None, timeout: float, as_json: bool) -> int:
    """Test a live game's frames, ticks and reset, and each of its controls.

    The test moves the player and empties the inventory, so load a world that you can spare. Stand
    on open ground, and touch nothing while it runs. The exit status is 1 if a check fails.
    """
    from demoreel.sim.minecraft.bridge import conformance
    from demoreel.sim.minecraft.bridge.client import SocketBackend

    game = SocketBackend(host, port, timeout, (protocol,) if protocol else (2, 1))
    facts, outcomes = game.facts(), []
    if not as_json:
        named = [facts[key] for key in ("bridge_name", "bridge_version") if key in facts]
        who = " ".join(named) or "a bridge with no name"
        say(f"At {game.address}: {who}, in protocol {facts['protocol_version']}.")
    for outcome in conformance.conform(game):
        outcomes.append(outcome)
        if not as_json:
            detail = f": {outcome.detail}" if outcome.detail else ""
            say(f"{outcome.status:8} {outcome.check}{detail}", bold=outcome.status == "failed")
    counts = Counter(outcome.status for outcome in outcomes)
    if as_json:
        say_json({"bridge": facts, "checks": outcomes})
    else:
        say(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped.")
    return 1 if counts["failed"] else 0
