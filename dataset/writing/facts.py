"""Checks an episode's facts before any of its steps is written."""

import reprlib
from contextlib import suppress

import msgspec
import numpy as np

from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import InputError

_FACTS = msgspec.structs.fields(EpisodeRecord)
_MOST_FACT_BYTES = 32 * 2**20  # All of an episode's must fit in one log entry.
_UNSTORABLE = (ValueError, TypeError, OverflowError, RecursionError, msgspec.MsgspecError)


def storable(record: EpisodeRecord) -> EpisodeRecord:
    """Return a record as the log will hold it. Refuse a bad fact before any step is written."""
    with suppress(*_UNSTORABLE):
        if len(text := _encode_fact(record)) <= _MOST_FACT_BYTES:
            return _decode_record(text)
    facts = {}
    for fact in _FACTS:
        try:
            text = _encode_fact(getattr(record, fact.name))
            facts[fact.name] = msgspec.json.decode(text, type=fact.type, strict=False)
        except _UNSTORABLE as error:
            value = reprlib.repr(getattr(record, fact.name))
            raise InputError(
                f"An episode's {fact.name} cannot be {value} ({error}). Nothing was recorded. "
                "Correct it in the env or the program that gave it."
            ) from None
        if len(text) > _MOST_FACT_BYTES:
            raise InputError(
                f"An episode's {fact.name} takes {len(text):,} bytes, and the limit is "
                f"{_MOST_FACT_BYTES:,}. Nothing was recorded. Keep large data in a file of its own."
            )
    return EpisodeRecord(**facts)


def _as_python(value: object) -> object:
    if not isinstance(value, np.generic):
        raise TypeError("JSON cannot hold it")
    return value.item()


_encode_fact = msgspec.json.Encoder(enc_hook=_as_python).encode
_decode_record = msgspec.json.Decoder(EpisodeRecord, strict=False).decode
