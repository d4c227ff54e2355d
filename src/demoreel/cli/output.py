"""Prints the commands' lines, tables, JSON and progress bars."""

import json
import shlex
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

_PROGRESS_AFTER = 0.5  # seconds


def printable(value: object) -> str:
    """Escape control characters. Stored text may come from anyone, and a terminal obeys them."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(line: str = "", *, err: bool = False, bold: bool = False) -> None:
    click.echo(click.style(printable(line), bold=bold or None, reset=bold), err=err)


def say_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """Print a table. Columns of integers are aligned right, and other columns left."""
    values = list(rows)
    numeric = [
        all(isinstance(v, int | None) for v in column) for column in zip(*values, strict=True)
    ]
    cells = [["-" if v is None else printable(v) for v in row] for row in (header, *values) if row]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for index, row in enumerate(cells if values else []):
        fitted = (
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, numeric, strict=True)
        )
        say("  ".join(fitted).rstrip(), bold=bool(header) and not index)


def say_json(value: Any) -> None:
    import msgspec

    # The standard encoder escapes all but ASCII, and takes paths that are not valid Unicode.
    click.echo(json.dumps(msgspec.to_builtins(value), indent=2))


def progress(doing: str, unit: str = "episode") -> Callable[[Iterable[Any]], Iterable[Any]]:
    """Return a function that wraps work in a progress bar, if standard error is a terminal."""
    from tqdm import tqdm

    return lambda work: tqdm(
        work, doing, unit=unit, leave=False, disable=None, delay=_PROGRESS_AFTER
    )


def counted(number: int, thing: str) -> str:
    from demoreel.schemas import errors  # That package imports NumPy, which would slow down --help.

    return errors.counted(number, thing)


def size(number: int) -> str:
    from tqdm import tqdm

    return str(tqdm.format_sizeof(number, "B"))


def command_line(*words: object) -> str:
    """Return a demoreel command that can be pasted into a shell."""
    return shlex.join(["demoreel", *map(str, words)])
