"""Other tools' formats, which are found by entry point in the group `demoreel.formats`."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from demoreel.schemas.plugins import installed


@dataclass(frozen=True, kw_only=True)
class Format:
    """Names the modules that read and write a format, so that they load only when it is used.

    The `reader` has `find(folder)`, which picks the recordings among `folder.paths`, and
    `read(path, writer)`, which adds one to a `demoreel.Writer`. The `writer` has `write(export,
    **options)`, which writes the stores in `export.splits` to files at `export.path(name)`.
    """

    name: str
    reader: str | None = None
    writer: str | None = None
    import_options: tuple[str, ...] = ()
    export_options: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()  # Patterns of paths that a folder in this format has.
    is_last_resort: bool = False  # It is looked for only where no other format is found.


@cache
def installed_formats() -> dict[str, Format]:
    """In the order in which they are looked for."""
    found: dict[str, Format] = {}
    for each in installed("demoreel.formats", Format):
        found.setdefault(each.name, each)
    return found


def looks_importable(path: Path) -> bool:
    """By a glance at a file's name or a folder's first levels, for a hint."""
    marks = [mark for each in installed_formats().values() for mark in each.marks]
    if path.is_file():
        return any(map(path.match, marks))
    return any(next(path.glob(mark), None) for mark in marks)
