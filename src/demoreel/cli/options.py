"""The arguments that several commands share."""

import ast
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

store_argument = click.argument("store")
json_option = click.option("--json", "as_json", is_flag=True, help="Report as JSON.")


def _pairs(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    pairs = {}
    for text in texts:
        key, equals, value = text.partition("=")
        if not (equals and key.strip().isidentifier()):
            raise click.BadParameter(f"{text!r} is not KEY=VALUE, as in width=128.")
        pairs[key.strip()] = _value(value)
    return pairs


def _value(text: str) -> Any:
    """JSON or a Python literal, whichever it is, and otherwise text."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return parse(text)
    return text


def env_args_option(purpose: str) -> Callable[[F], F]:
    return click.option(
        "--env-arg", "env_args", multiple=True, metavar="KEY=VALUE", callback=_pairs, help=purpose
    )
