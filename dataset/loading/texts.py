"""Text as a number in a table of distinct strings, so that it batches as quickly as numbers do."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from demoreel.dataset.fetching import fetched
from demoreel.dataset.loading.batches import Batch
from demoreel.dataset.store import Store
from demoreel.schemas.columns import CAPTION, Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, describe
from demoreel.schemas.leaves import as_numbers
from demoreel.schemas.places import STEPS

Tokenize = Callable[[str], Any]
TASK, EPISODE_ID = "task", "episode_id"
INSTRUCTION = Column("instruction", "text")  # A step's caption, or else its episode's task.
IN_THE_LOG = (CAPTION, INSTRUCTION)


class Vocabulary:
    """Numbers the distinct texts. Number 0 means no text, and is served as "" or as zeros."""

    def __init__(self, texts: Iterable[str | None], tokenize: Tokenize | None) -> None:
        distinct = dict.fromkeys(chain([""], filter(None, texts)))
        self._numbers: dict[str | None, int] = {text: at for at, text in enumerate(distinct)}
        self._numbers[None] = 0
        self._strings = np.array(list(distinct), object)
        self.is_tokenized = tokenize is not None
        self._tokens = _tables(self._strings[1:].tolist(), tokenize) if tokenize else {}

    def holds(self, column: Column) -> bool:
        return not column.is_numeric and (self.is_tokenized or column in IN_THE_LOG)

    def numbers_of(self, texts: Iterable[str | None]) -> NDArray[np.int32]:
        return np.fromiter(map(self._numbers.__getitem__, texts), np.int32)

    def put(self, batch: Batch, key: str, numbers: NDArray[Any]) -> None:
        if not self.is_tokenized:
            batch[key] = self._strings[numbers].tolist()
        for suffix, table in self._tokens.items():
            batch.put(key + suffix, table[numbers])


def texts_of(episode: Episode, column: Column) -> NDArray[Any]:
    if column != INSTRUCTION:
        return episode[column.name]
    captions = episode[CAPTION.name]
    captions[~captions.astype(bool)] = episode.task
    return captions


def texts_in(
    store: Store, columns: Sequence[Column], with_task: bool, is_tokenized: bool
) -> Iterator[str | None]:
    """Yield every text that these keys can hold. Episodes are read only if the log lacks it."""
    if with_task or INSTRUCTION in columns:
        yield from store._fact(TASK).unique().to_pylist()
    if any(column in IN_THE_LOG for column in columns):
        captions = pc.list_flatten(store._fact("captions"))
        yield from pc.struct_field(captions, "text").unique().to_pylist()
    stored = [c for c in columns if is_tokenized and not (c.is_numeric or c in IN_THE_LOG)]
    for episode in fetched(store, [STEPS]) if stored else ():
        for column in stored:
            yield from dict.fromkeys(episode[column.name])


def _tables(texts: list[str], tokenize: Tokenize) -> dict[str, NDArray[Any]]:
    """Map each key suffix to a table of tokens, with a zero-padded row for each text."""
    if not texts:
        raise InputError(
            "There is no text to tokenize. Add a key such as 'task' or 'instruction', and give "
            "the episodes a task or captions."
        )
    each = [_tokens_of(text, tokenize) for text in texts]
    if len({tuple((name, part.ndim) for name, part in parts.items()) for parts in each}) > 1:
        raise InputError("tokenize must give the same kind of arrays for every text.")
    tables = {}
    for suffix in each[0]:
        rows = [parts[suffix] for parts in each]
        shape = map(max, zip(*(row.shape for row in rows), strict=True))
        kind = np.result_type(*{row.dtype for row in rows if row.size} or [np.int64])
        table = tables[suffix] = np.zeros((len(rows) + 1, *shape), kind)
        for number, row in enumerate(rows, 1):
            table[number][tuple(map(slice, row.shape))] = row
    return tables


def _tokens_of(text: str, tokenize: Tokenize) -> dict[str, NDArray[Any]]:
    try:
        given = tokenize(text)
    except Exception as error:
        raise InputError(f"tokenize raised {describe(error)} on {text[:80]!r}.") from error
    parts = {f"_{k}": v for k, v in given.items()} if isinstance(given, Mapping) else {"": given}
    found = {}
    for suffix, part in parts.items():
        if (array := as_numbers(part)) is None:
            raise InputError(
                f"tokenize must give numbers, or a mapping of them, not a {type(part).__name__}."
            )
        # Hugging Face's tokenizers give tensors as a batch of one.
        found[suffix] = array[0] if array.ndim > 1 and len(array) == 1 else array
    return found
