"""The options and the setup for commands in which a human can play."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import wraps
from typing import TYPE_CHECKING, Any, cast

import click

import demoreel
from demoreel.cli.browser import offer
from demoreel.cli.envs import opened_env
from demoreel.cli.options import F, parse_value

if TYPE_CHECKING:
    import gymnasium as gym

    from demoreel.collect.human import Human

_HOW_TO_STOP = "Ctrl-C here stops, and keeps what was played."


@dataclass(frozen=True)
class PlayOptions:
    player: str
    port: int | None
    no_browser: bool
    keys: dict[str, Any]
    rate: float | None
    hand_back: float
    mask_model: str | None


def _key_map(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    pairs = [text.partition("=") for text in texts]
    for text, (key, _, action) in zip(texts, pairs, strict=True):
        if not (key and action):
            raise click.BadParameter(f"{text!r} is not KEY=ACTION, as in left=0.")
    return {key.strip(): parse_value(action) for key, _, action in pairs}


def keys_option(purpose: str) -> Callable[[F], F]:
    return click.option(
        "--key", "keys", multiple=True, metavar="KEY=ACTION", callback=_key_map, help=purpose
    )


mask_model_option = click.option(
    "--mask-model",
    metavar="NAME|FOLDER",
    help="The SAM 2 model that outlines an object when you click it.",
)


def play_options(command: F) -> F:
    """Add the options that a command receives as `play`, and passes to `opened_for_playing`."""

    @click.option(
        "--player",
        default="anonymous",
        metavar="NAME",
        help="The human player's name, which is recorded with each episode.  [default: anonymous]",
    )
    @click.option(
        "--port", type=int, help="The port of the play page.  [default: 7420, or any free port]"
    )
    @click.option(
        "--no-browser", is_flag=True, help="Print the page's link, but do not open a browser."
    )
    @keys_option(
        "Bind a key to an action in an env other than Minecraft, as in left=0 or idle=1. "
        "Repeat it for more keys."
    )
    @click.option(
        "--rate",
        type=float,
        help="How many steps a second the env runs while you play.  [default: 20 ticks a second]",
    )
    @click.option(
        "--hand-back",
        default=1.0,
        metavar="SECONDS",
        help="In DAgger, how long you must be idle before the policy takes over again. With inf, "
        "only the hand-back key returns control.  [default: 1]",
    )
    @mask_model_option
    @wraps(command)
    def with_play(**options: Any) -> Any:
        play = PlayOptions(**{field.name: options.pop(field.name) for field in fields(PlayOptions)})
        return command(play=play, **options)

    return cast(F, with_play)


@contextmanager
def opened_for_playing(
    env_id: str, env_args: dict[str, Any], max_steps: int | None, play: PlayOptions
) -> Iterator[tuple["gym.Env[Any, Any]", "Human"]]:
    """Yield the env and the human, who plays at the game's window or else on the play page."""
    from demoreel.collect.players.window import GameWindow
    from demoreel.schemas.capabilities import window_of

    if env_args.get("backend") == "socket":
        with opened_env(env_id, env_args, max_steps) as env:
            if window_of(env):
                _refuse_page_options(play)
                yield env, GameWindow(play.player, hand_back=play.hand_back)
                return
    with (
        opened_page(play) as page,
        opened_env(env_id, args_for_playing(env_id, env_args), max_steps) as env,
    ):
        yield env, page


def _refuse_page_options(play: PlayOptions) -> None:
    for option, value in {"--port": play.port, "--key": play.keys, "--rate": play.rate}.items():
        if value not in (None, {}):
            raise click.UsageError(
                f"{option} is for the play page, and this game is played at its own window. "
                "The game's port is --env-arg port=PORT."
            )


@contextmanager
def opened_page(play: PlayOptions) -> Iterator["demoreel.PlayPage"]:
    """Serve the play page. Its link is printed and opened once there is something to see."""
    from demoreel.schemas.clicks import MASK_MODEL

    with demoreel.PlayPage(
        play.player,
        port=play.port,
        keys=play.keys,
        rate=play.rate,
        hand_back=play.hand_back,
        mask_model=play.mask_model or MASK_MODEL,
        on_ready=lambda url: offer("Play", url, _HOW_TO_STOP, launch=not play.no_browser),
    ) as page:
        yield page


def args_for_playing(env_id: str, env_args: dict[str, Any]) -> dict[str, Any]:
    """Add the defaults that a human needs: one tick a step, and a picture to play by."""
    from demoreel.schemas.capabilities import DrawsForPlayer
    from demoreel.sim.minecraft.envs.survival import SurvivalEnv

    kind = _class_of(env_id)
    if kind is None:
        return env_args
    if issubclass(kind, SurvivalEnv):  # In other envs, frame_skip may mean anything.
        return {"frame_skip": 1} | env_args
    renders = "rgb_array" in getattr(kind, "metadata", {}).get("render_modes", ())
    if renders and not issubclass(kind, DrawsForPlayer):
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
    """Add the option that a command receives as `ask`, and passes to `collect_episodes`."""
    option: Callable[[F], F] = click.option(
        "--ask",
        metavar="NUMBER|MODULE:NAME",
        callback=_threshold_or_name,
        help="In DAgger, let the policy ask for help when its uncertainty is above this number, "
        "or when this function of the observation returns true.",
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
