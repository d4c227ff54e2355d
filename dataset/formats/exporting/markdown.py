"""Writes Markdown in which text from a store is never read as markup."""

import re
from collections.abc import Iterable, Sequence

_LONGEST = 300


def printable(text: object) -> str:
    """Escape a text so that it fits on one line, and shorten it if it is long."""
    whole = str(text)
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in whole[:_LONGEST])
    return shown + ("..." if len(whole) > _LONGEST else "")


def code(text: object) -> str:
    """Make a code span, inside which no renderer finds links, HTML or mathematics."""
    shown = printable(text).strip() or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", shown)), default=0))
    return f"{fence} {shown} {fence}" if "`" in shown else f"`{shown}`"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _cell(value: object) -> str:
    # A bar ends a cell even inside code. Renderers disagree about a bar after a backslash.
    text = f"{value:,}" if isinstance(value, int) else str(value)
    return text.replace("\\|", "\\ |").replace("|", "\\|")
