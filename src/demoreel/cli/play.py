"""What the commands that a human can take part in share."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any, cast

import click

import demoreel
from demoreel.cli.options import F
from demoreel.cli.output import say


@dataclass(frozen=True)
class PlayOptions:
    player: str
    port: int
    no_browser: bool


def play_options(command: F) -> F:
    """Gives the command `play`, for `opened_page`."""

    @click.option(
        "--player", default="anonymous", metavar="NAME", help="The human, for the record."
    )
    @click.option("--port", default=0, help="The play page's port. By default, any free one.")
    @click.option("--no-browser", is_flag=True, help="Print the page's link, but do not open it.")
    @wraps(command)
    def with_play(**options: Any) -> Any:
        play = PlayOptions(**{name: options.pop(name) for name in PlayOptions.__annotations__})
        return command(play=play, **options)

    return cast(F, with_play)


@contextmanager
def opened_page(play: PlayOptions) -> Iterator["demoreel.PlayPage"]:
    """Its link is printed, and opened, once there is something to see."""
    on_ready = _print if play.no_browser else _launch
    with demoreel.PlayPage(play.player, port=play.port, on_ready=on_ready) as page:
        yield page


def args_for_playing(env_id: str, env_args: dict[str, Any]) -> dict[str, Any]:
    """With what a human needs, unless it is given: one tick a step, and a picture to play by."""
    from demoreel.schemas.capabilities import TakesControls
    from demoreel.sim.survival import SurvivalEnv

    kind = _class_of(env_id)
    if kind and issubclass(kind, SurvivalEnv):  # In other envs, frame_skip may mean anything.
        return {"frame_skip": 1} | env_args
    renders = "rgb_array" in getattr(kind, "metadata", {}).get("render_modes", ())
    if renders and not hasattr(kind, TakesControls.to_controls.__name__):
        return {"render_mode": "rgb_array"} | env_args
    return env_args


def _threshold_or_name(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    if text is None or ":" in text:
        return text
    try:
        return float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is neither a number nor MODULE:NAME.") from None


def ask_option(command: F) -> F:
    """Gives the command `ask`, as `collect_episodes` takes it."""
    option: Callable[[F], F] = click.option(
        "--ask",
        metavar="NUMBER|MODULE:NAME",
        callback=_threshold_or_name,
        help="In DAgger, the policy asks for help when its uncertainty is above this number, "
        "or when this function of the observation is true.",
    )
    return option(command)


def _class_of(env_id: str) -> type | None:
    from gymnasium.envs.registration import load_env_creator, spec

    from demoreel.collect.naming import import_users_module

    module, _, name = env_id.rpartition(":")
    if module:
        import_users_module(module)
    try:
        entry = spec(name).entry_point
        creator = load_env_creator(entry) if isinstance(entry, str) else entry
    except Exception:  # noqa: BLE001  (making the env will say what is wrong)
        return None
    return creator if isinstance(creator, type) else None


def _print(url: str) -> None:
    say(f"Play at {url}", err=True)
    say("Ctrl-C here stops, and keeps what was played.", err=True)


def _launch(url: str) -> None:
    import webbrowser

    _print(url)
    # With no display, Python would start a text browser in this terminal.
    if sys.platform != "linux" or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    ):
        webbrowser.open(url)
