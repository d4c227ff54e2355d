"""A text space that also works in an asynchronous vector env."""

import string
from collections.abc import Iterable, Sequence
from typing import Any

from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory

_LONGEST = 1024


class SharedText(spaces.Text):
    @classmethod
    def holding(cls, texts: Iterable[str]) -> "SharedText":
        """Make a space for the texts.

        All ordinary texts get the same space, so they can share a store.
        """
        texts = list(texts)
        characters = "".join(sorted({*string.printable, *"".join(texts)}))
        return cls(max(_LONGEST, *map(len, texts)), min_length=0, charset=characters)


@read_from_shared_memory.register(SharedText)
class _SharedTextView(Sequence[str]):
    """A live view of text in shared memory.

    Gymnasium reads it once, and would keep a stale copy.
    """

    def __init__(self, space: SharedText, memory: Any, n: int = 1) -> None:
        self._arguments, self._count = (space, memory, n), n

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._now()[index]

    def __deepcopy__(self, memo: Any) -> Any:
        return self._now()

    def _now(self) -> Any:
        return read_from_shared_memory.dispatch(spaces.Text)(*self._arguments)
