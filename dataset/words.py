"""Checks the text that curators give, and normalises it so that equal-looking text is equal."""

import reprlib
import unicodedata

from demoreel.schemas.errors import InputError

_LONGEST = {"tag": 100, "caption": 1000, "task": 100_000, "note": 10_000}  # characters


def checked_text(kind: str, text: object) -> str:
    if not isinstance(text, str):
        raise InputError(f"A {kind} is text, not {reprlib.repr(text)}.")
    if len(text) > _LONGEST[kind]:
        raise InputError(f"A {kind} has up to {_LONGEST[kind]:,} characters. Shorten it.")
    if text.encode(errors="replace").decode() != text:
        raise InputError(f"The {kind} {text!a} is not valid Unicode. Type it again, as UTF-8.")
    clean = unicodedata.normalize("NFC", text).replace("\r\n", "\n").strip()
    if not clean and kind not in ("note", "task"):
        raise InputError(f"A {kind} cannot be blank.")
    return clean


def checked_tag(text: object) -> str:
    if not (tag := checked_text("tag", text)).isprintable():
        raise InputError(f"The tag {tag!r} is not one line of printable text. Use a note.")
    return tag
