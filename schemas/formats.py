"""Other tools' formats, which are found by entry point in the group `demoreel.formats`."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from demoreel.schemas.plugins import installed


@dataclass(frozen=True, kw_only=True)
class Format:
    """Declares a file format, and names the modules that read and write it.

    Register it as an entry point in the group `demoreel.formats`. The modules are imported only
    when the format is used.

    Args:
        name: The name that users give as `format`.
        reader: The module that imports the format. Its `find(folder)` picks the recordings among
            `folder.paths`, and its `read(path, writer)` adds one recording to a `demoreel.Writer`.
        writer: The module that exports the format. Its `write(export, **options)` writes the stores
            in `export.splits` to files at `export.path(name)`.
        import_options: The names of the import options that the reader supports, such as "size".
        export_options: The names of the options that the writer takes.
        marks: Patterns of paths that identify the format, so that other commands can suggest an
            import.
        is_last_resort: Look for this format only if no other format is found.

    Example:
        FORMAT = demoreel.schemas.Format(name="tiny", reader="tiny.reader", marks=("*.tiny",))
    """

    name: str
    reader: str | None = None
    writer: str | None = None
    import_options: tuple[str, ...] = ()
    export_options: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()
    is_last_resort: bool = False


@cache
def installed_formats() -> dict[str, Format]:
    """Map each format's name to the format, in the order in which detection tries them."""
    found: dict[str, Format] = {}
    for each in installed("demoreel.formats", Format):
        found.setdefault(each.name, each)
    return found


def looks_importable(path: Path) -> bool:
    """Guess from file names alone whether a path holds another tool's data, to give a hint."""
    marks = [mark for each in installed_formats().values() for mark in each.marks]
    if path.is_file():
        return any(map(path.match, marks))
    return any(next(path.glob(mark), None) for mark in marks)
