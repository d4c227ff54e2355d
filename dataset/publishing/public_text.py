"""Lists the text that a push would publish, for its owner to read first."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from demoreel.dataset.formats.exporting.reading import blocks, episodes_of
from demoreel.dataset.store import Store
from demoreel.schemas.episode import Episode, EpisodeRecord
from demoreel.schemas.privacy import TEXT_FACTS

MOST_VALUES = 1000  # For each fact or column.

_FACTS = ("env_id", "wrappers", "imported_from", "tags", *TEXT_FACTS)
_OF_A_FEW_KINDS = ("state_hash", "control_source", "caption", "absent")
# An array's bytes, or else a string, which a colon follows if it is a key.
_IN_JSON = re.compile(r'"\$array":\[.*?"\]|("(?:[^"\\]++|\\.)*+")(:?)')


def text_of_facts(records: Iterable[EpisodeRecord]) -> dict[str, list[str]]:
    return _distinct(pair for record in records for pair in _in_facts(record))


def text_of_store(store: Store) -> dict[str, list[str]]:
    """Collect the distinct texts in a store's facts and in the steps that it shows."""
    return _distinct(
        pair
        for episode in episodes_of(store)
        for pairs in (_in_facts(episode.record), _in_steps(episode))
        for pair in pairs
    )


def _in_facts(record: EpisodeRecord) -> Iterator[tuple[str, str]]:
    yield from (("captions", caption.text) for caption in record.captions)
    for name in _FACTS:
        match getattr(record, name):
            case str(text):
                yield name, text
            case tuple(texts):
                yield from ((name, text) for text in texts)
            case dict(parts):
                for key, part in parts.items():
                    yield name, f"{key}={msgspec.json.encode(part).decode()}"


def _in_steps(episode: Episode) -> Iterator[tuple[str, str]]:
    for name, layer in episode.layers.items():
        yield "layers", f"{name} by {layer.recipe.by}"
        if isinstance(layer.value, str | dict):
            yield name, str(layer.value)
    for column in map(episode.spec.column, episode.keys()):
        if column.is_numeric or column.name in _OF_A_FEW_KINDS or column.stream == "label":
            continue
        for block in blocks(episode, [column], rows=episode.rows_of(column)):
            texts = dict.fromkeys(filter(None, block.values[column.name]))
            if column.type == "json":
                found = _IN_JSON.findall("\n".join(texts))
                values = dict.fromkeys(text for text, colon in found if text and not colon)
                texts = dict.fromkeys(map(msgspec.json.decode, values))
            yield from ((column.name, text) for text in texts)


def _distinct(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    found = defaultdict[str, dict[str, None]](dict)
    for name, text in pairs:
        if text and len(found[name]) < MOST_VALUES:
            found[name][text] = None
    return {name: list(texts) for name, texts in found.items()}
