"""Reads JSON a value at a time, in any form that editors and other systems leave it."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from demoreel.dataset.formats.importing.files.folder import SourceFolder
from demoreel.schemas.errors import InputError
from demoreel.schemas.plain import to_json

T = TypeVar("T")

MOST_LINE = 2**22  # In characters. VPT's longest lines have about 20,000.
# For a whole file, or one item of a list. Minari's JSON lists every bound of a space.
MOST_VALUE = 2**27
MOST_DEPTH = 32

_BLOCK = 2**16
_OPENING = re.compile(r"\s*\[\s*(?:(?P<end>\])|(?=\{))")
_BETWEEN = re.compile(r"\s*(?:(?P<end>(,\s*)?\])|,\s*(?=\{))")
_NOT_PLAIN = ("$", "\\", "NaN", "Infinity")
_DECODER = json.JSONDecoder(strict=False)  # Python writes NaN, and Java writes lone surrogates.


def _as_windows_1252(error: Any) -> tuple[str, int]:
    """Decode bad UTF-8 as Windows-1252, in which VPT's recorder wrote what the player typed."""
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_WESTERN := "demoreel.western", _as_windows_1252)


class JsonFile:
    def __init__(self, folder: SourceFolder, path: Path) -> None:
        self.name = folder.label(path)
        self._folder, self._path = folder, path

    def whole(self) -> Any:
        with self._open() as file:
            return _parsed(file.read(MOST_VALUE + 1), self.name, MOST_VALUE)

    def lines(self) -> Iterator[tuple[str, Any]]:
        """Yield the location and the value of each line that is not blank."""
        return ((where, _parsed(line, where, MOST_LINE)) for where, line in self._lines())

    def lines_again(self) -> Iterator[str]:
        """Yield the lines again, as JSON text for a store. Most lines need no conversion."""
        for where, line in self._lines():
            is_plain = line.strip().isprintable() and not any(word in line for word in _NOT_PLAIN)
            yield line.strip() if is_plain else to_json(_parsed(line, where, MOST_LINE))

    def items(self) -> Iterator[dict[str, Any]]:
        """Yield the objects of a file that is one JSON list, which may not fit in memory."""
        with self._open() as file:
            text, before = "", _OPENING
            while len(text) <= MOST_VALUE:
                try:
                    if not (gap := before.match(text)):
                        raise json.JSONDecodeError("Expecting a list of objects", text, 0)
                    if gap["end"]:
                        return
                    item, end = _DECODER.raw_decode(text, gap.end())
                except (json.JSONDecodeError, RecursionError) as error:
                    if not (more := file.read(max(len(text), _BLOCK))):
                        raise _invalid(self.name, error) from error
                    text += more
                else:
                    yield _shallow(item, text[:end], self.name)
                    text, before = text[end:], _BETWEEN
        raise _too_long(f"an item of {self.name}", MOST_VALUE)

    def _lines(self) -> Iterator[tuple[str, str]]:
        with self._open() as file:
            for number, line in enumerate(iter(partial(file.readline, MOST_LINE + 1), ""), 1):
                if not line.isspace():
                    yield f"line {number:,} of {self.name}", line

    def _open(self) -> io.TextIOWrapper:
        raw = io.BufferedReader(self._folder.open(self._path))
        return io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4]), _WESTERN)


def _parsed(text: str, where: str, most: int) -> Any:
    if len(text) > most:
        raise _too_long(where, most)
    try:
        return _shallow(_DECODER.decode(text), text, where)
    except (json.JSONDecodeError, RecursionError) as error:
        raise _invalid(where, error) from error


def _invalid(where: str, error: Exception) -> InputError:
    if not isinstance(error, json.JSONDecodeError):
        return _too_deep(where)
    line = f", on line {error.lineno:,}" if error.lineno > 2 else ""
    return InputError(
        f"{where} is not valid JSON ({error.msg}{line}), or is cut short. Copy it again, or repair "
        "it"
    )


def typed(value: Any, kind: type[T], where: str, strict: bool = False) -> T:
    """Convert a value to a type. Unless `strict`, a number may be 7, 7.0, "7" or NaN."""
    try:
        if strict:
            return msgspec.json.decode(msgspec.json.encode(value), type=kind)
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{where} is not as the format has it: {error}. Repair it") from error


def number(value: Any, kind: Any) -> Any:
    """Convert an optional fact to a kind of number. Return None if it does not fit."""
    try:
        return typed(value, kind, "")
    except InputError:
        return None


def _shallow(value: Any, text: str, where: str) -> Any:
    if text.count("{") + text.count("[") <= MOST_DEPTH:
        return value
    level = [value]
    for _ in range(MOST_DEPTH + 1):
        level = [part for part in level if type(part) in (dict, list)]
        if not level:
            return value
        level = [item for part in level for item in (part.values() if type(part) is dict else part)]
    raise _too_deep(where)


def _too_long(what: str, most: int) -> InputError:
    return InputError(f"{what} is over the limit of {most:,} characters")


def _too_deep(where: str) -> InputError:
    return InputError(f"{where} is nested beyond the limit of {MOST_DEPTH} levels")
