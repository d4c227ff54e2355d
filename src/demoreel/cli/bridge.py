"""`serve` and `conform`: the two ends of the bridge to a game."""

from collections import Counter
from contextlib import suppress

import click

from demoreel.cli.options import Whole, json_option
from demoreel.cli.output import say, say_json

_HOST, _PORT = "127.0.0.1", 25570  # As in schemas.bridge, which is too slow to load for help.


@click.command(epilog="Example: demoreel serve --port 25571")
@click.option("--host", default=_HOST, show_default=True, help="The address to listen at.")
@click.option("--port", type=int, default=_PORT, show_default=True, help="0 takes any free one.")
def serve(host: str, port: int) -> None:
    """Offer the built-in world on a socket, as the Minecraft mod offers the game.

    It speaks both protocols, to one client at a time, until Ctrl-C.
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
@click.option("--host", default=_HOST, show_default=True, help="The game's.")
@click.option("--port", type=int, default=_PORT, show_default=True, help="The game's.")
@click.option("--protocol", type=Whole(1, 2), help="By default, the newest that it has.")
@click.option("--bridge-timeout", "timeout", default=30.0, show_default=True, help="Seconds.")
@json_option
def conform(host: str, port: int, protocol: int | None, timeout: float, as_json: bool) -> int:
    """Check a live game's frames, ticks, reset and each of its controls.

    It plays, and empties the player's inventory, so load a world that you can spare. Stand on
    open ground, and touch nothing while it runs.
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
