"""JSON as editors and other systems leave it, a value at a time."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from demoreel.dataset.formats.importing.files.folder import Folder, cut_short
from demoreel.schemas.errors import InputError
from demoreel.schemas.plain import to_json

T = TypeVar("T")

MOST_LINE = 2**22  # Characters. VPT's longest have about 20,000.
MOST_VALUE = 2**27  # Of a whole file, or of one item of a list. Minari spells out every bound.
MOST_DEPTH = 32

_BLOCK = 2**16
# Bytes that are not UTF-8 are nearly always Windows' Western ones.
_WESTERN = {0xDC00 + b: bytes([b]).decode("cp1252", "replace") for b in range(0x80, 0x100)}
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


class JsonFile:
    def __init__(self, folder: Folder, path: Path) -> None:
        self.name = folder.label(path)
        self._folder, self._path = folder, path
        self._mended, self._is_standard = False, True

    @property
    def notes(self) -> list[str]:
        """On what has been read so far."""
        return ["bytes that are not UTF-8 were read as Windows-1252"] * self._mended

    def whole(self) -> Any:
        with self._open() as file:
            text = "".join(self._blocks(file))
        return self._parse(text, self.name, is_last=True)

    def lines(self) -> Iterator[tuple[str, Any]]:
        """The value on each line that is not blank, after words that say where it is."""
        for where, line in self._lines():
            yield where, self._parse(line, where, is_last=line[-1] != "\n")

    def lines_again(self) -> Iterator[str]:
        """Those that `lines` has read, as a store keeps JSON. Most are that as they stand."""
        for where, line in self._lines():
            is_plain = self._is_standard and "$" not in line and "\\" not in line
            yield line.strip() if is_plain else to_json(self._parse(line, where, is_last=False))

    def items(self) -> Iterator[dict[str, Any]]:
        """The objects of a file that is one list of them."""
        with self._open() as file:
            text, expected = "", "["
            while text := self._next_word(file, text):
                if text[0] == "]" and expected != "[":
                    return
                if text[0] != expected:
                    raise InputError(f"{self.name} is not a JSON list of objects. Repair it")
                if expected == "{":
                    item, text = self._item(file, text)
                    yield item
                text, expected = (text, ",") if expected == "{" else (text[1:], "{")
        raise cut_short(self.name)

    def _lines(self) -> Iterator[tuple[str, str]]:
        with self._open() as file:
            for number, line in enumerate(iter(partial(file.readline, MOST_LINE + 1), ""), 1):
                where = f"line {number:,} of {self.name}"
                if len(line) > MOST_LINE:
                    raise _too_long(where, MOST_LINE)
                if not line.isspace():
                    yield where, self._mend(line)

    def _next_word(self, file: io.TextIOBase, text: str) -> str:
        while not (text := text.lstrip()) and (text := self._mend(file.read(_BLOCK))):
            pass
        return text

    def _item(self, file: io.TextIOBase, text: str) -> tuple[Any, str]:
        """The value that the text begins with, and the text after it."""
        while len(text) <= MOST_VALUE:
            try:
                value, end = json.JSONDecoder().raw_decode(text)
                return _shallow(value, text[:end], self.name), text[end:]
            except (json.JSONDecodeError, RecursionError) as error:
                more = _stops_early(error) and self._mend(file.read(max(len(text), _BLOCK)))
                if not more:
                    raise self._failure(error, self.name, is_last=True) from error
                text += more
        raise _too_long(f"an item of {self.name}", MOST_VALUE)

    def _blocks(self, file: io.TextIOBase) -> Iterator[str]:
        for count, block in enumerate(iter(partial(file.read, _BLOCK), "")):
            if count * _BLOCK >= MOST_VALUE:
                raise _too_long(self.name, MOST_VALUE)
            yield self._mend(block)

    @contextmanager
    def _open(self) -> Iterator[io.TextIOBase]:
        with io.BufferedReader(self._folder.open(self._path)) as raw:
            encoding = json.detect_encoding(raw.peek(4)[:4])
            errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
            with io.TextIOWrapper(raw, encoding, errors) as file:
                yield file

    def _mend(self, text: str) -> str:
        if text.isascii() or not _NOT_UTF8.search(text):
            return text
        self._mended = True
        return text.translate(_WESTERN)

    def _parse(self, text: str, where: str, is_last: bool) -> Any:
        try:
            try:
                value = msgspec.json.decode(text)
            except msgspec.DecodeError:  # Python also writes NaN, and Java half a character.
                value, self._is_standard = json.loads(text, strict=False), False
        except (json.JSONDecodeError, RecursionError) as error:
            raise self._failure(error, where, is_last, has_lines=where == self.name) from error
        return _shallow(value, text, where)

    def _failure(
        self, error: Exception, where: str, is_last: bool, has_lines: bool = False
    ) -> InputError:
        if not isinstance(error, json.JSONDecodeError):
            return _too_deep(where)
        if is_last and _stops_early(error):
            return cut_short(self.name)
        line = f", on line {error.lineno:,}" if has_lines else ""
        return InputError(f"{where} is not valid JSON ({error.msg}{line}). Repair it")


def typed(value: Any, kind: type[T], where: str, strict: bool = False) -> T:
    """Unless it is strict, a number may be spelt 7, 7.0 or "7", or be NaN."""
    try:
        if strict:
            return msgspec.json.decode(msgspec.json.encode(value), type=kind)
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{where} is not as the format has it: {error}. Repair it") from error


def number(value: Any, kind: Any) -> Any:
    """For a fact that can be done without. None if it is no such number."""
    try:
        return typed(value, kind, "")
    except InputError:
        return None


def _stops_early(error: Exception) -> bool:
    """Whether more text could mend it. A download that was given its room ends in zeros."""
    if not isinstance(error, json.JSONDecodeError):
        return False
    rest = error.doc[error.pos :].rstrip("\0")
    return error.msg.startswith("Unterminated") or bool(re.fullmatch(r"[\w.+\\-]{0,12}", rest))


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
