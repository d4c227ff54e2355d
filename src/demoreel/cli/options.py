"""The arguments that several commands share."""

import ast
import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

import click

import demoreel

F = TypeVar("F", bound=Callable[..., Any])


class Whole(click.ParamType):  # type: ignore[type-arg]
    """An integer in a range. `click.IntRange` would put "INTEGER RANGE" and "x>=1" in the help."""

    name = "n"

    def __init__(self, least: int, most: int | None = None) -> None:
        self._range = click.IntRange(least, most)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        return int(self._range.convert(value, param, ctx))


store_argument = click.argument("store")
ids_argument = click.argument("ids", nargs=-1, metavar="[ID]...")
where_option = click.option(
    "--where",
    metavar="FILTER",
    help="Use only the episodes that pass this filter, as in 'success and length < 500'.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def _pairs(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    pairs = {}
    for text in texts:
        key, equals, value = text.partition("=")
        if not (equals and key.strip().isidentifier()):
            raise click.BadParameter(f"{text!r} is not KEY=VALUE, as in width=128.")
        pairs[key.strip()] = parse_value(value)
    return pairs


def parse_value(text: str) -> Any:
    """Read text as JSON or as a Python literal. If it is neither, return the text."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return parse(text)
    return text


def _size(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[xX\u00d7,]\s*([0-9]{1,9})\s*)?", text)):
        raise click.BadParameter(f"{text!r} is not a side or WIDTHxHEIGHT, as in 224 or 640x360.")
    return int(match[1]), int(match[2] or match[1])


def size_option(purpose: str) -> Callable[[F], F]:
    return click.option("--size", metavar="WIDTHxHEIGHT", callback=_size, help=purpose)


def codec_options(command: F) -> F:
    """Add the options that a command receives as `frames` and `action_codec`."""
    purpose = "How a new store turns controls into discrete actions, such as fine or vpt."
    return frame_options(click.option("--action-codec", metavar="NAME", help=purpose)(command))


def frame_options(command: F) -> F:
    """Add the options that a command receives as `frames`."""

    @click.option(
        "--frames",
        metavar="CODEC",
        help="How a new store keeps its frames: lossless, lz4, jpeg, video or none.",
    )
    @click.option(
        "--quality",
        type=int,
        help="For jpeg and video: the quality, from 1 to 100.  [default: 90 for jpeg, 70 for "
        "video]",
    )
    @click.option(
        "--group",
        type=int,
        help="For video: the number of frames from one key frame to the next.  [default: 4]",
    )
    @click.option(
        "--lossy",
        multiple=True,
        metavar="COLUMN",
        help="For jpeg and video: a column to store with that codec. Repeat it for more.  "
        "[default: the RGB photos, but not depth or labels]",
    )
    @wraps(command)
    def with_codecs(
        frames: Any, quality: int | None, group: int | None, lossy: tuple[str, ...], **others: Any
    ) -> Any:
        if group is not None and frames is None:
            raise click.UsageError("--group needs --frames video.")
        if frames is not None:
            codec = demoreel.frame_codec(
                frames, quality=quality, group=group, columns=lossy or None
            )
        if quality is not None or group is not None or lossy:
            if frames in (None, "lossless", "lz4"):
                raise click.UsageError("--quality and --lossy need --frames jpeg or video.")
            frames = codec
        return command(frames=frames, **others)

    return cast(F, with_codecs)


def env_args_option(purpose: str) -> Callable[[F], F]:
    return click.option(
        "--env-arg", "env_args", multiple=True, metavar="KEY=VALUE", callback=_pairs, help=purpose
    )


def replay_options(command: F) -> F:
    """Add the options for making a stored episode's env. The command receives `env_args`."""

    @click.option(
        "--import",
        "modules",
        multiple=True,
        metavar="MODULE",
        help="Import this module, which registers the env. demoreel never imports a module that "
        "a store names.",
    )
    @env_args_option(
        "An argument for the env, which replaces the stored argument of that name. Repeat "
        "it for more."
    )
    @wraps(command)
    def with_modules(modules: tuple[str, ...], **others: Any) -> Any:
        from demoreel.collect.naming import import_users_module

        for module in modules:
            import_users_module(module)
        return command(**others)

    return cast(F, with_modules)
